"""A study's report, and its result files."""

from pathlib import PurePosixPath
from zipfile import ZipFile

from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string

from analysis.database import kept_results
from analysis.models import StoredReport
from analysis.report.site import MEDIA_TYPES, SITE_MARK
from studies import audit
from studies.models import Study
from yoked.admin.base import study_page, study_tool
from yoked.downloads import attachment
from yoked.site_reports import PAGE, Choices, make

EVERYTHING = "results.zip"
_PER_RESPONDENT = (EVERYTHING, "respondents.csv", "monitoring.csv")


@study_tool("report")
def report(request: HttpRequest, study: Study) -> HttpResponse:
    choices = _choices(request, study)
    entry = kept_results.entry_for(study, choices.others, choices.query())
    name = request.GET.get("file", "")
    if entry.failed:
        kept_results.update(entry, failed=False)
        return _waiting(request, choices, failed=True)
    # A page's links fetch the files that belong to it, even if answers have come in since.
    fits = bool(entry.state) and request.GET.get("state") == entry.state
    fits = fits or (not entry.wanted and entry.state == choices.state)
    if not fits and choices.large:
        kept_results.update(entry, wanted=True)
    elif not fits:
        make(entry, choices)
        entry, fits = kept_results.entry_for(study, choices.others, choices.query()), True
    waits = not fits and (name or "wait" in request.GET)
    if waits or not (archive := kept_results.opened(entry)):
        return _waiting(request, choices, failed=False)
    if name:
        return _download(request, choices, archive, name)
    return _page(choices, entry, archive, outdated=not fits)


def _choices(request: HttpRequest, study: Study) -> Choices:
    wanted = set(request.GET.getlist("with")) - {str(study.pk)}
    readable = Study.objects.for_user(request.user).order_by("pk") if wanted else ()
    others = [other for other in readable if str(other.pk) in wanted]
    if len(others) < len(wanted):
        raise Http404
    return Choices(study, others, "excluded" in request.GET)


def _waiting(request: HttpRequest, choices: Choices, *, failed: bool) -> HttpResponse:
    again = f"{request.path}?{choices.query(wait='on')}"
    context = {"title": "Report", "failed": failed, "again": again}
    response = study_page(request, choices.study, "report_waiting.html", **context)
    if not failed:
        response.status_code, response["Refresh"] = 202, f"3; url={again}"
    return response


def _page(choices: Choices, entry: StoredReport, archive: ZipFile, outdated: bool) -> HttpResponse:
    files = ("report.html", "scores.csv", "comparisons.csv", EVERYTHING)
    context = {
        "study": choices.study,
        "files": [(name, choices.query(state=entry.state, file=name)) for name in files],
        "outdated": entry.made_at if outdated else None,
        "wait": choices.query(wait="on"),
    }
    links = render_to_string("admin/yoked/report_links.html", context)
    return HttpResponse(archive.read(PAGE).decode().replace(SITE_MARK, links, 1))


def _download(request: HttpRequest, choices: Choices, archive: ZipFile, name: str) -> HttpResponse:
    names = [each for each in archive.namelist() if each != PAGE]
    if name not in (*names, EVERYTHING):
        raise Http404
    if name in _PER_RESPONDENT:
        for source in choices.sources:
            audit.record(source, request.user, audit.Action.EXPORT, f"The report's {name}")
    whole = name == EVERYTHING
    content = (
        kept_results.zipped({n: archive.read(n) for n in names}) if whole else archive.read(name)
    )
    path = PurePosixPath(name)
    headers = attachment(f"{choices.study.slug}-{path.name}")
    return HttpResponse(content, MEDIA_TYPES[path.suffix], headers=headers)
