"""Choose a study's judge, and estimate what it has left to do."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db import transaction

from items.batches import batches
from items.errors import InputError
from items.models import AnswerKey
from items.spec import MAX_NAME_LENGTH
from model_runs.calls import CHARACTERS_PER_TOKEN
from model_runs.judging.answers import ITEMS_AT_ONCE, Answer, FreeItem, free_keys
from model_runs.judging.grades import apply_verdicts
from model_runs.judging.models import Appointment, Judge
from model_runs.judging.prompt import Case, messages_for
from model_runs.models import MAX_CONCURRENCY
from model_runs.providers import find_provider
from studies.design import lock_study
from studies.models import Study

VERDICT_TOKENS = 60


@dataclass(frozen=True)
class Estimate:
    calls: int
    input_tokens: int

    def summary(self) -> str:
        if not self.calls:
            return "No answer is waiting for the judge."
        return (
            f"{self.calls:,} distinct answer(s) to judge, one call each: about "
            f"{self.input_tokens:,} input and {self.calls * VERDICT_TOKENS:,} output tokens "
            f"(assuming {VERDICT_TOKENS} tokens a verdict; a reasoning model uses many more)."
        )


def check_choice(study: Study, provider: str, model: str, concurrency: int) -> Judge:
    """The judge of that name, which is unsaved if no study has used it."""
    name, model = find_provider(provider).name, model.strip()
    if not 0 < len(model) <= MAX_NAME_LENGTH or not model.isprintable():
        raise InputError(f"A model's id has from 1 to {MAX_NAME_LENGTH} printable characters.")
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise InputError(f"Concurrency must be from 1 to {MAX_CONCURRENCY}.")
    if not free_keys(study).exists():
        raise InputError(
            f"Study {study.slug} has nothing for a judge: none of its scored items has a typed "
            "answer with a text, number or maths key."
        )
    known = Judge.objects.filter(provider=name, model=model).first()
    return known or Judge(provider=name, model=model)


def appoint(
    study: Study, judge: Judge, concurrency: int, *, background: bool = False
) -> Appointment:
    """An earlier judge's verdicts are kept, and apply again if it is chosen again."""
    with transaction.atomic():
        lock_study(study)
        judge, _ = Judge.objects.get_or_create(provider=judge.provider, model=judge.model)
        chosen = {"judge": judge, "concurrency": concurrency, "background": background}
        appointment, _ = Appointment.objects.update_or_create(
            study=study, defaults={**chosen, "problem": "", "done": 0, "total": 0}
        )
    apply_verdicts(study)
    return appointment


def dismiss(study: Study) -> None:
    Appointment.objects.filter(study=study).delete()
    apply_verdicts(study)


def pause(study: Study) -> None:
    Appointment.objects.filter(study=study).update(background=False)


def cases_to_judge(items: Iterable[FreeItem]) -> Iterator[tuple[Answer, Case]]:
    for batch in batches((item for item in items if item.to_judge), ITEMS_AT_ONCE):
        keys = AnswerKey.objects.select_related("version").in_bulk([each.key_id for each in batch])
        for item in batch:
            row = keys[item.key_id]
            stimulus, key = row.version.stimulus, row.key
            yield from ((answer, Case(stimulus, key, answer.text)) for answer in item.to_judge)


def estimate(items: Iterable[FreeItem]) -> Estimate:
    sizes = [
        sum(len(message["content"]) for message in messages_for(case, 1))
        for _, case in cases_to_judge(items)
    ]
    return Estimate(len(sizes), sum(sizes) // CHARACTERS_PER_TOKEN)
