"""The site's results: made once for each revision of a study, by a job if the study is large."""

import hashlib
import io
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlencode

from django.utils import timezone

from analysis.database.kept_results import find_kept, make_room, unchanged
from analysis.database.revision import is_current, program_digest, recording, revision_id
from analysis.models import KeptResults
from items.errors import InputError
from studies.jobs.kinds import job
from studies.jobs.models import Job
from studies.jobs.work import Work
from studies.models import Study, Trial

if TYPE_CHECKING:
    from analysis.report.page import Report

MAX_TRIALS_AT_ONCE = 10_000
T = TypeVar("T")


class AnalysisFailed(InputError):
    """The job stopped. Asking again retries it."""


@dataclass(frozen=True)
class ReportOptions:
    """What a reader may ask of a study's report."""

    study: Study
    others: Sequence[Study] = ()
    include_excluded: bool = False

    @property
    def source_ids(self) -> list[int]:
        return [source.pk for source in (self.study, *self.others)]

    def query(self, **more: str) -> str:
        chosen = {"with": [other.pk for other in self.others]}
        excluded = {"excluded": "on"} if self.include_excluded else {}
        return urlencode({**chosen, **excluded, **more}, doseq=True)

    @property
    def large(self) -> bool:
        trials = Trial.objects.filter(block__study__in=self.source_ids)
        return trials[MAX_TRIALS_AT_ONCE:].exists()

    @property
    def job_key(self) -> str:
        return f"{self.study.pk}-{hashlib.sha256(self.query().encode()).hexdigest()[:16]}"


def last_results(options: ReportOptions) -> KeptResults | None:
    """However old they are, if this version of Yoked made them."""
    kept = find_kept(options.study, options.query())
    return kept if kept and kept.revision.get("program") == program_digest() else None


def _if_current(options: ReportOptions) -> KeptResults | None:
    kept = last_results(options)
    return kept if kept and is_current(kept.revision, options.source_ids) else None


def current_results(options: ReportOptions) -> KeptResults | None:
    """None while a job is making them. A small study is analysed here and now."""
    if kept := _if_current(options):
        return kept
    under_way = analyse_in_background.find(options.job_key)
    if under_way and under_way.active:
        return None
    if under_way and under_way.state == Job.State.STOPPED:
        problem = under_way.problem
        under_way.cancel()
        raise AnalysisFailed(f"The analysis failed. {problem} Asking again retries it.")
    if not options.large:
        return _analyse(options)
    analyse_in_background.enqueue(
        options.job_key,
        study=options.study,
        others=[other.pk for other in options.others],
        include_excluded=options.include_excluded,
    )
    return None


@job("report")
def analyse_in_background(work: Work) -> None:
    assert work.job.study is not None
    others = list(Study.objects.filter(pk__in=work.arguments["others"]).order_by("pk"))
    options = ReportOptions(work.job.study, others, work.arguments["include_excluded"])
    page_of(options, _if_current(options) or _analyse(options))


def _analyse(options: ReportOptions) -> KeptResults:
    from yoked.reporting import analysed, read_studies  # pandas is slow to import

    while True:  # again if someone was erased meanwhile
        kept = make_room(options.study, options.others, options.query())
        with recording(options.source_ids) as revision:
            study, *others = (Study.objects.get(pk=pk) for pk in options.source_ids)
            sources, facts = read_studies(study, others, options.include_excluded)
        tables = analysed(sources.rows, sources.inputs).packed()
        kept.revision, kept.made_at = revision, timezone.now()
        if KeptResults.objects.filter(pk=kept.pk).update(
            revision=revision, made_at=kept.made_at, tables=tables, facts=asdict(facts), page=""
        ):
            return kept


def rendered(kept: KeptResults, render: Callable[["Report"], T]) -> T | None:
    """Something made from kept results. None if they were dropped before it was ready."""
    from yoked.reporting import unpacked_report  # pandas is slow to import

    if not (contents := unchanged(kept).values_list("tables", "facts").first()):
        return None
    tables, facts = contents
    made = render(unpacked_report(bytes(tables), facts))
    return made if KeptResults.objects.filter(pk=kept.pk).exists() else None


def page_of(options: ReportOptions, kept: KeptResults) -> str | None:
    """The report with links to its files. It is kept beside the tables once it is rendered."""
    if page := unchanged(kept).values_list("page", flat=True).first():
        return page
    page = rendered(kept, lambda report: report.html(lambda name: link(options, kept, name)))
    if page:
        unchanged(kept).update(page=page)
    return page


def link(options: ReportOptions, kept: KeptResults, name: str) -> str:
    """To a file of these very results, even if answers have come in since."""
    return f"?{options.query(revision=revision_id(kept.revision), file=name)}"


def zipped(files: Mapping[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()
