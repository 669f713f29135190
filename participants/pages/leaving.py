"""A person's own page: their private code, their data, leaving the study and erasure."""

import json
from collections.abc import Callable
from functools import wraps

from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpResponse

from participants.enrolment import people as enrolments
from participants.models import Enrolment, study_rules
from participants.pages.consent import download
from participants.pages.visit import Visit, cohort_page
from participants.privacy.erasure import erase
from participants.privacy.records import own_data


def own_page(view: Callable[[Visit, Enrolment], HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def serve(visit: Visit) -> HttpResponse:
        return view(visit, visit.enrolment) if visit.enrolment else visit.onward("code/")

    return cohort_page(personal=True)(serve)


@own_page
def overview(visit: Visit, enrolment: Enrolment) -> HttpResponse:
    if "sign_out" in visit.request.POST:
        visit.sign_out()
        return visit.onward()
    keep_until = study_rules(visit.study).keep_until
    return visit.page("you", under_way=_under_way(enrolment), keep_until=keep_until)


@own_page
def data(visit: Visit, enrolment: Enrolment) -> HttpResponse:
    if not visit.owns_data:
        return visit.onward_to_own("you/")
    text = json.dumps(own_data(enrolment), cls=DjangoJSONEncoder, ensure_ascii=False, indent=2)
    return download(text, "application/json", "my-data.json")


@own_page
def leave(visit: Visit, enrolment: Enrolment) -> HttpResponse:
    if not _under_way(enrolment):
        return visit.onward()
    if visit.request.method != "POST":
        return visit.page("leave")
    enrolments.leave(enrolment)
    return visit.onward()


@own_page
def erase_own(visit: Visit, enrolment: Enrolment) -> HttpResponse:
    if not visit.owns_data:
        return visit.onward_to_own("you/")
    if visit.request.method != "POST" or not visit.request.POST.get("sure"):
        return visit.page("erase")
    way_out = visit.way_out("left" if _under_way(enrolment) else "")
    name = enrolment.respondent.name
    erase(enrolment.respondent)
    visit.sign_out()
    return visit.page("notice", kind="erased", way_out=way_out, erased=name)


def _under_way(enrolment: Enrolment) -> bool:
    ended = (Enrolment.State.LEFT, Enrolment.State.SCREENED_OUT)
    return enrolment.state not in ended and not enrolment.respondent.completed_at
