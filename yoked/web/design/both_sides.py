"""Before any data: each step of an item as a person sees it, beside what a model is sent."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from participants.pages.step_form import StepForm
from participants.pages.steps import step_context
from participants.pages.timing import whole_number
from studies.design import Slot, deliverable_slots
from studies.models import Study
from studies.trial_table.rows import Kind
from yoked.web.base import study_page, study_tool
from yoked.workflows.rehearsal import Scene, rehearse


@study_tool("both-sides", "Preview both sides")
def both_sides(request: HttpRequest, study: Study) -> HttpResponse:
    slots = deliverable_slots(study, Kind.MODEL)
    page = Paginator(slots, 1).get_page(request.GET.get("item"))
    slot = page[0] if slots else None
    scenes = _scenes(study, slot) if slot else []
    context = {"title": "Preview both sides", "page": page, "slot": slot, "scenes": scenes}
    response = study_page(request, study, "both_sides.html", **context)
    response._csp_update = {"frame-src": ["'self'"]}  # type: ignore[attr-defined]
    return response


@study_tool("step-page")
def step_page(request: HttpRequest, study: Study) -> HttpResponse:
    """The participant's own template, for a frame in which nothing runs or is sent."""
    item, step = (whole_number(request.GET.get(name, "")) or 1 for name in ("item", "step"))
    slots = deliverable_slots(study, Kind.MODEL)[item - 1 : item]
    scenes = _scenes(study, slots[0])[step - 1 : step] if slots else []
    if not scenes:
        raise Http404
    context = step_context(scenes[0].shown, scenes[0].prompt, StepForm(scenes[0].prompt))
    context |= {"study": study, "progress": {"label": "Preview", "done": 0}, "seconds_left": None}
    response = render(request, "participants/step.html", {**context, "inert": True})
    response["X-Frame-Options"] = "SAMEORIGIN"
    response._csp_replace = {"frame-ancestors": ["'self'"]}  # type: ignore[attr-defined]
    return response


def _scenes(study: Study, slot: Slot) -> list[Scene]:
    assert slot.protocol is not None
    return list(rehearse(slot.protocol.rules, slot.entry.version.stimulus, study.instructions))
