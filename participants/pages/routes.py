"""A cohort's link and the pages under it. The link always shows the person's one valid page."""

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import include, path
from django.utils import translation

from participants.enrolment.places import keep_place
from participants.models import Enrolment
from participants.pages import consent, joining, leaving
from participants.pages.interludes import interlude
from participants.pages.joining import admission_page, join, receive_arrival
from participants.pages.steps import accept_step, show_step
from participants.pages.visit import JOINING_COOKIES, About, Visit, cohort_page, find_visit
from studies.replies import ShownTrial, current_trial


@cohort_page()
def take_part(visit: Visit) -> HttpResponse:
    if arrived := receive_arrival(visit):
        return arrived
    enrolment = visit.enrolment
    if enrolment is None:
        return join(visit)
    # Only now, and not on enrolling: until this page, a double click may still be on its way.
    visit.forget(*(name for name in JOINING_COOKIES if name in visit.request.COOKIES))
    if enrolment.state in (Enrolment.State.SCREENED_OUT, Enrolment.State.LEFT):
        return visit.notice(enrolment.state, outcome=enrolment.state)
    if "step" not in visit.request.POST:
        return _next_page(visit, enrolment)
    accepted = accept_step(visit, enrolment)
    if isinstance(accepted, HttpResponse):
        return accepted
    last = accepted.trial.position == sum(size for _, size, _ in enrolment.parts)
    if last or "X-Next-Page" not in visit.request.headers:  # whether they finished is read anew
        return visit.onward()
    # The page's script needs no redirect to make a reload harmless, and is spared a round trip.
    visit.request.method, visit.request.POST = "GET", QueryDict()
    return _next_page(visit, enrolment, accepted if accepted.prompt() else None)


def _next_page(visit: Visit, enrolment: Enrolment, shown: ShownTrial | None = None) -> HttpResponse:
    if enrolment.respondent.completed_at:
        return _done(visit)
    if not visit.is_open:
        return visit.notice("closed", outcome="left")
    if not keep_place(visit.cohort, enrolment):
        return visit.notice("lapsed", outcome="full")
    return admission_page(visit, enrolment) or _trial_page(visit, enrolment, shown)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    kind = "expired" if request.COOKIES else "cookies"
    route = request.resolver_match.kwargs if request.resolver_match else {}
    visit = find_visit(request, **route, about=About.NOBODY) if "cohort_id" in route else None
    if visit is None:
        return render(request, "participants/notice.html", {"kind": kind}, status=403)
    with translation.override(visit.language):
        return visit.notice(kind, 403)


def _trial_page(
    visit: Visit, enrolment: Enrolment, shown: ShownTrial | None = None
) -> HttpResponse:
    shown = shown or current_trial(enrolment.respondent_id)
    if shown is None:
        return _done(visit)
    # A break or a debriefing never splits a trial, even if it is turned on halfway through one.
    if not shown.stored and (page := interlude(visit, enrolment, shown)):
        return page
    if visit.request.method == "POST":  # a form of an earlier page, sent twice
        return visit.onward()
    return show_step(visit, enrolment, shown)


def _done(visit: Visit) -> HttpResponse:
    """The code depends on the stored trials themselves, and on nothing that a browser says."""
    assert visit.enrolment is not None
    states = set(visit.enrolment.respondent.trials.values_list("done", flat=True).distinct())
    if False in states:
        return _trial_page(visit, visit.enrolment)
    if not states:
        return visit.notice("draft")
    return visit.page("done", way_out=visit.way_out("completed"))


_PAGES = [
    path("code/", joining.enter_code),
    path("invited/", joining.invited),
    path("returning/", joining.returning),
    path("consent.txt", consent.own_copy),
    path("current-consent.txt", consent.current_copy),
    path("guardian/", consent.guardian),
    path("you/", leaving.overview),
    path("data.json", leaving.data),
    path("leave/", leaving.leave),
    path("erase/", leaving.erase_own),
]
urlpatterns = [
    path("join/<uuid:cohort_id>/", take_part, name="take-part"),
    path("join/<uuid:cohort_id>/", include(_PAGES)),
    path("preview/<uuid:cohort_id>/", take_part, {"preview": True}, name="preview"),
    path("preview/<uuid:cohort_id>/", include(_PAGES), {"preview": True}),
]
