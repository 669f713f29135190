"""Download a study's trials, or a release that is ready to publish."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from items.models import Bank
from studies.models import Study
from tablefiles.errors import InputError
from yoked.web.base import for_page, study_page, study_tool
from yoked.workflows.downloads import (
    WholeFile,
    export_table,
    zip_release,
)
from yoked.workflows.options import Options, ReleaseForm, TableForm
from yoked.workflows.release.people import FEWEST_ALIKE, people_of


@study_tool("exports", "Export and publish")
def exports(request: HttpRequest, study: Study) -> HttpResponse:
    people = people_of(study)
    banks = Bank.objects.filter(sets__blocks__study=study, may_republish=False)
    form = ReleaseForm(initial={"creator": request.user.get_full_name()})  # type: ignore[union-attr]
    if not people.unasked:
        del form.fields["consent_covers_publication"]
    return study_page(
        request,
        study,
        "exports.html",
        title="Export and publish",
        table=TableForm(),
        release=form,
        refused=len(people.refused),
        unasked=len(people.unasked),
        closed=banks.distinct(),
        alike=FEWEST_ALIKE,
    )


@study_tool("export")
def export(request: HttpRequest, study: Study) -> HttpResponseBase:
    return _download(request, study, export_table, TableForm(request.GET))


@study_tool("release")
def release(request: HttpRequest, study: Study) -> HttpResponseBase:
    return _download(request, study, zip_release, ReleaseForm(request.GET))


def _download(
    request: HttpRequest, study: Study, workflow: Callable[..., WholeFile], options: Options
) -> HttpResponseBase:
    try:
        return workflow(request.user, study, options).response()
    except InputError as error:
        messages.error(request, for_page(error, type(options)))
        return redirect("admin:study-exports", study.pk)
