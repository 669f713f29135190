"""Results: a study's report to explore, its files, and the options for it."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from analysis.data.inputs import MODEL_FAMILY
from analysis.models import KeptResults, OutsideColumn
from analysis.report import MEDIA_TYPES
from analysis.report.choice import Addresses, Choice
from studies.models import Study
from studies.trial_table.stored import answered_trials
from studies.trial_table.values import Kind
from tablefiles.limits import MAX_NAME_LENGTH
from yoked.web.base import refusals_on, study_page, study_tool
from yoked.web.tasks import waiting_page
from yoked.workflows import reports
from yoked.workflows.design.subsets import source_studies
from yoked.workflows.downloads import attachment
from yoked.workflows.reports import EVERYTHING, MIN_MODELS, AnalysisFailed, ReportOptions

_FILES = {
    "The report, as one file": "report.html",
    "Every table and figure (zip)": EVERYTHING,
    "Scores (CSV)": "scores.csv",
    "Comparisons (CSV)": "comparisons.csv",
}


@study_tool("report", "Results")
def report(request: HttpRequest, study: Study) -> HttpResponse:
    options, name = options_in(request, study), request.GET.get("file", "")
    last = reports.last_results(options)
    last_id = last.revision["id"] if last else ""
    if last and name and request.GET.get("revision") == last_id:
        return _download(request, options, last, name) or _waiting(request, options, last_id)
    try:
        current = reports.current_results(options)
    except AnalysisFailed as failure:
        again = _again(request, options, last_id)
        return _results_page(request, study, failed=str(failure), again=again)
    response = None
    if current and name:
        response = _download(request, options, current, name)
    elif current:
        response = _page(request, options, current, outdated=False)
    elif last and not name and request.GET.get("after") != last_id:
        # Also for whoever waited for these results: in a busy study, none is ever the newest.
        response = _page(request, options, last, outdated=True)
    return response or _waiting(request, options, last_id)


def options_in(request: HttpRequest, study: Study) -> ReportOptions:
    others = other_studies(request, study)
    trust_ids = bool(others) and request.GET.get("trust_ids") == "on"
    same_people = bool(others) and request.GET.get("same_people") == "on"
    excluded = "excluded" in request.GET
    return reports.report_options(request.user, study, others, excluded, trust_ids, same_people)


def choice_in(request: HttpRequest) -> Choice:
    def names(field: str) -> tuple[str, ...]:
        return tuple(name.replace("\0", "") for name in request.GET.getlist(field) if name)

    single = (request.GET.get(field, "") for field in ("metric", "dimension", "function"))
    return Choice(names("group"), names("model"), *single)


def other_studies(request: HttpRequest, study: Study) -> list[Study]:
    wanted = set(request.GET.getlist("with")) - {str(study.pk)}
    readable = Study.objects.for_user(request.user).order_by("pk") if wanted else ()
    others = [other for other in readable if str(other.pk) in wanted]
    if len(others) < len(wanted):
        raise Http404
    return others


def _again(request: HttpRequest, options: ReportOptions, after: str) -> str:
    """This page, once there are newer results than those of the revision `after`."""
    return request.path + Addresses(options.query(), "", "").report(choice_in(request), after=after)


def _waiting(request: HttpRequest, options: ReportOptions, after: str) -> HttpResponse:
    job = reports.analyse_in_background.find(options.job_key)
    then, doing = _again(request, options, after), "Analysing the answers"
    return waiting_page(request, options.study, job, title="Results", doing=doing, then=then)


def _results_page(request: HttpRequest, study: Study, **context: Any) -> HttpResponse:
    return study_page(request, study, "results/report.html", title="Results", **context)


def _page(
    request: HttpRequest, options: ReportOptions, kept: KeptResults, outdated: bool
) -> HttpResponse | None:
    if (page := reports.page_of(options, kept, choice_in(request))) is None:
        return None
    addresses = reports.addresses_of(options, kept)
    sources = [] if options.others else source_studies(request.user, options.study)
    return _results_page(
        request,
        options.study,
        page=page,
        unanswered=not options.others and not answered_trials(options.study).exists(),
        files=[(label, addresses.file(Choice(), name)) for label, name in _FILES.items()],
        table=options.query(**({"all": "on"} if options.include_excluded else {})),
        outdated=kept.made_at if outdated else None,
        again=_again(request, options, addresses.revision),
        others=[other.title for other in options.others],
        sources=[source.title for source in sources],
        with_sources=f"?{replace(options, others=sources).query()}",
    )


def _download(
    request: HttpRequest, options: ReportOptions, kept: KeptResults, name: str
) -> HttpResponse | None:
    content = reports.report_file(request.user, options, kept, name, choice_in(request))
    if content is None:
        return None
    path = PurePosixPath(name)
    headers = attachment(f"{options.study.slug}-{path.name}")
    return HttpResponse(content, MEDIA_TYPES[path.suffix], headers=headers)


class OutsideForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_LENGTH, help_text="Such as “Arena Elo” or “Size”.")

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        cohorts = study.cohorts.filter(kind=Kind.MODEL)
        self.models = {f"model-{cohort.pk}": cohort.name for cohort in cohorts}
        for field, name in self.models.items():
            self.fields[field] = forms.FloatField(label=name, required=False)

    @property
    def figures(self) -> dict[str, float]:
        given = {name: self.cleaned_data.get(field) for field, name in self.models.items()}
        return {name: value for name, value in given.items() if value is not None}


class FamilyForm(forms.Form):
    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        cohorts = study.cohorts.filter(kind=Kind.MODEL)
        self.models = {f"family-{cohort.pk}": cohort.name for cohort in cohorts}
        stored = OutsideColumn.objects.filter(study=study, name=MODEL_FAMILY).first()
        for field, name in self.models.items():
            self.fields[field] = forms.CharField(
                label=name, required=False, max_length=MAX_NAME_LENGTH
            )
            self.initial[field] = stored.values.get(name) if stored else ""

    @property
    def families(self) -> dict[str, str]:
        given = {name: self.cleaned_data[field] for field, name in self.models.items()}
        return {name: family for name, family in given.items() if family}


@study_tool("report-options", under="Results")
def report_options(request: HttpRequest, study: Study) -> HttpResponse:
    columns = OutsideColumn.objects.filter(study=study)
    if "remove" in request.POST:
        for column in columns:
            if str(column.pk) == request.POST["remove"]:
                reports.remove_outside_column(request.user, column)
                messages.success(request, f"“{column}” is removed.")
        return redirect(request.path)
    of_families = "families" in request.POST
    family_form = FamilyForm(study, request.POST if of_families else None)
    if family_form.is_valid():
        with refusals_on(family_form):
            reports.set_outside_column(request.user, study, MODEL_FAMILY, family_form.families)
            messages.success(request, "The models' families are saved.")
            return redirect(request.path)
    posted = request.method == "POST" and not of_families
    form = OutsideForm(study, request.POST if posted else None)
    if form.is_valid():
        name = form.cleaned_data["name"]
        with refusals_on(form):
            reports.set_outside_column(request.user, study, name, form.figures)
            messages.success(
                request, f"The report now correlates “{name}” with the models' scores."
            )
            return redirect(request.path)
    context = {
        "others": Study.objects.for_user(request.user).exclude(pk=study.pk),
        "columns": [(c, list(c.values.items())) for c in columns.exclude(name=MODEL_FAMILY)],
        "family_form": family_form,
        "form": form,
        "enough": len(form.models) >= MIN_MODELS,
    }
    return study_page(
        request, study, "results/options.html", title="Compare and correlate", **context
    )
