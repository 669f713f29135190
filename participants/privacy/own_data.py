"""Everything held about one person, for them to download.

Nothing is listed by hand: the download has every column of their replies and of every table that
hangs on their enrolment, so that what a later version stores is in it too. It has no grade, key or
item id, which would help with the questions still to come.
"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.db.models import Model

from participants.consent import GUARDIAN, text_for
from participants.models import Enrolment, QuestionAnswer, StepEvent
from participants.models.consent import Agreement
from studies.models import Reply
from studies.protocol.fields import Field, Response, option_choices
from studies.trials import ShownTrial, shown_trials

# Hashes of codes; a recruiter's ids, since staff can replace a private code and not all of them may
# see identities; and what a recruiter's server told us. Staff's names, in "..._by", stay out too.
_WITHHELD = {"id", "digest", "guardian_digest", "person_id", "session_id", "fault"}


def own_data(enrolment: Enrolment) -> dict[str, Any]:
    person = enrolment.respondent
    begun = person.trials.filter(replies__isnull=False).distinct().order_by("position")
    events = StepEvent.objects.filter(trial__respondent=person)
    recruit = getattr(enrolment, "recruit", None)
    data: dict[str, Any] = {
        "study": person.cohort.study.title,
        "participant": person.name,
        "id_held_from": recruit.recruiter if recruit else None,
        "language": enrolment.language,
        "started_at": person.started_at,
        "completed_at": person.completed_at,
        "may_publish": person.may_publish,
        "may_judge": person.may_judge,
        "left_out_of_analysis": bool(person.excluded),
        "consents": [],
        "about_you": [],
        "questions": [_trial(shown) for shown in shown_trials(begun)],
        "events": list(events.order_by("pk").values("trial__position", "kind", "count")),
        "other_records": [],
    }
    for row in _with_dependants(enrolment):
        if isinstance(row, Agreement):
            data["consents"].append(_agreement(row))
        elif isinstance(row, QuestionAnswer):
            data["about_you"].append(_columns(row))
        else:
            data["other_records"].append({"record": str(row._meta.verbose_name)} | _columns(row))
    return data


def _with_dependants(row: Model) -> Iterator[Model]:
    yield row
    for relation in row._meta.related_objects:
        rows = relation.field.model._base_manager.filter(**{relation.field.name: row})
        for dependant in rows.order_by("pk"):
            yield from _with_dependants(dependant)


def _columns(row: Model) -> dict[str, Any]:
    return {
        column.name: getattr(row, column.name)
        for column in row._meta.fields
        if not (column.is_relation or column.name in _WITHHELD or column.name.endswith("_by"))
    }


def _agreement(agreement: Agreement) -> dict[str, Any]:
    role, document = getattr(agreement, "role", GUARDIAN), agreement.document
    text = text_for(document, role, agreement.language)
    return {"role": role, "version": document.version, **_columns(agreement), "text": text}


def _trial(shown: ShownTrial) -> dict[str, Any]:
    """All that the person saw of the item, and each reply beside what it was a reply to."""
    answered = [each for each in shown.prompts_so_far() if each.step.measure in shown.stored]
    asked = {field.measure: field for prompt in answered for field in prompt.fields}
    seen: dict[str, Any] = {}
    for prompt in answered:
        options = {choice.marker: choice.label for choice in option_choices(prompt.stimulus)}
        parts = asdict(prompt.stimulus) | {"options": options}
        seen |= {name: part for name, part in parts.items() if part or name not in seen}
    stored, replies = sorted(shown.stored.items(), key=lambda pair: pair[1].pk), shown.replies
    return {
        "position": shown.trial.position,
        **seen,
        "replies": [_reply(row, replies[step], asked.get(step)) for step, row in stored],
    }


def _reply(row: Reply, as_shown: Response, field: Field | None) -> dict[str, Any]:
    columns, choices = _columns(row), field.choices if field else ()
    return {
        "step": columns.pop("measure"),
        "asked": field.text if field else None,
        "chosen": [each.label for each in choices if each.value in as_shown.value.split(",")],
        "as_entered": columns.pop("raw"),
        "milliseconds": row.server_ms if row.client_ms is None else row.client_ms,
        "stored_at": columns.pop("created_at"),
        **columns,
        "value": as_shown.value,
    }
