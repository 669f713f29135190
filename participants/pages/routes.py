"""A cohort's link and the pages under it. The link always shows the person's one valid page."""

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import include, path
from django.utils import translation

from participants.enrolment.places import keep_place
from participants.models import Enrolment, study_rules
from participants.pages import joining, personal
from participants.pages.interludes import first_instructions, interlude
from participants.pages.media import item_media
from participants.pages.steps import accept_step, show_step
from participants.pages.visit import JOINING_COOKIES, Subject, Visit, cohort_page, find_visit
from studies.replies import ShownTrial, current_trial

_NO_FIELDS = QueryDict()


@cohort_page()
def take_part(visit: Visit) -> HttpResponse:
    if arrived := joining.receive_arrival(visit):
        return arrived
    enrolment = visit.enrolment
    if enrolment is None:
        return _join(visit)
    # Only now, and not on enrolling: until this page, a double click may still be on its way.
    _forget_joining(visit)
    if enrolment.state in (Enrolment.State.SCREENED_OUT, Enrolment.State.LEFT):
        return visit.notice(enrolment.state, outcome=enrolment.state)
    if "step" not in visit.request.POST:
        return _next_page(visit, enrolment)
    accepted = accept_step(visit, enrolment)
    if isinstance(accepted, HttpResponse):
        return accepted
    last = accepted.trial.position == sum(size for _, size, _ in enrolment.parts)
    if last or not _skips_redirect(visit):  # whether they finished is read anew
        return visit.redirect()
    return _next_page(visit, enrolment, accepted if accepted.prompt() else None)


def _join(visit: Visit) -> HttpResponse:
    response, query = joining.join(visit), visit.first_query
    if visit.enrolment is None or not _skips_redirect(visit, query):
        return response
    _forget_joining(visit)  # the script lets no double click through
    response = _next_page(visit, visit.enrolment)
    response["Content-Location"] = visit.home + query
    return response


def _forget_joining(visit: Visit) -> None:
    visit.forget(*(name for name in JOINING_COOKIES if visit.request.COOKIES.get(name)))


def _skips_redirect(visit: Visit, query: str = "") -> bool:
    """The page's script needs no redirect to make a reload harmless, and is spared a round trip.
    If it sent this request, the request becomes the one that would have followed."""
    request = visit.request
    if "HTTP_X_NEXT_PAGE" not in request.META:
        return False
    # A token is masked anew against those who can make a browser ask for the same page many times.
    # Nobody can do that for a request that needs the token.
    visit.checked_token = request.POST.get("csrfmiddlewaretoken", "")
    request.method, request.POST = "GET", _NO_FIELDS
    request.GET = QueryDict(query.lstrip("?")) if query else _NO_FIELDS
    return True


def _next_page(visit: Visit, enrolment: Enrolment, shown: ShownTrial | None = None) -> HttpResponse:
    if enrolment.respondent.completed_at:
        return _last_page(visit, enrolment)
    if not visit.is_open:
        return visit.notice("closed", outcome="left")
    if not keep_place(visit.cohort, enrolment):
        return visit.notice("lapsed", outcome="full")
    return joining.admission_page(visit, enrolment) or _trial_page(visit, enrolment, shown)


def _trial_page(
    visit: Visit, enrolment: Enrolment, shown: ShownTrial | None = None
) -> HttpResponse:
    if not enrolment.parts:
        return first_instructions(visit, enrolment)
    shown = shown or current_trial(enrolment.respondent_id)
    if shown is None:
        return _last_page(visit, enrolment)
    # A break or a debriefing never splits a trial, even if it is turned on halfway through one.
    if not shown.stored and (page := interlude(visit, enrolment, shown)):
        return page
    if visit.request.method == "POST":  # a form of an earlier page, sent twice
        return visit.redirect()
    return show_step(visit, enrolment, shown)


def _last_page(visit: Visit, enrolment: Enrolment) -> HttpResponse:
    """The code depends on the stored trials themselves, and on nothing that a browser says."""
    states = set(enrolment.respondent.trials.values_list("done", flat=True).distinct())
    if False in states:
        return _trial_page(visit, enrolment)
    if not states:
        return visit.notice("draft")
    unaided, said = (
        study_rules(visit.study).unaided,
        visit.request.POST.get("used_chatbot_or_search"),
    )
    if unaided and said in ("yes", "no"):
        Enrolment.objects.filter(pk=enrolment.pk).update(used_chatbot_or_search=said == "yes")
        return visit.redirect()
    return visit.page("done", way_out=visit.way_out("completed"), unaided=unaided)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    kind = "expired" if request.COOKIES else "cookies"
    route = request.resolver_match.kwargs if request.resolver_match else {}
    visit = find_visit(request, **route, about=Subject.NOBODY) if "cohort_id" in route else None
    if visit is None:
        return render(request, "participants/notice.html", {"kind": kind}, status=403)
    with translation.override(visit.language):
        return visit.notice(kind, 403)


_PAGES = [
    path("code/", joining.enter_code),
    path("invited/", joining.invited),
    path("returning/", joining.returning),
    path("consent.txt", personal.own_consent_copy),
    path("current-consent.txt", personal.current_consent_copy),
    path("guardian/", personal.guardian),
    path("you/", personal.overview),
    path("data.json", personal.download_data),
    path("leave/", personal.leave),
    path("erase/", personal.erase_own),
    path("media/<name>", item_media),
]
urlpatterns = [
    path("join/<uuid:cohort_id>/", take_part, name="take-part"),
    path("join/<uuid:cohort_id>/", include(_PAGES)),
    path("preview/<uuid:cohort_id>/", take_part, {"preview": True}, name="preview"),
    path("preview/<uuid:cohort_id>/", include(_PAGES), {"preview": True}),
]
