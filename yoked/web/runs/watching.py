"""A study's Models page and the page of one run: progress, cost, settings, start and pause."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.contrib import messages
from django.core.cache import cache
from django.db.models import Count, Q
from django.forms import BoundField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from model_runs.chat.limits import money, spent_by, usage_of
from model_runs.chat.prices import currency_of, price_note, price_source
from model_runs.models import LIMITS, Run
from model_runs.states import Phase, RunState, state_of
from model_runs.status import (
    RunEstimate,
    cap_for,
    estimate,
    outcomes_of,
    progress_of,
    unusable_replies,
)
from studies.imports.store import unanswered_trials
from studies.jobs.models import Job
from studies.models import Study
from studies.trial_table.values import Kind
from tablefiles.wording import counted
from yoked.web.base import (
    changes_in,
    for_page,
    is_htmx,
    refusals_on,
    refusals_shown,
    study_page,
    study_tool,
    study_url,
)
from yoked.web.runs.forms import model_form
from yoked.workflows import runs

_SETTINGS = {name: runs.RUN[name] for name in ("repeats", "max_tokens", *LIMITS)}
_SETTINGS |= {name: runs.RUN[name] for name in runs.REPLY_SETTINGS}
_STARTABLE = (Phase.NOT_STARTED, Phase.PAUSED, Phase.PAUSING, Phase.AT_CAP, Phase.STOPPED)


@dataclass
class RunRow:
    """What a page shows of a run."""

    run: Run
    state: RunState
    polled: bool  # then its estimate may be a minute old, since one reads hundreds of items

    @property
    def startable(self) -> bool:
        return self.state.name in _STARTABLE

    @property
    def verb(self) -> str:
        """On the button that starts it."""
        if self.state.name is Phase.STOPPED:
            return "Retry"
        return "Start" if self.state.name is Phase.NOT_STARTED else "Resume"

    @property
    def explanation(self) -> str:
        return for_page(self.state.explanation)

    @cached_property
    def estimate(self) -> RunEstimate | None:
        """Of what is left, while that is not changing."""
        if self.state.live or self.state.name in (Phase.DONE, Phase.CANCELLED):
            return None
        key = f"estimate/{self.run.cohort.uuid}/{self.run.call_count}/{self.state.total}"
        found: RunEstimate | None = cache.get(key) if self.polled else None
        if found is None:
            cache.set(key, found := estimate(self.run), 60)
        return found

    @cached_property
    def currency(self) -> str:
        return currency_of(self.run, self.run.provider, self.run.model)

    @property
    def amounts(self) -> dict[str, str]:
        """Each that is known, written as money."""
        left = self.estimate.cost if self.estimate else None
        known = {"spent": self.run.cost, "cap": self.run.max_cost, "left": left}
        known["higher_cap"] = self.higher_cap
        return {name: self.currency + money(n) for name, n in known.items() if n is not None}

    @cached_property
    def higher_cap(self) -> float | None:
        """One to offer, if the spending cap has stopped the run or is likely to."""
        run, expected = self.run, self.estimate
        if run.max_cost is None or expected is None or not self.startable:
            return None
        spent = spent_by(run).cost
        if self.state.name is Phase.AT_CAP:
            by_tokens = "spending" not in self.state.explanation
            cap = None if by_tokens else cap_for(run, expected, at_least=spent)
        else:
            cap = cap_for(run, expected) if spent + (expected.cost or 0) > run.max_cost else None
        return cap if cap and cap > run.max_cost else None

    @property
    def unusable(self) -> int:
        if self.state.name is not Phase.DONE:
            return 0
        key = f"unusable/{self.run.cohort.uuid}/{self.run.call_count}"
        if not self.polled or key not in cache:
            cache.set(key, unusable_replies(self.run), 60)
        return int(cache.get(key, 0))


@study_tool("models", "Models")
def models_page(request: HttpRequest, study: Study) -> HttpResponse:
    """A POST starts or pauses the runs that it names."""
    if request.method == "POST":
        named = [pk for pk in request.POST.getlist("run") if pk.isdecimal() and len(pk) < 19]
        if not _act_on(request, list(study.runs.filter(pk__in=named))) or not is_htmx(request):
            return _reload(request, study_url(study, "models"))
    rows = [_row(request, run) for run in study.runs.select_related("cohort", "job", "study")]
    template = "models/runs.html" if is_htmx(request) else "models/list.html"
    context = {"rows": rows, **_totals(rows)}
    if not is_htmx(request):
        trials = Count("respondents__trials", filter=Q(respondents__preview=False))
        others = study.cohorts.filter(kind=Kind.MODEL, run=None)
        unanswered = unanswered_trials(study)
        context["others"] = [
            (cohort, unanswered[cohort.name])
            for cohort in others.annotate(trial_count=trials).order_by("pk")
        ]
    return study_page(request, study, template, title="Models", **context)


@study_tool("run", under="Models", route="models/<int:pk>/")
def run_page(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    run = get_object_or_404(study.runs.select_related("cohort", "job", "study"), pk=pk)
    if request.POST.get("action") in ("pause", "cancel"):
        acted = _act_on(request, [run])
        if not study.runs.filter(pk=pk).exists():
            return _reload(request, study_url(study, "models"))
        if not (acted and is_htmx(request)):
            return _reload(request, request.path)
    if is_htmx(request):
        return study_page(request, study, "models/run_state.html", **_state_of(request, run))
    fixed = runs.fixed_in_run(run)
    if "fixed" in request.POST:  # the page left these out, which must not read as emptying them
        fixed |= dict.fromkeys(runs.REPLY_SETTINGS, "")
    form = model_form(request, _SETTINGS, runs.run_settings(run), fixed)
    if form.is_valid():
        with refusals_on(form):
            _save(request, run, changes_in(form, _SETTINGS))
            return redirect(request.path)
    return study_page(
        request,
        study,
        "models/run.html",
        title=str(run.cohort),
        form=form,
        reply_settings=[form[n] for n in runs.REPLY_SETTINGS if _worth_showing(form[n])],
        fixed="params" in fixed,
        price_note=price_note(run, run.provider, run.model),
        **_state_of(request, run),
    )


def _worth_showing(field: BoundField) -> bool:
    """Any but one that is fixed and empty."""
    is_empty = field.value() is False or field.value() in (None, "")
    return not (field.field.disabled and is_empty)


def _row(request: HttpRequest, run: Run) -> RunRow:
    state = state_of(run)
    if not state.live:  # its last replies may have come since it was read
        run.refresh_from_db(fields=["call_count", "input_tokens", "output_tokens"])
    return RunRow(run, state, polled=is_htmx(request))


def _state_of(request: HttpRequest, run: Run) -> dict[str, Any]:
    row = _row(request, run)
    outcomes = [] if row.state.live else [line.partition(": ") for line in outcomes_of(run)]
    return {"row": row, "run": run, "usage": usage_of(run), "outcomes": outcomes}


def _totals(rows: list[RunRow]) -> dict[str, Any]:
    ready = [row for row in rows if row.state.name in (Phase.NOT_STARTED, Phase.PAUSED)]
    begun = [row for row in rows if row.run.call_count]
    return {
        "finished": sum(row.state.name is Phase.DONE for row in rows),
        "done": sum(row.state.done for row in rows),
        "total": sum(row.state.total for row in rows),
        "spent": _summed([(row, row.run.cost) for row in begun]),
        "to_spend": _summed([(row, row.estimate.cost) for row in ready if row.estimate]),
        "price_source": price_source() if any(row.currency for row in ready) else "",
        "shared": _shared_troubles(rows),
        "ready": ready,
        "active": [row for row in rows if row.run.job.active],
        "live": any(row.state.live for row in rows),
        # The script skips a reply that it has seen at an address, so each start makes a new one.
        "starts": sum(row.run.job.times_enqueued for row in rows),
    }


def _shared_troubles(rows: list[RunRow]) -> dict[str, list[RunRow]]:
    """By explanation, the runs that are held up alike. The page says each of those once."""
    alike = defaultdict(list)
    for row in rows:
        if row.state.needs_attention and row.state.name is not Phase.AT_CAP:
            alike[row.explanation].append(row)
    return {explanation: group for explanation, group in alike.items() if len(group) > 1}


def _summed(amounts: list[tuple[RunRow, float | None]]) -> dict[str, Any]:
    """Typed prices may be in another currency than listed ones, so each kind has its own sum."""
    sums: dict[str, float] = defaultdict(float)
    for row, amount in amounts:
        if amount is not None:
            sums[row.currency] += amount
    written = " + ".join(currency + money(amount) for currency, amount in sums.items())
    return {"amount": written, "partial": any(amount is None for _, amount in amounts)}


def _act_on(request: HttpRequest, chosen: list[Run]) -> bool:
    """False if any was refused, which a message then explains."""
    action, done = request.POST.get("action"), 0
    for run in chosen:
        with refusals_shown(request):
            if action == "pause":
                runs.pause_run(request.user, run)
            elif action == "cancel":
                removed = runs.cancel_run(request.user, run)
                outcome = "is removed." if removed else "is cancelled. Its replies are kept."
                if not removed and run.job.active:
                    outcome = "will be cancelled once its batch is. Its replies are kept."
                messages.success(request, f"{run.cohort} {outcome}")
            elif action == "start":
                if cap := request.POST.get("raise_to"):
                    run = runs.change_run(request.user, run, {"max_cost": cap})
                runs.start_run(request.user, run)
            done += 1
    return done == len(chosen)


def _save(request: HttpRequest, run: Run, changes: dict[str, Any]) -> None:
    was_done = run.state == Job.State.DONE
    offered = {"max_cost": cap} if (cap := request.POST.get("raise_to")) else {}
    run = runs.change_run(request.user, run, offered | changes)
    if offered or request.POST.get("action") == "start":
        with refusals_shown(request):
            runs.start_run(request.user, run)
    elif was_done and run.state != Job.State.DONE:
        done, total = progress_of(run)
        messages.success(request, f"Saved. Resume the run to ask {counted(total - done, 'trial')}.")
    else:
        messages.success(request, "Saved.")


def _reload(request: HttpRequest, url: str) -> HttpResponse:
    return HttpResponse(headers={"HX-Redirect": url}) if is_htmx(request) else redirect(url)
