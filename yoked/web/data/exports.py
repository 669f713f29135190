"""Export a study's trials, and make its release."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from items.models import Bank
from participants.privacy.records import enrolled
from studies.models import Reply, Study
from studies.rights import Right
from studies.team import banks_for, require
from studies.vault.services import ZENODO
from yoked.web.base import for_page, refusals_on, study_page, study_tool, study_url
from yoked.web.data.reports import other_studies
from yoked.web.tasks import FORM_OF_PAGE, follow
from yoked.workflows.background.exports import is_large, start_release, start_table
from yoked.workflows.downloads import export_table
from yoked.workflows.options import ReleaseForm, TableForm
from yoked.workflows.release.people import FEWEST_ALIKE, people_of
from yoked.workflows.services import zenodo

ENTRY = "Export and publish"
_REMEMBERED = ("creator", "licence", "url")  # a statement or a risk is chosen anew each time
FORM_OF_PAGE["exports"] = ReleaseForm


@study_tool("exports", ENTRY)
def exports(request: HttpRequest, study: Study) -> HttpResponse:
    return _page(request, study)


@study_tool("export", under=ENTRY)
def export(request: HttpRequest, study: Study) -> HttpResponseBase:
    others, form = other_studies(request, study), TableForm(request.GET)
    trust_ids = bool(others) and request.GET.get("trust_ids") == "on"
    if form.is_valid():
        with refusals_on(form):
            if is_large([study, *others]):
                task = start_table(request.user, study, form, others, trust_ids)
                return follow(request, study, task)
            return export_table(request.user, study, form, others, trust_ids).response()
    return _page(request, study, table=form)


@study_tool("release", under=ENTRY, needs=Right.KNOW)  # a reader may post here
def release(request: HttpRequest, study: Study) -> HttpResponse:
    """By POST, so that following a link cannot make the statement on consent in someone's name."""
    require(request.user, Right.READ, study)
    if request.method != "POST":
        return redirect(study_url(study, "exports"))
    form = ReleaseForm(request.POST)
    if form.is_valid():
        typed = {name: request.POST.get(name, "") for name in _REMEMBERED}
        request.session[f"release/{study.pk}"] = typed
        with refusals_on(form):
            start = zenodo.start_deposit if "deposit" in request.POST else start_release
            return follow(request, study, start(request.user, study, form))
    return _page(request, study, release=form)


def _page(
    request: HttpRequest,
    study: Study,
    table: TableForm | None = None,
    release: ReleaseForm | None = None,
) -> HttpResponse:
    user: Any = request.user
    people = people_of(study)
    typed = request.session.get(f"release/{study.pk}") or {"creator": user.get_full_name()}
    release = release or ReleaseForm(initial=typed)
    if not people.unasked:
        del release.fields["consent_covers_publication"]
    closed = Bank.objects.filter(sets__blocks__study=study, may_republish=False).distinct()
    own_banks = set(banks_for(user, Right.CHANGE).filter(pk__in=closed))
    deposit = zenodo.deposit_of(study)
    answers = Reply.objects.filter(trial__block__study=study, trial__respondent__preview=False)
    return study_page(
        request,
        study,
        "exports/exports.html",
        title=ENTRY,
        has_answers=answers.exists() or study.cohorts.filter(imported=True).exists(),
        joined_here=enrolled(study).exists(),
        table=table or TableForm(auto_id="table-%s"),
        release=release,
        refused=len(people.refused),
        unasked=len(people.unasked),
        closed=[(bank, bank in own_banks) for bank in closed],
        alike=FEWEST_ALIKE,
        has_zenodo=ZENODO.has_token,
        deposit=deposit,
        outdated=deposit and zenodo.is_outdated(deposit),
        not_removed=deposit and for_page(zenodo.why_not_removed(deposit)),
    )
