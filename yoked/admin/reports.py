"""A study's report, and its result files."""

from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string

from analysis.database.revision import revision_id
from analysis.models import KeptResults
from analysis.report import MEDIA_TYPES, SITE_MARK
from studies import audit
from studies.models import Study
from yoked import site_reports
from yoked.admin.base import study_page, study_tool
from yoked.downloads import attachment
from yoked.site_reports import AnalysisFailed, ReportOptions

if TYPE_CHECKING:
    from analysis.report.page import Report

EVERYTHING = "results.zip"
_PER_RESPONDENT = (EVERYTHING, "respondents.csv", "monitoring.csv")


@study_tool("report")
def report(request: HttpRequest, study: Study) -> HttpResponse:
    options, name = _options(request, study), request.GET.get("file", "")
    last = site_reports.last_results(options)
    last_id = revision_id(last.revision) if last else ""
    if last and name and request.GET.get("revision") == last_id:
        return _download(request, options, last, name) or _waiting(request, options, last_id)
    try:
        current = site_reports.current_results(options)
    except AnalysisFailed as failure:
        return _waiting(request, options, last_id, str(failure))
    response = None
    if current and name:
        response = _download(request, options, current, name)
    elif current:
        response = _page(options, current, outdated=False)
    elif last and not name and request.GET.get("after") != last_id:
        # Also for whoever waited for these results: in a busy study, none is ever the newest.
        response = _page(options, last, outdated=True)
    return response or _waiting(request, options, last_id)


def _options(request: HttpRequest, study: Study) -> ReportOptions:
    wanted = set(request.GET.getlist("with")) - {str(study.pk)}
    readable = Study.objects.for_user(request.user).order_by("pk") if wanted else ()
    others = [other for other in readable if str(other.pk) in wanted]
    if len(others) < len(wanted):
        raise Http404
    return ReportOptions(study, others, "excluded" in request.GET)


def _waiting(
    request: HttpRequest, options: ReportOptions, after: str, failed: str = ""
) -> HttpResponse:
    again = f"{request.path}?{options.query(after=after)}"
    job = site_reports.analyse_in_background.find(options.job_key)
    context = {"title": "Report", "failed": failed, "again": again, "job": job}
    response = study_page(request, options.study, "report_waiting.html", **context)
    if not failed:
        response.status_code, response["Refresh"] = 202, f"3; url={again}"
    return response


def _page(options: ReportOptions, kept: KeptResults, outdated: bool) -> HttpResponse | None:
    if (page := site_reports.page_of(options, kept)) is None:
        return None
    files = ("report.html", "scores.csv", "comparisons.csv", EVERYTHING)
    context = {
        "study": options.study,
        "files": [(name, site_reports.link(options, kept, name)) for name in files],
        "outdated": kept.made_at if outdated else None,
        "wait": options.query(after=revision_id(kept.revision)),
    }
    links = render_to_string("admin/yoked/report_links.html", context)
    return HttpResponse(page.replace(SITE_MARK, links, 1))


def _download(
    request: HttpRequest, options: ReportOptions, kept: KeptResults, name: str
) -> HttpResponse | None:
    def file_of(report: "Report") -> bytes:
        content = site_reports.zipped(report.files) if name == EVERYTHING else report.file(name)
        if content is None:
            raise Http404
        return content

    if (content := site_reports.rendered(kept, file_of)) is None:
        return None
    if name in _PER_RESPONDENT:
        for source in (options.study, *options.others):
            audit.record(source, request.user, audit.Action.EXPORT, f"The report's {name}")
    path = PurePosixPath(name)
    headers = attachment(f"{options.study.slug}-{path.name}")
    return HttpResponse(content, MEDIA_TYPES[path.suffix], headers=headers)
