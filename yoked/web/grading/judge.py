"""The judge's page: choose a model, see its estimate, and watch it grade."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from model_runs.chat.limits import money, usage_of
from model_runs.chat.prices import currency_of, list_prices, suggested_cap
from model_runs.judging.answers import appointment_of, free_keys
from model_runs.judging.models import Appointment
from model_runs.judging.notes import coverage, left_out
from model_runs.states import state_of
from studies.models import Study
from studies.rights import Right
from yoked.web.base import for_page, is_htmx, refusals_on, study_page, study_tool
from yoked.web.runs.forms import model_form
from yoked.web.runs.providers import SERVICES
from yoked.workflows import judge
from yoked.workflows.design.checks import judge_warning
from yoked.workflows.services.providers import provider_summaries

_PRICES = ("input_price", "output_price")


@study_tool("judge", "Model judge", under="Grading", needs=Right.CHANGE)
def judge_page(request: HttpRequest, study: Study) -> HttpResponse:
    action = request.POST.get("action")
    if action == "off":
        judge.dismiss(request.user, study)
        messages.success(request, "The study uses no judge now. Stored verdicts are kept.")
        return redirect(request.path)
    if action == "pause":
        judge.pause_judge(request.user, study)
        if not is_htmx(request):
            return redirect(request.path)
    appointment = appointment_of(study)
    if is_htmx(request):
        return study_page(request, study, "grading/judge_state.html", **_standing(appointment))

    form, proposal = model_form(request, judge.JUDGE, _typed_settings(appointment)), None
    form.fields["model"].widget.attrs |= {"list": "model-ids", "autocomplete": "off"}
    if form.is_valid():
        with refusals_on(form):
            planned = judge.plan_appointment(request.user, study, **_priced(form.cleaned_data))
            # Another judge than the present one shows its estimate first.
            seen = bool(planned.pk) or request.POST.get("estimated") == str(planned.judge)
            if action == "start" and seen:
                judge.appoint(request.user, planned)
                return redirect(request.path)
            proposal = _proposal(planned, offer_cap=not seen)
            if proposal["cap"] is not None:
                form.data = request.POST.copy()
                form.data["max_cost"] = proposal["cap"]
    providers = provider_summaries()
    return study_page(
        request,
        study,
        "grading/judge.html",
        title="Grading",
        form=form,
        proposal=proposal,
        providers=providers,
        services=SERVICES,
        has_typed_items=free_keys(study).exists(),
        unasked=judge_warning(study),
        **_standing(appointment),
    )


def _typed_settings(appointment: Appointment | None) -> dict[str, Any]:
    """Listed prices are left out, or they would pass to the next judge as if they were its own."""
    settings = judge.judge_settings(appointment)
    if appointment and currency_of(appointment, settings["provider"], settings["model"]):
        settings |= dict.fromkeys(_PRICES)
    return settings


def _priced(given: dict[str, Any]) -> dict[str, Any]:
    if all(given[name] is None for name in _PRICES):
        listed = list_prices(given["provider"], given["model"])
        return given | dict(zip(_PRICES, listed or (None, None), strict=True))
    return given


def _proposal(planned: Appointment, *, offer_cap: bool) -> dict[str, Any]:
    items = judge.items_for(planned)
    estimate, named = judge.estimate(planned, items), planned.judge
    cap = suggested_cap(planned, estimate.cost or 0) if offer_cap and not planned.capped else None
    currency = currency_of(planned, named.provider, named.model)
    return {
        "judge": named,
        "is_new": planned.pk is None,
        "estimate": estimate,
        "cost": "" if estimate.cost is None else currency + money(estimate.cost),
        "left_out": left_out(items),
        "cap": cap,
    }


def _standing(appointment: Appointment | None) -> dict[str, Any]:
    """The present judge. Coverage and estimate read every answer, so they wait until it rests."""
    if appointment is None:
        return {}
    state = state_of(appointment)
    shown: dict[str, Any] = {"appointment": appointment, "state": state}
    shown |= {"explanation": for_page(state.explanation), "usage": usage_of(appointment)}
    if not state.live:
        items = judge.items_for(appointment)
        shown["coverage"] = coverage([item for item in items if item.counted])
        shown["estimate"] = judge.estimate(appointment, items)
    return shown
