"""The site's reports: made once for each state of the data, in the background if they are large."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from urllib.parse import parse_qs, urlencode
from zipfile import ZipFile

from django.db import DatabaseError
from django.db.models import Count, Max, Model, Q, QuerySet

from analysis.database import kept_results
from analysis.models import AnalysisPlan, OutsideColumn, StoredReport
from items.errors import InputError
from items.models import Bank
from model_runs.judging.models import Appointment, ManualVerdict
from participants.models import CohortRules, StudyRules
from studies.jobs.kinds import periodic
from studies.models import Grade, Reply, Respondent, Study, Trial

PAGE = "site.html"
"""The report with links to its files, where report.html holds them."""

MAX_TRIALS_AT_ONCE = 10_000
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choices:
    """What a reader may ask of a study's report."""

    study: Study
    others: Sequence[Study] = ()
    include_excluded: bool = False

    @property
    def sources(self) -> list[Study]:
        return [self.study, *self.others]

    def query(self, **more: str) -> str:
        chosen = {"with": [s.pk for s in self.others], "excluded": ["on"] * self.include_excluded}
        return urlencode({**chosen, **more}, doseq=True)

    @property
    def large(self) -> bool:
        trials = Trial.objects.filter(block__study__in=self.sources)
        return trials[MAX_TRIALS_AT_ONCE:].exists()

    @property
    def state(self) -> str:
        """Changes with anything that the report rests on."""
        marks = [version("yoked"), *map(_marks, self.sources)]
        return hashlib.sha256(repr(marks).encode()).hexdigest()


def _marks(study: Study) -> list[object]:
    def tally(rows: QuerySet[Model], **conditions: bool) -> object:
        # Rows here are added or retired, never edited, so these figures move with any change.
        return rows.aggregate(Max("pk"), n=Count("pk", filter=Q(**conditions) or None))

    listed: list[QuerySet[Model]] = [
        Study.objects.filter(pk=study.pk),
        study.blocks.all(),
        study.cohorts.all(),
        study.runs.all(),
        Respondent.objects.filter(cohort__study=study, preview=False),
        Bank.objects.filter(sets__blocks__study=study),
        CohortRules.objects.filter(cohort__study=study),
        StudyRules.objects.filter(study=study),
        AnalysisPlan.objects.filter(study=study),
        OutsideColumn.objects.filter(study=study),
        Appointment.objects.filter(study=study),
    ]
    return [
        *(list(rows.order_by("pk").values_list()) for rows in listed),
        tally(Reply.objects.filter(trial__block__study=study)),
        tally(Grade.objects.filter(trial__block__study=study), current=True),
        tally(study.keys.all()),
        tally(ManualVerdict.objects.filter(study=study), current=True),
    ]


def make(entry: StoredReport, choices: Choices) -> None:
    from yoked.reporting import result_files  # pandas is slow to import

    # Before the rows are read: an answer that arrives meanwhile leaves the report out of date.
    state = choices.state
    files, report = result_files(choices.study, choices.others, choices.include_excluded)
    page = report.html(lambda name: f"?{choices.query(state=state, file=name)}")
    kept_results.store(entry, state, {**files, PAGE: page.encode()})


def current_files(choices: Choices, *, stale: bool) -> ZipFile | None:
    """None while a large report is being made. With `stale`, the last one will do meanwhile."""
    entry = kept_results.entry_for(choices.study, choices.others, choices.query())
    if entry.failed:
        kept_results.update(entry, failed=False)
        raise InputError("The analysis failed; the server's log says why. Asking again retries it.")
    if not entry.wanted and entry.state == choices.state:
        return kept_results.opened(entry)
    if choices.large:
        kept_results.update(entry, wanted=True)
        return kept_results.opened(entry) if stale else None
    make(entry, choices)
    return kept_results.opened(
        kept_results.entry_for(choices.study, choices.others, choices.query())
    )


@periodic(seconds=3)
def make_wanted_reports() -> None:
    while entry := kept_results.claim_next():
        asked = parse_qs(entry.choices)
        others = list(Study.objects.filter(pk__in=asked.get("with", [])).order_by("pk"))
        try:
            make(entry, Choices(entry.study, others, "excluded" in asked))
        except DatabaseError:
            raise  # the lease runs out, and it is tried again
        except Exception:
            logger.exception("The report of study %s failed", entry.study_id)
            kept_results.update(entry, wanted=False, claimed_at=None, failed=True)
