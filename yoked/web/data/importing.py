"""Import results into a study in the admin: upload, check the preview, then store or undo."""

import re
import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.files import File
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from participants.pages.timing import whole_number
from studies import team
from studies.imports.formats import FORMATS
from studies.imports.results import ImportOptions
from studies.imports.revising import regrade_imported, undo_import
from studies.imports.store import import_results, read_for_site
from studies.models import Study
from studies.trial_table.rows import Origin
from studies.trial_table.table import TrialRow
from tablefiles.errors import InputError
from tablefiles.limits import MAX_NAME_LENGTH
from tablefiles.mapping import parse_mapping
from yoked.web.base import change_url, for_page, study_page, study_tool
from yoked.web.uploads import ReadingForm, find_upload, keep_upload

PREVIEW_ROWS = 10


class ResultsForm(ReadingForm):
    ticket = forms.CharField(widget=forms.HiddenInput)
    cohort = forms.CharField(
        label="Name of the cohort or model",
        required=False,
        max_length=MAX_NAME_LENGTH,
        help_text="In place of the name shown above.",
    )
    confidence_scale = forms.FloatField(
        label="Confidence is out of",
        required=False,
        help_text="For jsPsych and Qualtrics: 100 if people gave a percentage.",
    )
    columns = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3, "cols": 30}),
        help_text="One on each line: answer=response takes the answer from the column “response”, "
        "and kind==human gives every row that value.",
    )
    format = forms.ChoiceField(
        required=False,
        choices=[("", "Detect"), *((name, each.title) for name, each in FORMATS.items())],
    )
    match = forms.ChoiceField(
        label="Match items by",
        required=False,
        choices=[("", "text and id"), ("text", "text alone"), ("id", "id alone")],
    )

    field_order = ["cohort", "confidence_scale", "numeric_answers", "columns", "format", "match"]

    @staticmethod
    def option_words(name: str, value: str) -> str:
        if name == "regrade_imported":
            return "press “Regrade imported answers” on the import page"
        if name != "map":
            return ""
        if value == "cohort==NAME":
            return "“Name of the cohort or model”"
        return f"the line “{value}” under Columns" if value else "“Columns”"

    def options(self) -> ImportOptions:
        given = self.cleaned_data
        lines = [re.sub(r"\s*=\s*", "=", line, count=1) for line in given["columns"].splitlines()]
        mapping = parse_mapping(filter(None, map(str.strip, lines)))
        if given["cohort"]:
            mapping["cohort"] = f"={given['cohort']}"
        return ImportOptions(
            given["format"],
            mapping,
            self.reading(),
            given["match"],
            given["confidence_scale"],
        )


@dataclass(frozen=True)
class CohortTally:
    name: str
    kind: str
    respondents: int
    items: int
    trials: int
    graded: int
    correct: float | None


@study_tool("import-results", "Import results", changes=True)
def import_page(request: HttpRequest, study: Study) -> HttpResponse:
    try:
        if "ticket" in request.POST:
            return _preview(request, study, request.POST)
        if uploads := request.FILES.getlist("files"):
            posted = QueryDict(mutable=True)
            posted["ticket"] = _keep(uploads, request.user.pk)
            return _preview(request, study, posted)
        if "undo" in request.POST:
            number = whole_number(request.POST["undo"]) or 0
            messages.success(request, undo_import(study, number, request.user))
            return redirect(request.path)
        if "regrade" in request.POST:
            summary = regrade_imported(study).summary()
            team.record(study, request.user, team.Action.REGRADE, summary)
            messages.success(request, summary)
            return redirect(request.path)
    except InputError as error:
        messages.error(request, str(error))
        return redirect(request.path)
    regradable = (
        study.cohorts.filter(imported=True).exists()
        and study.blocks.exclude(protocol=None).exists()
    )
    context = {"regradable": regradable, "most_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES}
    return study_page(request, study, "results_upload.html", title="Import results", **context)


def _keep(uploads: Sequence["UploadedFile[bytes]"], user_id: object) -> str:
    """Several files are kept as one zipped folder."""
    if len(uploads) == 1:
        return keep_upload(uploads[0].chunks(), str(uploads[0].name), user_id)
    if len({upload.name for upload in uploads}) < len(uploads):
        raise InputError("Some of the files have the same name. Upload their folders as one zip.")
    with tempfile.TemporaryFile() as packed:
        with zipfile.ZipFile(packed, "w") as archive:
            for upload in uploads:
                with archive.open(str(upload.name), "w") as member:
                    shutil.copyfileobj(upload, member)
        return keep_upload(File(packed).chunks(), f"a set of {len(uploads):,} files", user_id)


def _preview(request: HttpRequest, study: Study, posted: QueryDict) -> HttpResponse:
    path, filename = find_upload(posted.get("ticket", ""), request.user.pk)
    if "discard" in posted:
        path.unlink(missing_ok=True)
        messages.info(request, "The upload is deleted. Nothing was imported.")
        return redirect(request.path)
    form = ResultsForm(posted)
    context: dict[str, Any] = {"title": f"Import {filename}", "form": form}
    if form.is_valid():
        # Only what the preview showed is stored: after a change of options, it is shown again.
        context["shown"] = repr(sorted(form.cleaned_data.items()))
        store = "store" in posted and posted.get("shown") == context["shown"]
        try:
            options = form.options()
            results = read_for_site(path, options, filename)
            plan = import_results(study.slug, results, options, request.user, dry_run=not store)
        except InputError as error:
            context["error"] = for_page(error, ResultsForm)
        else:
            if store:
                path.unlink(missing_ok=True)
                messages.success(request, plan.summary())
                return redirect(change_url(study))
            rows = plan.rows()
            context |= {
                "plan": plan,
                "changed": "store" in posted,
                "notes": [for_page(note, ResultsForm) for note in plan.notes],
                "cohorts": _tallies(rows),
                "examples": rows[:PREVIEW_ROWS],
            }
    return study_page(request, study, "results_preview.html", **context)


def _tallies(rows: Sequence[TrialRow]) -> list[CohortTally]:
    cohorts = defaultdict(list)
    for row in rows:
        cohorts[row.cohort].append(row)
    tallies = []
    for name, own in cohorts.items():
        grades = [row.correct for row in own if row.correct is not None]
        tallies.append(
            CohortTally(
                name=name,
                kind=own[0].kind + (" (simulated)" if own[0].origin is Origin.SIMULATED else ""),
                respondents=len({row.respondent for row in own}),
                items=len({row.item for row in own}),
                trials=len(own),
                graded=len(grades),
                correct=100 * fmean(grades) if grades else None,
            )
        )
    return tallies
