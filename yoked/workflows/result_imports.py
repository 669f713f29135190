"""Import results into a study and undo an import: at once, or as a task of the workspace."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from django.contrib.auth.models import User
from pydantic import TypeAdapter

from items.spec import Grader
from studies.imports import revising, staging, store
from studies.imports.plan import ImportPlan
from studies.jobs.work import Later, Work
from studies.keys import study_keys
from studies.models import Study, Trial
from studies.rights import Right
from studies.team import Actor, require
from studies.trial_table.copies import copies_in_table
from studies.trial_table.stored import answered_trials, trial_batches
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Origin
from tablefiles.errors import InputError
from tablefiles.mapping import ColumnsMissing
from yoked.workflows.background.tasks import Outcome, Task, task, tasks_of
from yoked.workflows.keys import regrade_study
from yoked.workflows.options import ResultImportForm
from yoked.workflows.uploads import find_upload, keep_upload

PAGE = "import-results"
MAX_BYTES_AT_ONCE = 200_000
MAX_TRIALS_AT_ONCE = 5_000
PREVIEW_ROWS = 10
_PREVIEWED = ["respondent", "item", "status", "answer", "rating", "correct", "confidence"]
_PREVIEWED += ["confidence_rating", "rt_ms"]


def import_results(
    user: Actor,
    slug: str,
    path: Path,
    options: ResultImportForm,
    *,
    filename: str = "",
    dry_run: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportPlan:
    """Store all of a file's or a folder's results, or none. With `dry_run`, only plan. On the
    command line, the study is created if need be."""
    if user is not None:
        require(user, Right.CHANGE, Study.objects.get(slug=slug))
    stated = options.import_options()
    results = store.read_for_site(slug, path, stated, filename)
    progress(0, total := len(results))
    plan = store.import_results(
        slug, results, stated, user, dry_run=dry_run, progress=lambda done: progress(done, total)
    )
    plan.notes += _copies(plan)
    return plan


def _copies(plan: ImportPlan) -> list[str]:
    """Which of the new cohorts hold the same data as another, of the file or of the study."""
    names = set(plan.new.coded("cohort")[0])
    study = Study.objects.filter(slug=plan.slug).first()
    if (
        not names
        or len(names.union(study.cohorts.values_list("name", flat=True) if study else ())) < 2
    ):
        return []
    parts = [plan.graded()]
    if study:
        earlier = answered_trials(study)
        earlier = earlier.exclude(added_by=plan.number) if plan.number else earlier
        parts += trial_batches(study, only=earlier) if earlier.exists() else ()
    copies = copies_in_table(TrialTable.joined(parts))
    return [str(copy) for copy in copies if names.intersection(copy.cohorts)]


def undo_import(user: Actor, study: Study, number: int) -> str:
    """Returns a summary."""
    require(user, Right.CHANGE, study)
    return revising.undo_import(study, number, user)


@dataclass
class Preview:
    """What was asked of an upload, and what importing it would do or why it was refused. It can
    name people, so it is kept like the upload and not with the job."""

    given: dict[str, Any]  # the upload's ticket, and the values of a ResultImportForm
    error: str = ""
    missing: list[str] = field(default_factory=list)  # the fields for which it has no column
    columns: list[str] = field(default_factory=list)  # those that it has, if any is missing
    new: int = 0
    known: int = 0
    unmatched: int = 0
    changes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cohorts: list[dict[str, Any]] = field(default_factory=list)
    examples: list[dict[str, Any]] = field(default_factory=list)

    def describe(self, plan: ImportPlan) -> None:
        self.new, self.known = len(plan.new), len(plan.known)
        self.unmatched = len(plan.unmatched)
        self.changes, self.notes = plan.changes, plan.notes
        rows = plan.rows()
        by_cohort = sorted(rows.groups("cohort").values(), key=lambda positions: positions[0])
        self.cohorts = [_tally(rows.take(own)) for own in by_cohort]
        self.examples = [
            {name: getattr(row, name) for name in _PREVIEWED} for row in rows[:PREVIEW_ROWS]
        ]


_PREVIEW = TypeAdapter(Preview)


def _tally(rows: TrialTable) -> dict[str, Any]:
    first, grades = rows[0], [each for each in rows.values("correct") if each is not None]
    return {
        "name": first.cohort,
        "kind": first.kind.value,
        "simulated": first.origin is Origin.SIMULATED,
        "respondents": len(rows.coded("respondent")[0]),
        "items": len(rows.coded("item")[0]),
        "trials": len(rows),
        "graded": len(grades),
        "correct": 100 * fmean(grades) if grades else None,
    }


def start_import(user: Any, study: Study, given: dict[str, Any], *, dry_run: bool) -> Task:
    """Preview or import the upload whose `ticket` is among the values of a ResultImportForm."""
    path, _ = find_upload(given["ticket"], user.pk)
    forget_previews(user, study, given["ticket"])
    slow = path.stat().st_size > MAX_BYTES_AT_ONCE or _has_maths(study)
    preview = keep_upload([_PREVIEW.dump_json(Preview(given))], "", user.pk)
    title = "Checking the upload" if dry_run else "Importing the results"
    quick = not slow and _is_small(study)
    return importing.start(user, study, title, quick=quick, preview=preview, dry_run=dry_run)


def unmatched_file(upload: Path) -> Path:
    """Where the last preview of an upload lists its unmatched rows. It expires as uploads do."""
    return upload.with_name(f"unmatched-{upload.name}")


def discard_upload(upload: Path) -> None:
    upload.unlink(missing_ok=True)
    unmatched_file(upload).unlink(missing_ok=True)


def start_undo(user: Any, study: Study, number: int) -> Task:
    require(user, Right.CHANGE, study)
    revising.find_import(study, number)
    title = f"Undoing import {number}"
    return undoing.start(user, study, title, quick=_is_small(study), number=number)


def start_regrading(user: Any, study: Study) -> Task:
    quick = _is_small(study) and not _has_maths(study)
    return regrading.start(user, study, "Regrading the imported answers", quick=quick)


def _has_maths(study: Study) -> bool:
    """Checking one answer in maths can take seconds."""
    return study_keys(study).filter(grader=Grader.MATH).exists()


def _is_small(study: Study) -> bool:
    large = Trial.objects.filter(block__study=study)[MAX_TRIALS_AT_ONCE:].exists()
    return not (large or staging.is_taken(study.slug))


def preview_of(user: Any, ended: Task) -> Preview:
    """It stays until the upload is checked again, imported or discarded."""
    return _PREVIEW.validate_json(find_upload(ended.given["preview"], user.pk)[0].read_bytes())


def forget_previews(user: Any, study: Study, ticket: str) -> None:
    """Of this upload, and of uploads that have expired."""
    for each in tasks_of(user, study):
        if each.job.kind == importing.jobs.name and each.outcome and each.outcome.to_review:
            with suppress(InputError):
                if preview_of(user, each).given["ticket"] != ticket:
                    continue
                find_upload(each.given["preview"], user.pk)[0].unlink(missing_ok=True)
            each.forget()


def _wait_for_other_imports(work: Work, study: Study) -> None:
    if staging.is_taken(study.slug, resuming=work.job.total > 0):
        raise Later(2, "Another import into this study, or its undoing, has to end first.")


# Each of these is whole or undone after a kill, and adds nothing when it is repeated.


@task("import regrading", needs=Right.CHANGE, page=PAGE)
def regrading(work: Work, user: User, study: Study) -> str:
    _wait_for_other_imports(work, study)
    return regrade_study(user, study, imported=True)


@task("import undoing", needs=Right.CHANGE, page=PAGE)
def undoing(work: Work, user: User, study: Study, number: int) -> str:
    _wait_for_other_imports(work, study)
    if record := study.imports.filter(pk=number).first():
        work.progress(0, record.trials.count())
        return undo_import(user, study, number)
    revising.drop_derived(study)  # a kill may have come just before this last step
    return f"Import {number} is undone."


@task("result import", needs=Right.CHANGE, page=PAGE, at_once=2)
def importing(work: Work, user: User, study: Study, preview: str, dry_run: bool) -> Outcome:
    """Import the upload, or else complete its preview."""
    if not dry_run:
        _wait_for_other_imports(work, study)
    kept, _ = find_upload(preview, user.pk)
    shown = _PREVIEW.validate_json(kept.read_bytes())
    path, filename = find_upload(shown.given["ticket"], user.pk)
    try:
        plan = import_results(
            user,
            study.slug,
            path,
            ResultImportForm(shown.given),
            filename=filename,
            dry_run=dry_run,
            progress=work.progress,
        )
    except InputError as error:
        shown.error = str(error)
        if isinstance(error, ColumnsMissing):
            shown.missing, shown.columns = error.fields, error.columns
    else:
        if not dry_run:
            discard_upload(path)
            kept.unlink(missing_ok=True)
            return Outcome(plan.summary())
        shown.describe(plan)
        if plan.unmatched:
            unmatched_file(path).write_bytes("".join(plan.unmatched_csv()).encode("utf-8-sig"))
    kept.write_bytes(_PREVIEW.dump_json(shown))
    state = "cannot be read as it is" if shown.error else "is checked"
    return Outcome(f"Your upload {state}. Nothing is imported yet.", to_review=True)
