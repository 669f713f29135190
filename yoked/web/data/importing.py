"""Import results into a study in the admin: upload, check the preview, then store or undo."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from participants.pages.timing import whole_number
from studies.models import Study
from studies.rights import Right
from tablefiles.errors import InputError, options_in
from tablefiles.readings import readings_of
from tablefiles.table import read_file
from yoked.web.base import CSV, for_page, refusals_shown, study_page, study_tool
from yoked.web.tasks import follow
from yoked.workflows import result_imports
from yoked.workflows.background.tasks import find_task
from yoked.workflows.downloads import attachment
from yoked.workflows.options import ResultImportForm
from yoked.workflows.result_imports import Preview
from yoked.workflows.uploads import find_upload, keep_files


class ResultsForm(ResultImportForm):
    ticket = forms.CharField(widget=forms.HiddenInput)

    @staticmethod
    def option_words(name: str, value: str) -> str:
        if name == "regrade_imported":
            return "press “Regrade imported answers” on the import page"
        if name != "map":
            return ""
        if value == "cohort==NAME":
            return "“Name of the cohort or model”"
        return f"the line “{value}” under Columns" if value else "“Columns”"


MOST_COLUMNS = 200
_QUESTIONS: dict[str, tuple[str, dict[str, str]]] = {
    "respondent": ("What says who answered?", {}),
    "kind": (
        "Are these people's answers or models'?",
        {"human": "All are people's", "model": "All are models'"},
    ),
    "cohort": (
        "What names the group, or the model?",
        {"participants": "Nothing: all are in one group, “participants”"},
    ),
    "item": ("What says which item was answered?", {}),
}
_PERCENT = ("confidence_scale", "100")
_USUAL = {"cohort", "confidence_scale", "confidence_question", "confidence_labels"}
_USUAL |= {"numeric_answers", "map", "factor", "outcome", "rating_scale"}


@study_tool(result_imports.PAGE, "Import results", under="Answers", needs=Right.CHANGE)
def import_page(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST" or request.GET.keys() & {"task", "unmatched"}:
        with refusals_shown(request):
            return _act(request, study) if request.method == "POST" else _show(request, study)
        return redirect(request.path)
    regradable = (
        study.cohorts.filter(imported=True).exists()
        and study.blocks.exclude(protocol=None).exists()
    )
    return study_page(
        request,
        study,
        "results_import/upload.html",
        title="Import results",
        regradable=regradable,
        imports=study.imports.order_by("-pk"),
        most_files=settings.DATA_UPLOAD_MAX_NUMBER_FILES,
    )


def _show(request: HttpRequest, study: Study) -> HttpResponse:
    """A preview, or the rows of its upload that match no item."""
    user = request.user
    if "unmatched" in request.GET:
        listed = result_imports.unmatched_file(find_upload(request.GET["unmatched"], user.pk)[0])
        return HttpResponse(
            read_file(listed), CSV, headers=attachment(f"{study.slug}-unmatched.csv")
        )
    task = find_task(user, study, whole_number(request.GET["task"]) or 0)
    if not (task and task.outcome and task.outcome.to_review):
        return redirect(request.path)
    try:
        preview = result_imports.preview_of(user, task)
        return _preview_page(request, study, preview.given, preview)
    except InputError:  # the upload has expired
        task.forget()
        raise


def _act(request: HttpRequest, study: Study) -> HttpResponse:
    user, posted = request.user, request.POST
    if "undo" in posted:
        task = result_imports.start_undo(user, study, whole_number(posted["undo"]) or 0)
    elif "regrade" in posted:
        task = result_imports.start_regrading(user, study)
    elif "discard" in posted:
        result_imports.forget_previews(user, study, posted.get("ticket", ""))
        result_imports.discard_upload(find_upload(posted.get("ticket", ""), user.pk)[0])
        messages.info(request, "The upload is deleted. Nothing was imported.")
        return redirect(request.path)
    else:
        uploads = request.FILES.getlist("files")
        given = {"ticket": keep_files(uploads, user.pk)} if uploads else posted.dict()
        given.pop("csrfmiddlewaretoken", None)
        if given.pop("percent", None) is not None:
            given.update([_PERCENT])
        if given.pop("column", None) is not None:
            lines = [given.get("map", ""), *posted.getlist("column")]
            given["map"] = "\n".join(filter(None, lines))
        if not (form := ResultsForm(given)).is_valid():
            return _preview_page(request, study, given)
        # Only what the preview showed is stored: after a change of options, it is shown again.
        store = "store" in posted and posted.get("shown") == _shown(form)
        task = result_imports.start_import(user, study, given, dry_run=not store)
    return follow(request, study, task)


def _preview_page(
    request: HttpRequest, study: Study, given: dict[str, Any], preview: Preview | None = None
) -> HttpResponse:
    path, filename = find_upload(given.get("ticket", ""), request.user.pk)
    form = ResultsForm(given)
    fields = form.visible_fields()
    sections = {
        "Options": [field for field in fields if field.name in _USUAL],
        "If the file is misread": [field for field in fields if field.name not in _USUAL],
    }
    menus = _menus(preview) if preview else []
    scales = _scales(preview, form) if preview else {}
    stuck = preview is None or bool(preview.error)
    unfolded = [] if menus or scales else list(sections) if stuck else ["Options"]
    context: dict[str, Any] = {"title": f"Import {filename}", "form": form}
    context["readings"] = readings_of(path)
    context["sections"] = [
        (
            heading,
            own,
            heading in unfolded or any(field.value() for field in own),
        )
        for heading, own in sections.items()
    ]
    if preview:
        context |= {
            "preview": preview,
            "menus": menus,
            "scales": scales,
            "shown": _shown(form),
            "changed": "store" in given,
            "error": for_page(preview.error, ResultsForm),
            "notes": [for_page(note, ResultsForm) for note in preview.notes],
        }
    return study_page(request, study, "results_import/preview.html", **context)


def _menus(preview: Preview) -> list[tuple[str, dict[str, str]]]:
    """A question for each field that has no column. Each answer stands for a line of Columns."""
    columns = [name for name in preview.columns[:MOST_COLUMNS] if name.isprintable()]
    menus = []
    for name in preview.missing:
        question, constants = _QUESTIONS[name]
        answers = {f"{name}=={value}": words for value, words in constants.items()}
        menus.append((question, answers | {f"{name}={c}": f"The column “{c}”" for c in columns}))
    return menus


def _scales(preview: Preview, form: ResultsForm) -> dict[str, Any]:
    """The ways to read confidence that the preview's messages advise, to offer as buttons."""
    advised = options_in(" ".join([preview.error, *preview.notes]))
    lines = [value for name, value in advised if name == "map"]
    ratings = [line for line in lines if line.partition("=")[0].endswith("confidence_rating")]
    if _PERCENT not in advised or form["confidence_scale"].value():
        return {}
    return {"percent": True, "ratings": "\n".join(dict.fromkeys(ratings))}


def _shown(form: ResultsForm) -> str:
    return repr(sorted(form.checked().items()))
