"""Add a model run to a study, change it, and start, pause or cancel it; and plan the runs that
write and check a bank's variants."""

from collections.abc import Sequence
from typing import Any

from django.db import models, transaction
from django.utils.text import Truncator

from items.models import ItemSet
from model_runs.asking_again import reopen_cut_off_trials
from model_runs.batch.files import check_cap_on_batches
from model_runs.chat.limits import check_limits
from model_runs.chat.params import param_lines
from model_runs.chat.prices import list_prices, take_list_prices
from model_runs.models import BATCH, CAPS, LIMITS, HeldTrial, Run, VariantPass
from model_runs.providers import find_provider
from model_runs.runner import reopen, run_model
from model_runs.status import cap_for, estimate
from model_runs.variants.passes import VariantPlan
from studies.assignment.trials import assign_trials
from studies.design import create_cohort
from studies.jobs.models import Job
from studies.jobs.work import remove_dead_claims
from studies.models import Study
from studies.rights import Right
from studies.setting_fields import (
    SettingError,
    Values,
    assign,
    checked_values,
    fault_of,
    refuse_changes,
    settings_of,
    values_of,
)
from studies.suitability import check_may_ask
from studies.team import Action, Actor, record, require
from studies.trial_table.values import Kind
from tablefiles.errors import InputError, option
from tablefiles.limits import MAX_NAME_LENGTH
from tablefiles.wording import counted
from yoked.workflows.design.studies import begin_change, record_changes

MOST_ADDED_AT_ONCE = 50

_NAME = models.TextField(blank=True, help_text="Its cohort's name, for a second run of one model.")
_FIELDS = settings_of(Run) | {"name": _NAME}
_NAMING = ("provider", "model", "name")
REPLY_SETTINGS = tuple(settings_of(Run, *_NAMING, "repeats", "max_tokens", "batch", *LIMITS))
"""These shape the replies, so they cannot change once a run has any."""

RUN = {
    name: _FIELDS[name]
    for name in (
        *_NAMING,
        "repeats",
        "concurrency",
        *REPLY_SETTINGS,
        "max_tokens",
        *LIMITS,
        "batch",
    )
}


def run_settings(run: Run) -> dict[str, Any]:
    return values_of(run, RUN) | {"name": "" if run.cohort.name == run.model else run.cohort.name}


def fixed_in_run(run: Run) -> dict[str, str]:
    fixed = dict.fromkeys(("provider", "model"), "Add another run instead.")
    fixed["batch"] = f"A run keeps its way of sending. Give a second run its own {option('name')}."
    if run.call_count or run.job.active:
        for name in REPLY_SETTINGS:
            other = "other parameters" if name == "params" else f"another {name.replace('_', ' ')}"
            fixed[name] = (
                f"The run of {run} has replies given with {other}. Leave that option out to "
                f"resume it, or give a second run its own {option('name')}."
            )
    return fixed


def has_items_for_models(study: Study) -> bool:
    return study.blocks.exclude(protocol=None).exists()


def add_models(
    user: Actor, study: Study, named: Sequence[tuple[str, str]], given: Values
) -> list[Run]:
    """Add a run for each provider and model, with the same settings, unless the study has it.
    One with a known price gets a spending cap above its estimate."""
    require(user, Right.CHANGE, study)
    if not 0 < len(named) <= MOST_ADDED_AT_ONCE:
        raise InputError(f"Choose at least one model, and at most {MOST_ADDED_AT_ONCE} at a time.")
    wanted = [
        checked_values({**given, "provider": find_provider(provider).name, "model": model}, RUN)
        for provider, model in named
    ]
    for values in wanted:  # so that a faulty one is refused before any is added
        check_limits(Run(), values["model"])
        unbounded = values.get("batch") and not values.get("max_tokens")
        if unbounded and list_prices(values["provider"], values["model"]):
            raise SettingError(
                max_tokens="A whole batch is bought at once, so its cap needs this. Try 4000."
            )
    added = []
    for values in wanted:
        with transaction.atomic():
            begin_change(user, study)
            alike = study.runs.filter(provider=values["provider"], model=values["model"])
            shaping = [name for name in values if name != "repeats"]
            if not any(
                all(getattr(run, name) == values[name] for name in shaping)
                for run in alike.exclude(job__state=Job.State.CANCELLED)
            ):
                run = add_run(user, study, values)
                if run.cost is not None and not run.capped:
                    run.max_cost = cap_for(run, estimate(run))
                    run.save(update_fields=["max_cost"])
                added.append(run)
    return added


@transaction.atomic
def add_run(user: Actor, study: Study, given: Values, *, any_provider: bool = False) -> Run:
    """Assign a model its trials. Nothing is sent until the run is started, so a study file may
    name `any_provider`, even one that is not set up yet."""
    begin_change(user, study)
    run, values = Run(study=study), checked_values(given, RUN)
    assign(run, values)
    with fault_of("provider"):
        run.provider = run.provider.lower() if any_provider else find_provider(run.provider).name
    take_list_prices(run, run.provider, run.model)
    _check_limits(run)
    if not has_items_for_models(study):
        raise InputError(f"Study {study.slug} has no items to put to a model. Add a block.")
    run.cohort = create_cohort(study, values.get("name") or _free_name(run), Kind.MODEL)
    run.job = Job.objects.create(kind=run_model.name, key=run.cohort_id, study=study)
    run.save()
    assign_trials(run.cohort.respondents.create(name=run.cohort.name), run.repeats)
    record(study, user, Action.MODEL, f"Added the run of {run.cohort}.")
    return run


@transaction.atomic
def change_run(user: Actor, run: Run, given: Values) -> Run:
    study = begin_change(user, run.study)
    run, values = study.runs.get(pk=run.pk), checked_values(given, RUN)
    refuse_changes(run, values, fixed_in_run(run))
    if values.get("repeats", run.repeats) < run.repeats:
        raise SettingError(repeats=f"The run has {run.repeats} repeats; they can only be raised.")
    named_by_default, limit, ceiling = (
        run.cohort.name == _free_name(run),
        run.max_tokens,
        run.ceiling,
    )
    changed = assign(run, values)
    _check_limits(run)
    if "params" in changed and named_by_default:
        _rename(run)
    if "max_tokens" in changed:
        _change_token_limit(user, run, run.ceiling > (limit or 0), ceiling)
    run.save(update_fields=changed)  # a worker may be counting calls in this row at this moment
    if assign_trials(run.cohort.respondents.get(), run.repeats):
        reopen(run)
    record_changes(user, study, f"the run of {run.cohort}", changed)
    return run


def _check_limits(run: Run) -> None:
    check_limits(run, run.model)
    if run.batch:
        check_cap_on_batches(run)


def _rename(run: Run) -> None:
    run.cohort.name = _free_name(run)
    run.cohort.save(update_fields=["name"])
    run.cohort.respondents.update(name=run.cohort.name)


def _change_token_limit(user: Actor, run: Run, raised: bool, old_ceiling: int) -> None:
    with fault_of("max_tokens"):
        if run.ceiling < min(old_ceiling, run.longest_output):
            raise InputError(
                f"The run has a reply of {run.longest_output:,} tokens. For a lower limit, give a "
                f"second run its own {option('name')}."
            )
        remove_dead_claims()
        job = Job.objects.select_for_update(no_key=True).get(pk=run.job_id)  # keeps workers out
        if job.claims.exists():
            raise InputError("The run is being worked on. Pause it, or let it finish.")
        if job.state == Job.State.CANCELLED:
            raise InputError("The run was cancelled.")
    if raised and (count := reopen_cut_off_trials(run)):
        reopen(run)
        detail = f"Set {counted(count, 'cut-off trial')} of {run.cohort} to be asked again."
        record(run.study, user, Action.MODEL, detail)


@transaction.atomic
def plan_run(
    user: Actor, study: Study, provider: str, model: str, name: str = "", **given: Any
) -> Run:
    """The study's run of this model with these settings, which is added if there is none. Other
    parameters make another run, unless it is asked for by name."""
    begin_change(user, study)
    by_file = provider == BATCH
    named = {"provider": provider if by_file else find_provider(provider).name, "model": model}
    runs = study.runs.filter(**checked_values(named, RUN))
    params = param_lines(checked_values({"params": given.get("params")}, RUN)["params"])
    alike = (each for each in runs if param_lines(each.params) == params)
    if run := runs.filter(cohort__name=name.strip()).first() if name else next(alike, None):
        return change_run(user, run, given)
    return add_run(user, study, {**named, "name": name, **given}, any_provider=by_file)


@transaction.atomic
def start_run(user: Actor, run: Run, *, background: bool = True) -> None:
    """Start or resume. Trials whose requests failed are tried again."""
    begin_change(user, run.study)
    find_provider(run.provider)
    check_may_ask(run.cohort)
    job = Job.objects.select_for_update(no_key=True).get(pk=run.job_id)
    if job.state == Job.State.CANCELLED:
        raise InputError(f"The run of {run} was cancelled. Start a new one under another name.")
    if not run.trials.exists():  # a change of the design has taken them away, and has not ended
        assign_trials(run.cohort.respondents.get(), run.repeats)
    HeldTrial.objects.filter(claim=None, trial__respondent__cohort=run.cohort_id).delete()
    run.job = run_model.enqueue(job.key, background=background)
    record(run.study, user, Action.MODEL, f"Started the run of {run.cohort}.")


@transaction.atomic
def pause_run(user: Actor, run: Run) -> None:
    """The calls under way are still stored."""
    require(user, Right.CHANGE, run.study)
    if not run.job.pause():
        raise InputError(f"The run of {run.cohort} is {run.state}, so nothing changed.")
    record(run.study, user, Action.MODEL, f"Paused the run of {run.cohort}.")


@transaction.atomic
def cancel_run(user: Actor, run: Run) -> bool:
    """Stop for good. Its replies are kept. Returns whether it had none, and so was removed.

    A batch is first cancelled at its provider and read. Cancelling again does without that."""
    begin_change(user, run.study)
    if run.rounds.filter(is_out=True, cancel_wanted=False).update(cancel_wanted=True):
        run.job = run_model.enqueue(run.job.key)
        record(run.study, user, Action.MODEL, f"Began to cancel the run of {run.cohort}.")
        return False
    if not run.job.cancel():
        raise InputError(f"The run of {run.cohort} is {run.state}, so nothing changed.")
    record(run.study, user, Action.MODEL, f"Cancelled the run of {run.cohort}.")
    return discard_run(user, run)


@transaction.atomic
def discard_run(user: Actor, run: Run) -> bool:
    """Delete a run that has no reply and no worker, such as one with a mistyped model id."""
    begin_change(user, run.study)
    # A reply that a cap cut off is counted, though it is not stored.
    paid = Run.objects.filter(pk=run.pk, call_count__gt=0).exists()
    if paid or run.calls.exists() or run.job.claims.exists():
        return False
    record(run.study, user, Action.MODEL, f"Removed the run of {run.cohort}, which had no reply.")
    run.cohort.respondents.all().delete()
    run.cohort.delete()
    Job.objects.filter(pk=run.job_id).delete()
    return True


def _free_name(run: Run) -> str:
    taken = set(run.study.cohorts.exclude(pk=run.cohort_id).values_list("name", flat=True))
    base = run.model
    if run.params:
        params = Truncator(", ".join(param_lines(run.params))).chars(80)
        base = f"{run.model} ({params})"[: MAX_NAME_LENGTH - 10]
    names = [base, f"{base} at {run.provider}"]
    names += [f"{base} ({number})" for number in range(2, len(taken) + 3)]
    return next(name for name in names if name not in taken)


def plan_variants(
    user: Actor, source: ItemSet, slug: str, limit: int | None, writing: Values, checking: Values
) -> tuple[VariantPlan, VariantPass, VariantPass]:
    """The variants for the bank `slug`, with their writer and checker, checked but not started.
    The checker is held to the writer's caps, and is like the writer where `checking` is silent."""
    require(user, Right.READ, source.bank)
    if limit is not None and limit < 1:
        raise SettingError(limit="This must be 1 or more.")
    plan = VariantPlan(source, slug, limit)
    if plan.bank:
        require(user, Right.CHANGE, plan.bank)
    writer = plan.model_pass(VariantPass.Role.WRITER, **writing)
    named = {"provider": writer.provider, "model": writer.model, **checking}
    other = (find_provider(named["provider"]).name, named["model"])
    inherited = LIMITS if other == (writer.provider, writer.model) else ("concurrency", *CAPS)
    limits = {name: getattr(writer, name) for name in inherited}
    try:
        return plan, writer, plan.model_pass(VariantPass.Role.CHECKER, **limits | named)
    except InputError as error:
        prices = f"{option('checker_input_price')} and {option('checker_output_price')}"
        raise InputError(f"The checker: {error} Its prices are {prices}.") from error
