"""A study's Settings: its names, its study file, making a copy, and deleting it."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from analysis.wording import joined, listed
from items.models import SLUG_LENGTH
from model_runs.judging.answers import appointment_of
from studies.models import Study
from studies.rights import Right
from yoked.web.base import refusals_on, refusals_shown, study_page, study_tool, study_url
from yoked.workflows.design import copying
from yoked.workflows.design.studies import change_study, delete_study, why_kept
from yoked.workflows.downloads import attachment
from yoked.workflows.study_files.dumping import design_of

NAMES_SHOWN = 4


class NamesForm(forms.Form):
    title = forms.CharField(max_length=200, help_text="Participants see this.")
    slug = forms.CharField(
        label="Short name",
        max_length=SLUG_LENGTH,
        help_text="Commands, the API's addresses and downloaded files use this. Participants' "
        "links do not.",
    )


@study_tool("settings", "Settings")
def settings_page(request: HttpRequest, study: Study) -> HttpResponse:
    form = NamesForm(request.POST or None, initial={"title": study.title, "slug": study.slug})
    if form.is_valid():
        with refusals_on(form):
            change_study(request.user, study, form.cleaned_data)
            messages.success(request, "The settings are saved.")
            return redirect(request.path)
    context = {"form": form, "kept": why_kept(study), "has_design": copying.has_design(study)}
    return study_page(request, study, "studies/settings.html", title="Settings", **context)


@study_tool("study-file")
def study_file(request: HttpRequest, study: Study) -> HttpResponse:
    with refusals_shown(request):
        text, headers = design_of(study).toml(), attachment(f"{study.slug}.toml")
        return HttpResponse(text, "application/toml; charset=utf-8", headers=headers)
    return redirect(study_url(study, "settings"))


@study_tool("delete", needs=Right.MANAGE, acts=True)
def delete(request: HttpRequest, study: Study) -> HttpResponse:
    with refusals_shown(request):
        delete_study(request.user, study)
        messages.success(request, f"The study “{study}” is deleted.")
        return redirect("admin:index")
    return redirect(study_url(study, "settings"))


class CopyForm(forms.Form):
    title = forms.CharField(label="Title of the copy", max_length=200)

    def __init__(self, request: HttpRequest, study: Study) -> None:
        super().__init__(request.POST or None, initial={"title": copying.title_for(study)})
        models = joined([str(run.cohort) for run in copying.runs_to_copy(study)], NAMES_SHOWN)
        team = listed(str(member) for member in copying.team_to_copy(request.user, study))
        parts = {
            "models": (models, "with their settings and caps. Nothing is sent until you start"),
            "judge": (appointment_of(study), "with its caps. Nothing is sent until you start"),
            "team": (team, "with the same roles and permissions"),
        }
        for name, (who, how) in parts.items():
            if who:
                self.fields[name] = forms.BooleanField(
                    label=f"Copy the {name}",
                    help_text=f"{who}, {how}.",
                    initial=True,
                    required=False,
                )


@study_tool("copy", under="Settings", needs=Right.CHANGE)
def copy(request: HttpRequest, study: Study) -> HttpResponse:
    form = CopyForm(request, study)
    if form.is_valid():
        with refusals_on(form):
            made = copying.copy_study(request.user, study, **form.cleaned_data)
            messages.success(request, "This is the copy.")
            return redirect(study_url(made))
    left = study.runs.exclude(pk__in=copying.runs_to_copy(study)).select_related("cohort")
    return study_page(
        request,
        study,
        "studies/copy.html",
        title="Make a copy",
        form=form,
        has_design=copying.has_design(study),
        left=listed(str(run.cohort) for run in left),
    )
