"""A study's results with the facts of how they were collected, kept until its data changes."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from operator import attrgetter
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlencode

from django.conf import settings
from django.db import transaction
from django.http import Http404

from analysis.data.inputs import MODEL_FAMILY, AnalysisInputs, Outside
from analysis.database.kept_results import Interrupted, find_kept, keep, make_room, unchanged
from analysis.database.revision import is_current, program_digest, recording
from analysis.models import KeptResults, OutsideColumn
from analysis.report.choice import NO_CHOICE, Addresses, Choice
from analysis.report.document import Headline, StudyFacts
from studies.jobs.kinds import job
from studies.jobs.models import Job
from studies.jobs.work import Work
from studies.models import Study, Trial
from studies.rights import Right
from studies.team import Action, Actor, record, require
from studies.trial_table.items import table_items
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Kind
from tablefiles.errors import InputError, option
from tablefiles.limits import MAX_NAME_LENGTH
from tablefiles.writing import zipped
from yoked.workflows.downloads import require_readable, without_erased
from yoked.workflows.study_facts import study_facts

if TYPE_CHECKING:  # pandas, SciPy and Matplotlib are slow to import
    from analysis.database.sources import Sources
    from analysis.report.page import Report
    from analysis.results import Results
    from analysis.tables.by_metric import Share


TRIALS_FOR_ONE_PROCESS = 20_000
MAX_PROCESSES = 4
MAX_TRIALS_AT_ONCE = 10_000
MIN_MODELS = 3  # for a correlation
EVERYTHING = "results.zip"
_PER_RESPONDENT = (EVERYTHING, "respondents.csv", "monitoring.csv", "task-profiles.csv")
T = TypeVar("T")


def read_studies(
    study: Study,
    others: Sequence[Study] = (),
    include_excluded: bool = False,
    outside: Outside | None = None,
    trust_ids: bool = False,
    same_people: bool = False,
) -> tuple["Sources", StudyFacts]:
    """All that a report takes from the database."""
    from analysis.database.sources import read_sources

    items = {source: table_items(source) for source in (study, *others)}
    sources = read_sources(study, others, include_excluded, outside, trust_ids, same_people, items)
    return sources, study_facts(study, sources, items)


def analysed(
    rows: Sequence[TrialRow], inputs: AnalysisInputs, share: "Share | None" = None
) -> "Results":
    from analysis.results import analyse

    large = len(rows) > TRIALS_FOR_ONE_PROCESS
    return analyse(rows, inputs, min(os.cpu_count() or 1, MAX_PROCESSES) if large else 1, share)


class AnalysisFailed(InputError):
    """The job stopped. Asking again retries it."""


@dataclass(frozen=True)
class ReportOptions:
    """What a reader may ask of a study's report."""

    study: Study
    others: Sequence[Study] = ()
    include_excluded: bool = False
    trust_ids: bool = False  # equal ids are the same item, where there is no wording to compare
    same_people: bool = False  # equal names in two studies are the same person

    @property
    def source_ids(self) -> list[int]:
        return [source.pk for source in (self.study, *self.others)]

    def query(self, **more: str) -> str:
        chosen = {"with": [other.pk for other in self.others]}
        flags = {"excluded": self.include_excluded, "trust_ids": self.trust_ids}
        flags["same_people"] = self.same_people
        ticked = {name: "on" for name, on in flags.items() if on}
        return urlencode({**chosen, **ticked, **more}, doseq=True)

    @property
    def large(self) -> bool:
        trials = Trial.objects.filter(block__study__in=self.source_ids)
        return trials[MAX_TRIALS_AT_ONCE:].exists()

    @property
    def job_key(self) -> str:
        return f"{self.study.pk}-{hashlib.sha256(self.query().encode()).hexdigest()[:16]}"


def report_options(
    user: Actor,
    study: Study,
    others: Sequence[Study] = (),
    include_excluded: bool = False,
    trust_ids: bool = False,
    same_people: bool = False,
) -> ReportOptions:
    """The way to a report: the user has to be a reader of each study in it."""
    require_readable(user, [study, *others], trust_ids)
    if same_people and not others:
        raise InputError(
            f"{option('same_people')} needs a further study. Name one with {option('with')}."
        )
    ordered = sorted(others, key=attrgetter("pk"))
    return ReportOptions(study, ordered, include_excluded, trust_ids, same_people)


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
        trust_ids=options.trust_ids,
        same_people=options.same_people,
    )
    return None


def results_now(options: ReportOptions, work: Work | None = None) -> KeptResults:
    """However long they take to make."""
    return _if_current(options) or _analyse(options, work)


def _can_help(report: Job) -> bool:
    """Each process holds the whole study, and a web server's have participants to serve."""
    return report.claims.count() < (MAX_PROCESSES if settings.CELERY_BROKER_URL else 1)


@job("report", shared=True, can_start=_can_help)
def analyse_in_background(work: Work) -> None:
    assert work.job.study is not None
    others = list(Study.objects.filter(pk__in=work.arguments["others"]).order_by("pk"))
    flags = {name: on for name, on in work.arguments.items() if name != "others"}
    options = ReportOptions(work.job.study, others, **flags)
    with suppress(Interrupted):
        page_of(options, results_now(options, work))


def _analyse(options: ReportOptions, work: Work | None = None) -> KeptResults:
    from analysis.database.sharing import Overtaken, SharedAnalysis
    from analysis.report.page import Report

    while True:  # again if someone was erased meanwhile
        kept = make_room(options.study, options.others, options.query())
        with recording(options.source_ids) as revision:
            study, *others = (Study.objects.get(pk=pk) for pk in options.source_ids)
            sources, facts = read_studies(
                study,
                others,
                options.include_excluded,
                None,
                options.trust_ids,
                options.same_people,
            )
        share = SharedAnalysis(work, kept, sources.rows, sources.inputs).share if work else None
        try:
            results = analysed(sources.rows, sources.inputs, share)
            tables = results.packed()
        except Overtaken:
            if (newer := last_results(options)) and newer.made_at != kept.made_at:
                return newer
            continue
        headline = None if kept.options else Report(results, facts).headline()
        if keep(kept, revision, tables, asdict(facts), asdict(headline) if headline else {}):
            return kept


def rendered(
    kept: KeptResults, render: Callable[["Report"], T], choice: Choice = NO_CHOICE
) -> T | None:
    """Something made from kept results. None if they were dropped before it was ready."""
    from pydantic import TypeAdapter

    from analysis.report.page import Report
    from analysis.results import Results

    if not (contents := unchanged(kept).values_list("tables", "facts").first()):
        return None
    tables, facts = contents
    results = Results.unpacked(bytes(tables))
    made = render(Report(results, TypeAdapter(StudyFacts).validate_python(facts), choice))
    return made if KeptResults.objects.filter(pk=kept.pk).exists() else None


def addresses_of(options: ReportOptions, kept: KeptResults) -> Addresses:
    """Relative to the study's Results, so that a kept page holds wherever the site is served."""
    return Addresses(options.query(), kept.revision["id"], "../answers/")


def page_of(options: ReportOptions, kept: KeptResults, choice: Choice = NO_CHOICE) -> str | None:
    """The report for the site's frame. The whole one is kept beside the tables once rendered."""
    if not choice and (page := unchanged(kept).values_list("page", flat=True).first()):
        return page
    page = rendered(kept, lambda report: report.for_site(addresses_of(options, kept)), choice)
    if page and not choice:
        unchanged(kept).update(page=page)
    return page


@dataclass(frozen=True)
class DatedHeadline(Headline):
    made_at: datetime


def headlines(user: Actor, studies: Iterable[Study]) -> dict[int, DatedHeadline]:
    """By study, the first figure and sentence of its last analysis, if the user may read them.
    It is one query, which starts no analysis and does not look whether answers have come since."""
    kept = KeptResults.objects.filter(study__in=[study.pk for study in studies], options="")
    if user:
        kept = kept.filter(study__in=Study.objects.for_user(user))
    lines = kept.filter(revision__program=program_digest())
    return {
        study: DatedHeadline(**headline, made_at=made_at)
        for study, headline, made_at in lines.values_list("study", "headline", "made_at")
        if headline and made_at
    }


def report_file(
    user: Actor, options: ReportOptions, kept: KeptResults, name: str, choice: Choice = NO_CHOICE
) -> bytes | None:
    """One file of kept results, or EVERYTHING. None if they were dropped before it was ready."""

    def file_of(report: "Report") -> bytes:
        content = zipped(report.files, quickly=True) if name == EVERYTHING else report.file(name)
        if content is None:
            raise Http404
        return content

    content = rendered(kept, file_of, choice)
    if content is not None and name in _PER_RESPONDENT:
        for source in (options.study, *options.others):
            record(source, user, Action.EXPORT, f"The report's {name}")
    return content


def packed_results(user: Actor, options: ReportOptions, kept: KeptResults) -> bytes | None:
    """Kept results as they are stored, for a program to render. None if they were dropped."""
    if not (contents := unchanged(kept).values_list("tables", "facts").first()):
        return None
    for source in (options.study, *options.others):
        record(source, user, Action.EXPORT, "The result tables, for Python.")
    tables, facts = contents
    return zipped(
        {"tables.zip": bytes(tables), "facts.json": json.dumps(facts).encode()}, quickly=True
    )


def analyse_now(
    user: Actor, options: ReportOptions, outside: Outside | None
) -> tuple[dict[str, bytes], list[str]]:
    """Every file of the results, made afresh and not kept, and how studies' items were matched."""
    from analysis.report.page import Report

    def make_files() -> tuple[dict[str, bytes], list[str]]:
        read, facts = read_studies(
            options.study,
            options.others,
            options.include_excluded,
            outside,
            options.trust_ids,
            options.same_people,
        )
        return Report(analysed(read.rows, read.inputs), facts).files, read.notes + read.warnings

    made = without_erased(sources := [options.study, *options.others], make_files)
    for source in sources:
        record(source, user, Action.EXPORT, "The results of an analysis.")
    return made


def set_outside_column(
    user: Actor, study: Study, name: str, values: Mapping[str, float | str]
) -> None:
    """Have the report correlate the models' scores with figures from elsewhere. The column
    MODEL_FAMILY holds each model's family instead."""
    require(user, Right.CHANGE, study)
    name = MODEL_FAMILY if name.casefold() == MODEL_FAMILY else name
    models = set(study.cohorts.filter(kind=Kind.MODEL).values_list("name", flat=True))
    if unknown := [model for model in values if model not in models]:
        raise InputError(f"Study {study.slug} has no model called “{unknown[0]}”.")
    if name == MODEL_FAMILY:
        if not all(isinstance(x, str) and _is_name(x) for x in values.values()):
            raise InputError(f"“{name}” holds short names of families, not numbers.")
    elif not all(map(_is_figure, values.values())):
        raise InputError(f"Each value of “{name}” must be a number.")
    elif len(values) < MIN_MODELS:
        raise InputError(f"A correlation needs figures for {MIN_MODELS} models.")
    stored = {model: x if isinstance(x, str) else float(x) for model, x in values.items()}
    OutsideColumn.objects.update_or_create(study=study, name=name, defaults={"values": stored})


def _is_name(text: str) -> bool:
    return 0 < len(text) <= MAX_NAME_LENGTH and "\0" not in text


def _is_figure(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e100


@transaction.atomic
def replace_outside_columns(user: Actor, study: Study, columns: Outside) -> None:
    require(user, Right.CHANGE, study)
    OutsideColumn.objects.filter(study=study).delete()
    for name, values in columns.items():
        if not _is_name(name.strip()):
            raise InputError(f"A column's name has 1 to {MAX_NAME_LENGTH} characters.")
        set_outside_column(user, study, name.strip(), values)


def remove_outside_column(user: Actor, column: OutsideColumn) -> None:
    require(user, Right.CHANGE, column.study)
    column.delete()
