"""Monitoring profiles, dimension by dimension."""

from collections import Counter, defaultdict

from analysis.data.scopes import DIMENSION
from analysis.report import cells
from analysis.report.document import Cell, Row, Table
from analysis.report.view import View, row_style
from analysis.tables.columns import Record, records
from analysis.tables.monitoring import MIN_ANSWERS, MIN_ERRORS, NO_PROFILE, PROFILES
from tablefiles.wording import counted


def task_profiles(view: View) -> list[Table]:
    found: defaultdict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records(view.results.task_profiles):
        found[record["cohort"], record["scope"]].append(record)
    cohorts, present = {cohort for cohort, _ in found}, {scope for _, scope in found}
    tables = []
    for names in cells.in_parts([name for name in view.scopes(DIMENSION) if name in present]):
        table = Table("profiles-by-dimension", "Profiles by dimension", ["Cohort", *names])
        for cohort in view.cohorts:
            if members := [name for name in cohort.made_of if name in cohorts]:
                cell = _of_people if cohort.people else _of_model
                line = [cell(table, [r for m in members for r in found[m, n]]) for n in names]
                table.rows.append(Row(cohort.name, cohort.simulated, line, row_style(cohort)))
        table.remarks.append(
            f"Within one dimension too, a profile needs {MIN_ERRORS} errors, and blanket "
            f"withdrawal needs {MIN_ANSWERS} answers. The file task-profiles.csv has each "
            "respondent’s figures."
        )
        tables.append(table)
    return tables


def _of_model(table: Table, own: list[Record]) -> Cell:
    if not own:
        return Cell(cells.UNDEFINED)
    line = own[0]
    aside = counted(line["n_errors"], "error")
    # Too few errors needs no footnote: the cell gives their number.
    reasons = (s for s in cells.sentences(line["note"]) if NO_PROFILE in s and "it needs" not in s)
    marks = cells.marks(table, " ".join(reasons))
    return Cell(line["profile"] or cells.UNDEFINED, marks=marks, aside=aside)


def _of_people(table: Table, own: list[Record]) -> Cell:
    counts = Counter(record["profile"] for record in own)
    names = ", ".join(f"{counts[name]} {name}" for name in PROFILES if counts[name])
    return Cell(names or cells.UNDEFINED, aside=f"{counts['']} without one" if counts[""] else "")
