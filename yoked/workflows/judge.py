"""Choose a study's judge, start and stop it, and estimate what it has left to do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from model_runs.chat.completion import CHARACTERS_PER_TOKEN
from model_runs.chat.limits import check_limits, money
from model_runs.chat.prices import price_note, take_list_prices
from model_runs.judging.answers import FreeItem, appointment_of, free_items, free_keys
from model_runs.judging.asking import ask_judge, cases_to_judge
from model_runs.judging.grades import apply_verdicts
from model_runs.judging.models import Appointment, Judge
from model_runs.judging.prompt import messages_for
from model_runs.models import CAPS, LIMITS
from model_runs.providers import find_provider
from studies.models import Study
from studies.rights import Right
from studies.setting_fields import assign, checked_values, values_of
from studies.team import Action, Actor, record, require
from tablefiles.errors import InputError
from tablefiles.wording import counted
from yoked.workflows.design.studies import begin_change
from yoked.workflows.runs import RUN

JUDGE = {name: RUN[name] for name in ("provider", "model", *LIMITS)}
VERDICT_TOKENS = 60


@dataclass(frozen=True)
class JudgeEstimate:
    calls: int
    input_tokens: int
    cost: float | None
    price_note: str

    def summary(self) -> str:
        if not self.calls:
            return "No answer is waiting for the judge."
        cost = "" if self.cost is None else f", costing about {money(self.cost)}"
        return (
            f"{counted(self.calls, 'distinct answer')} to judge, one call each: about "
            f"{self.input_tokens:,} input and {self.calls * VERDICT_TOKENS:,} output tokens{cost} "
            f"(assuming {VERDICT_TOKENS} tokens a verdict; a reasoning model uses many more). "
            f"{self.price_note}"
        ).strip()


def judge_settings(appointment: Appointment | None) -> dict[str, Any]:
    if appointment is None:
        return values_of(Appointment(), LIMITS)
    return values_of(appointment.judge, JUDGE) | values_of(appointment, LIMITS)


def plan_appointment(
    user: Actor, study: Study, provider: str, model: str, **limits: Any
) -> Appointment:
    """The study's appointment of this judge with these limits, checked but not saved. A limit
    that is left out keeps its value, and a judge that replaces another is held to the same caps."""
    require(user, Right.CHANGE, study)
    limits = checked_values({"model": model, **limits}, JUDGE)
    name, model = find_provider(provider).name, limits.pop("model")
    known = Judge.objects.filter(provider=name, model=model).first()
    appointment = appointment_of(study)
    if appointment is None or appointment.judge != known:
        caps = {cap: getattr(appointment, cap, None) for cap in CAPS}
        judge = known or Judge(provider=name, model=model)
        appointment = Appointment(study=study, judge=judge, **caps)
    inherits_cap = appointment.max_cost is not None  # which may be in any currency
    assign(appointment, limits)
    if not inherits_cap:
        take_list_prices(appointment, name, model)
    check_limits(appointment, model)
    if not free_keys(study).exists():
        raise InputError(
            f"Study {study.slug} has nothing for a judge: none of its scored items has a typed "
            "answer with a text, number or maths key."
        )
    return appointment


def appoint(user: Actor, appointment: Appointment, *, background: bool = True) -> None:
    """Save a planned appointment and start its job. An earlier judge's verdicts are kept, and
    apply again if it is chosen again."""
    study, named = appointment.study, appointment.judge
    with transaction.atomic():
        begin_change(user, study)
        judge, _ = Judge.objects.get_or_create(provider=named.provider, model=named.model)
        appointment.judge = judge
        appointment.job = ask_judge.enqueue(
            f"{study.pk}/{judge.pk}", study=study, background=background
        )
        _end(Appointment.objects.filter(study=study).exclude(judge=judge))
        # A worker may be counting calls in the stored row at this very moment.
        if not Appointment.objects.filter(study=study).update(**values_of(appointment, LIMITS)):
            appointment.save()
        record(study, user, Action.MODEL, f"Started the judge {judge}.")
    apply_verdicts(study)


def pause_judge(user: Actor, study: Study) -> None:
    require(user, Right.CHANGE, study)
    if (appointment := appointment_of(study)) and appointment.job.pause():
        record(study, user, Action.MODEL, f"Paused the judge {appointment.judge}.")


def dismiss(user: Actor, study: Study, in_favour_of: Appointment | None = None) -> None:
    """Grade by rule again, or go back to an earlier appointment just as it was."""
    with transaction.atomic():
        begin_change(user, study)
        if present := appointment_of(study):
            _end([present])
            record(study, user, Action.MODEL, f"Stopped using the judge {present.judge}.")
        if in_favour_of:
            in_favour_of.settled = ""
            in_favour_of.save()
            record(study, user, Action.MODEL, f"Went back to the judge {in_favour_of.judge}.")
    apply_verdicts(study)


def items_for(appointment: Appointment) -> list[FreeItem]:
    """The study's free answers, with this judge's verdicts if it has given any."""
    return list(free_items(appointment.study, appointment.judge if appointment.judge.pk else None))


def estimate(appointment: Appointment, items: Iterable[FreeItem]) -> JudgeEstimate:
    sizes = [
        sum(len(message["content"]) for message in messages_for(case, 1))
        for _, case in cases_to_judge(items)
    ]
    asked = sum(sizes) // CHARACTERS_PER_TOKEN
    cost, judge = appointment.cost_of(asked, len(sizes) * VERDICT_TOKENS), appointment.judge
    note = price_note(appointment, judge.provider, judge.model)
    return JudgeEstimate(len(sizes), asked, cost, note)


def _end(appointments: Iterable[Appointment]) -> None:
    for appointment in appointments:
        appointment.job.pause()
        appointment.delete()
