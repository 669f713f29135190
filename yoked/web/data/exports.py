"""Download a study's trials, or a release that is ready to publish."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from analysis.exports.formats import FORMATS
from analysis.exports.selection import WIDE_VALUES, Selection
from items.models import Bank
from studies.models import Study
from tablefiles.errors import InputError
from yoked.web.base import for_page, study_page, study_tool
from yoked.web.design.study_forms import text_box
from yoked.workflows.downloads import export_response, release_response
from yoked.workflows.release.options import (
    DEFAULT_LICENCE,
    LICENCES,
    STATEMENT,
    ReleaseOptions,
)
from yoked.workflows.release.people import FEWEST_ALIKE, people_of


class TableForm(forms.Form):
    format = forms.ChoiceField(
        choices={name: each.title for name, each in FORMATS.items()}, required=False
    )
    wide = forms.ChoiceField(
        label="Shape",
        required=False,
        choices={"": "One row for each trial, with every measure"}
        | {name: f"Items by respondents: {name}" for name in WIDE_VALUES},
    )
    matched = forms.BooleanField(
        label="Only items that people and models both answered", required=False
    )
    all = forms.BooleanField(
        label="Include practice, attention checks and excluded respondents", required=False
    )


class ReleaseForm(forms.Form):
    creators = forms.CharField(
        required=False, widget=text_box(2), help_text="One name on each line, for the citation."
    )
    licence = forms.ChoiceField(choices={name: name for name in LICENCES}, required=False)
    url = forms.CharField(
        label="Address", required=False, help_text="Where it will be, such as a reserved DOI link."
    )
    free_text = forms.BooleanField(
        label="Include what people typed, and your reasons for exclusions",
        required=False,
        help_text="People sometimes type things that identify them. Read it before you publish.",
    )
    consent_covers_publication = forms.BooleanField(
        label=f"I state that the {STATEMENT}",
        required=False,
        help_text="The release records this, and the audit log does so under your name.",
    )


@study_tool("exports", "Export and publish")
def exports(request: HttpRequest, study: Study) -> HttpResponse:
    people = people_of(study)
    banks = Bank.objects.filter(sets__blocks__study=study, may_republish=False)
    form = ReleaseForm(initial={"creators": request.user.get_full_name()})  # type: ignore[union-attr]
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
    try:
        given = _valid(TableForm(request.GET))
        selection = Selection(given["all"], given["matched"], given["wide"])
        return export_response(study, request.user, given["format"] or "csv", selection)
    except InputError as error:
        return _refused(request, study, error)


@study_tool("release")
def release(request: HttpRequest, study: Study) -> HttpResponseBase:
    try:
        given = _valid(ReleaseForm(request.GET))
        creators = tuple(filter(None, map(str.strip, given["creators"].splitlines())))
        licence = given["licence"] or DEFAULT_LICENCE
        stated = given["consent_covers_publication"]
        options = ReleaseOptions(licence, creators, given["url"], given["free_text"], stated)
        return release_response(study, request.user, options)
    except InputError as error:
        return _refused(request, study, error)


def _valid(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        raise InputError(" ".join(str(each[0]) for each in form.errors.values()))
    return form.cleaned_data


def _refused(request: HttpRequest, study: Study, error: InputError) -> HttpResponse:
    messages.error(request, for_page(error, ReleaseForm))
    return redirect("admin:study-exports", study.pk)
