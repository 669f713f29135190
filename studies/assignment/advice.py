"""What `{advice}` stands for: an item's own column of that name, or a model's stored answer."""

from collections.abc import Mapping, Sequence

from django.db import transaction

from items.models import SetEntry
from items.spec import LETTERS, Stimulus
from studies.design import lock_study
from studies.jobs.models import Job
from studies.models import Advice, Block, Cohort, Reply, Study, Trial
from studies.protocol.fields import ANSWER, Response, option_choices
from studies.protocol.option_order import in_shown_letters, join_letters
from studies.protocol.placeholders import ADVICE
from studies.sql import insert_rows
from studies.trial_table.values import Kind, Status

RUN_JOB = "model-run"  # its key is the id of the model's cohort


def advice_on(block: Block, entry: SetEntry) -> str:
    """Written as an answer is, or "" if there is none."""
    if not block.advice_from:
        return own_advice(entry)
    fixed = Advice.objects.filter(block=block, entry=entry).first()
    return fixed.answer if fixed else _answers(block, [entry.version_id]).get(entry.version_id, "")


def own_advice(entry: SetEntry) -> str:
    """Its column may name options by their letters or by their text."""
    text, options = entry.columns.get(ADVICE, ""), entry.version.options
    if letters := _letters(text, len(options)):
        return join_letters(letters)
    if text in options:
        return LETTERS[options.index(text)]
    return join_letters(_letters(text.upper(), len(options))) or text


def as_shown(advice: str, arranged: Stimulus, order: str) -> str:
    """Letters become the options that they name, as this respondent sees them."""
    if not _letters(advice, len(arranged.options)):
        return advice
    shown = in_shown_letters(Response(ANSWER, advice), order).value.split(",")
    options = option_choices(arranged)
    return "; ".join(f"({each.marker}) {each.label}" for each in options if each.value in shown)


def _letters(text: str, count: int) -> set[str]:
    named = {part.strip() for part in text.split(",")}
    return named if named <= set(LETTERS[:count]) else set()


def awaited_advice(study: Study) -> str:
    """Why the advice cannot be fixed yet, or ""."""
    for block in _unfixed(study):
        name = block.advice_from
        adviser = study.cohorts.filter(kind=Kind.MODEL, name=name).first()
        if adviser is None:
            return f"The advice is to come from a model called “{name}”. Add and run that model."
        cancelled = Job.objects.filter(kind=RUN_JOB, key=adviser.pk, state=Job.State.CANCELLED)
        left = Trial.objects.filter(respondent__cohort=adviser, done=False)
        if left.exists() and not cancelled.exists():
            return f"The advice is to come from {name}. Run that model to its end first."
    return ""


def fix_advice(study: Study) -> str:
    """Keep the advisers' present answers for good. Returns why that cannot be done yet, or ""."""
    if not _unfixed(study):
        return ""
    if awaited := awaited_advice(study):
        return awaited
    with transaction.atomic():
        lock_study(study)
        for block in _unfixed(study):
            answers, entries = _answers(block), block.item_set.entries.values_list("pk", "version")
            rows = [(entry, answers.get(version, "")) for entry, version in entries]
            insert_rows(Advice, ("entry", "answer"), rows, block=block.pk)
    return ""


def advises(cohort: Cohort, block: Block) -> bool:
    return cohort.kind == Kind.MODEL and cohort.name == block.advice_from


def _unfixed(study: Study) -> list[Block]:
    return [b for b in study.blocks.exclude(advice_from="") if not b.advice.exists()]


def _answers(block: Block, versions: Sequence[int] = ()) -> Mapping[int, str]:
    """The adviser's first answer to each item, by version."""
    replies = Reply.objects.filter(
        trial__respondent__cohort__study=block.study_id,
        trial__respondent__cohort__kind=Kind.MODEL,
        trial__respondent__cohort__name=block.advice_from,
        trial__repeat=1,
        measure=ANSWER,
        status=Status.GIVEN,
    )
    replies = replies.filter(trial__entry__version__in=versions) if versions else replies
    return dict(replies.order_by("-trial").values_list("trial__entry__version", "value"))
