"""Choose a study's judge, start it, and estimate what it has left to do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from model_runs.chat.completion import CHARACTERS_PER_TOKEN
from model_runs.chat.limits import check_limits, money
from model_runs.judging.answers import FreeItem, appointment_of, free_keys
from model_runs.judging.asking import ask_judge, cases_to_judge
from model_runs.judging.grades import apply_verdicts
from model_runs.judging.models import Appointment, Judge
from model_runs.judging.prompt import messages_for
from model_runs.models import CAPS, LIMITS, MAX_CONCURRENCY
from model_runs.providers import find_provider
from studies.design import lock_study
from studies.models import Study
from tablefiles.errors import InputError
from tablefiles.limits import MAX_NAME_LENGTH

VERDICT_TOKENS = 60


@dataclass(frozen=True)
class Estimate:
    calls: int
    input_tokens: int
    cost: float | None

    def summary(self) -> str:
        if not self.calls:
            return "No answer is waiting for the judge."
        cost = "" if self.cost is None else f", costing about {money(self.cost)}"
        return (
            f"{self.calls:,} distinct answer(s) to judge, one call each: about "
            f"{self.input_tokens:,} input and {self.calls * VERDICT_TOKENS:,} output tokens{cost} "
            f"(assuming {VERDICT_TOKENS} tokens a verdict; a reasoning model uses many more)."
        )


def plan_appointment(study: Study, provider: str, model: str, **limits: Any) -> Appointment:
    """The study's appointment of this judge with these limits, checked but not saved. A limit
    that is left out keeps its value, and a judge that replaces another is held to the same caps."""
    name, model = find_provider(provider).name, model.strip()
    if not 0 < len(model) <= MAX_NAME_LENGTH or not model.isprintable():
        raise InputError(f"A model's id has from 1 to {MAX_NAME_LENGTH} printable characters.")
    known = Judge.objects.filter(provider=name, model=model).first()
    appointment = appointment_of(study)
    if appointment is None or appointment.judge != known:
        caps = {cap: getattr(appointment, cap, None) for cap in CAPS}
        judge = known or Judge(provider=name, model=model)
        appointment = Appointment(study=study, judge=judge, **caps)
    for limit, value in limits.items():
        setattr(appointment, limit, value)
    if not 1 <= appointment.concurrency <= MAX_CONCURRENCY:
        raise InputError(f"Concurrency must be from 1 to {MAX_CONCURRENCY}.")
    check_limits(appointment)
    if not free_keys(study).exists():
        raise InputError(
            f"Study {study.slug} has nothing for a judge: none of its scored items has a typed "
            "answer with a text, number or maths key."
        )
    return appointment


def appoint(appointment: Appointment, *, background: bool) -> None:
    """Save a planned appointment and start its job. An earlier judge's verdicts are kept, and
    apply again if it is chosen again."""
    study, named = appointment.study, appointment.judge
    with transaction.atomic():
        lock_study(study)
        judge, _ = Judge.objects.get_or_create(provider=named.provider, model=named.model)
        appointment.judge = judge
        appointment.job = ask_judge.enqueue(
            f"{study.pk}/{judge.pk}", study=study, background=background
        )
        _end(Appointment.objects.filter(study=study).exclude(judge=judge))
        # A worker may be counting calls in the stored row at this very moment.
        limits = {limit: getattr(appointment, limit) for limit in LIMITS}
        if not Appointment.objects.filter(study=study).update(**limits):
            appointment.save()
    apply_verdicts(study)


def dismiss(study: Study, in_favour_of: Appointment | None = None) -> None:
    """Grade by rule again, or go back to an earlier appointment just as it was."""
    with transaction.atomic():
        lock_study(study)
        _end(Appointment.objects.filter(study=study))
        if in_favour_of:
            in_favour_of.settled = ""
            in_favour_of.save()
    apply_verdicts(study)


def estimate(appointment: Appointment, items: Iterable[FreeItem]) -> Estimate:
    sizes = [
        sum(len(message["content"]) for message in messages_for(case, 1))
        for _, case in cases_to_judge(items)
    ]
    asked = sum(sizes) // CHARACTERS_PER_TOKEN
    return Estimate(len(sizes), asked, appointment.cost_of(asked, len(sizes) * VERDICT_TOKENS))


def _end(appointments: Iterable[Appointment]) -> None:
    for appointment in appointments:
        appointment.job.pause()
        appointment.delete()
