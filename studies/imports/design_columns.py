"""Find and check a file's steps, factors, outcomes, scales, advice and options' probabilities."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from items.spec import Scoring
from studies.imports.results import FileResults, ImportOptions
from studies.protocol.fields import SPREAD, probability_of
from studies.trial_table.columns import (
    DESIGN_COLUMNS,
    FACTOR,
    MAX_LEVELS,
    OUTCOME,
    column_named,
    find_column,
    label_name,
    scale_limits,
    table_columns,
)
from studies.trial_table.table import TrialTable
from tablefiles.cells import CellError, FileRow, Problems, case_notes, shown
from tablefiles.errors import InputError, option
from tablefiles.mapping import Source, columns_named
from tablefiles.numbers import NumberReader
from tablefiles.table import FileTable
from tablefiles.wording import counted

if TYPE_CHECKING:
    from tablefiles.by_column import Coded

MAX_SUM = 1.05
"""Of a trial's probabilities, which may have been rounded."""


def _our_name(heading: str) -> str:
    """The trial table's name for a column such as "Factor cue" or "P_a", or "" for any other."""
    plain = label_name(heading)
    for prefix in (FACTOR, OUTCOME):
        if plain.startswith(prefix):
            return prefix + label_name(re.sub(rf"(?i)^\W*{prefix[:-1]}", "", heading))
    lettered = plain[:-1] + plain[-1:].upper()
    return lettered if probability_of(lettered) else plain if plain in DESIGN_COLUMNS else ""


def full_mapping(options: ImportOptions) -> dict[str, str]:
    """The researcher's mapping, with the factors, the outcomes and the scale that they named."""
    mapping = dict(options.mapping)
    for prefix, headings in ((FACTOR, options.factors), (OUTCOME, options.outcomes)):
        for heading in headings:
            name = _our_name(heading)
            name = name if name.startswith(prefix) else prefix + label_name(heading)
            if name == prefix:
                raise InputError(f"{option(prefix[:-1])} takes a column, not {shown(heading)}.")
            if mapping.setdefault(name, heading) != heading:
                raise InputError(
                    f"The columns {shown(mapping[name])} and {shown(heading)} would both be "
                    f"{name}. Give one another name, with {option('map', f'{prefix}NAME=COLUMN')}."
                )
    if options.rating_scale:
        try:
            scale_limits(options.rating_scale.strip())
        except CellError as error:
            raise InputError(f"{option('rating_scale')}: {error}") from None
        mapping["rating_scale"] = f"={options.rating_scale}"
    return mapping


def confidence_out_of(scale: float, numbers: NumberReader, cell: str) -> float | None:
    """As a probability. A cell with a percent sign says its own scale."""
    if cell.rstrip().endswith("%"):
        return numbers.real(cell, 0, 1, percent=True)
    value = numbers.real(cell, 0, scale)
    return None if value is None else value / scale


def check_confidence_scale(
    scale: float,
    numbers: NumberReader,
    cells: Iterable[str],
    place: str,
    advice: str,
    *,
    may_be_low: bool = False,
) -> None:
    """Refuse numbers that cannot be out of `scale`, although none is above it. With `may_be_low`,
    as for one unsure person, only fractions are refused."""
    values = set()
    for cell in set(cells):
        with suppress(CellError):  # a percentage, or a fault that is reported when it is read
            values.add(numbers.real(cell) or 0)
    highest, whole = max(values, default=0), not any(value % 1 for value in values)
    if scale > 1 and highest <= 1 and not whole:
        raise InputError(
            f"{place}: no confidence is above 1, so it is not out of {scale:g}. "
            f"Leave out {option('confidence_scale')}. {advice}".strip()
        )
    if scale >= 50 and 0 < highest <= 11 and whole and not may_be_low:
        raise InputError(
            f"{place}: no confidence is above {highest:g}, so these are points of a scale and "
            f"not numbers out of {scale:g}. To store them as ratings, leave out "
            f"{option('confidence_scale')}. {advice}".strip()
        )


def split_mapping(mapping: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """What it says of these columns, under our names for them, and the rest."""
    own = {name: source for field, source in mapping.items() if (name := _our_name(field))}
    return own, {field: source for field, source in mapping.items() if not _our_name(field)}


def found_by_name(table: FileTable, stated: Mapping[str, str]) -> dict[str, Source]:
    """A lone column such as `p_x` is no option's probability: those start at A."""
    headings: defaultdict[str, list[str]] = defaultdict(list)
    taken = {source for field, source in stated.items() if not field.startswith((FACTOR, OUTCOME))}
    for heading in table.columns:
        if (name := _our_name(heading)) and heading not in taken:
            headings[name].append(heading)
    found = {}
    for name, (heading, *others) in headings.items():
        first = name[:-1] + "A" if probability_of(name) else name
        if name in stated or not (first in headings or first in stated):
            continue
        if others:
            raise InputError(
                f"{table.filename}: the columns {shown(heading)} and {shown(others[0])} could each "
                f"be the {name}. Rename one, or choose with {option('map', f'{name}=COLUMN')}."
            )
        found[name] = Source(table, name, heading)
    return found


def with_step_ids(headings: Iterable[str]) -> list[str]:
    """As the trial table spells them."""
    names = dict.fromkeys(_our_name(each) or label_name(each) for each in headings)
    return [
        name
        for name in names
        if name == SPREAD or ((column := find_column(name)) and column.step_id)
    ]


def steps_in(table: FileTable, others: Mapping[str, Source]) -> list[str]:
    """The columns of steps with an id. A lone one such as `gold_answer` is taken for a step's only
    in a file that says what was offered, and grades only beside the reply that they are for.
    One that `others` read as a usual column is no step's."""
    usual = {each.name for each in table_columns()}
    taken = {column for name in usual & others.keys() for column in others[name].columns}
    found = with_step_ids(column for column in table.columns if column not in taken)
    asked = {name: field for name in found if (field := column_named(name).field)}
    found = [name for name, field in asked.items() if field.measure in asked]
    sizes = Counter(asked[name].step_id for name in found)
    offered = columns_named(table.columns, ["offered"])
    return [name for name in found if sizes[asked[name].step_id] > 1 or offered]


def notes_on_levels(results: FileResults, options: ImportOptions) -> list[str]:
    """Whatever the format. A factor or an outcome that was named must have a value somewhere."""
    stated = split_mapping(full_mapping(options))[0]
    named = {
        f: source for f, source in stated.items() if source and f.startswith((FACTOR, OUTCOME))
    }
    answered = (answer.row for answer in results.answers if named and not answer.tentative)
    trials, notes = TrialTable.of(results.rows or answered), []
    for name, source in named.items():
        if not trials.stores(name):
            raise InputError(f"{name}: no trial has a value in {shown(source)}. Leave it out.")
    for name in trials.named(FACTOR):
        levels, label = [*filter(None, trials.coded(name)[0])], name.removeprefix(FACTOR)
        for own in trials.groups("cohort").values() if len(levels) <= MAX_LEVELS else ():
            notes += case_notes(
                f"levels of {label}", trials.selected([name]).take(own).coded(name)[0]
            )
        if len(levels) > MAX_LEVELS:
            notes.append(
                f"The factor {label} has {len(levels):,} levels, and one with more than "
                f"{MAX_LEVELS} is not analysed. Group its values, or name it as an outcome."
            )
    return notes


def left_out(
    faults: Mapping[str, Problems], values: "Mapping[str, Coded]", stated: Collection[str]
) -> dict[str, list[str]]:
    """The columns that were found by their name and hold something else, with any note on each.
    The probabilities of one step stand or fall together."""
    import numpy as np

    own = [name for name in faults if _our_name(name)]
    out = {
        name: [f"The column {name} is left out, because of {faults[name].first}"]
        for name in own
        if name not in stated and faults[name].count
    }
    by_step = defaultdict(list)
    for name in own:
        if found := probability_of(name):
            by_step[found[0]].append(name)
    for names in by_step.values():
        reasons = [note for name in names for note in out.get(name, ())][:1]
        if not reasons:
            cells = [np.array(values[n].values, dtype=float)[values[n].codes] for n in names]
            if over := int((np.nansum(cells, axis=0) > MAX_SUM).sum()):
                reasons = [f"In {counted(over, 'row')}, {', '.join(names)} add up to more than 1."]
        if reasons:
            out |= {name: [] for name in names}
            out[names[0]] = [f"{reasons[0]} So none of {names[0]} to {names[-1]} is read."]
    return out


def checked(trials: TrialTable, rows: Sequence[FileRow], problems: Problems) -> TrialTable:
    """Report ratings that are off their scale, and mark the items that have nothing to grade."""
    import numpy as np

    if trials.stores("rating"):
        ratings, (scales, scale) = trials.numbers("rating"), trials.coded("rating_scale")
        low, high = np.array([*map(scale_limits, scales)])[scale].T
        preset = trials.equals("rating_scale", "")
        off = (ratings < low) | (ratings > high) | (preset & (ratings > np.floor(ratings)))
        for at in np.flatnonzero(off).tolist():
            kind = "a whole number" if preset[at] else "a rating"
            cause = f"{ratings[at]:g} is not {kind} from {low[at]:g} to {high[at]:g}."
            problems.add(rows[at], "rating", cause)
            problems.advise(f"For another scale, give it with {option('rating_scale', '0-4')}.")
    if trials.stores("n_counted"):
        for at in np.flatnonzero(trials.recorded("n_counted") & ~trials.recorded("score")).tolist():
            problems.add(rows[at], "n_counted", "it needs a score: the share that were right.")
    measures = [name for name in ("rating", *trials.named(OUTCOME)) if trials.stores(name)]
    if not measures or trials.stores("scoring"):
        return trials
    item = trials.coded("item")[1]
    measured, answered = (
        np.isin(item, item[np.any([*map(trials.recorded, names)], axis=0)])
        for names in (measures, ("answer", "correct", "score"))
    )
    if not (keyless := measured & ~answered).any():
        return trials
    return trials.with_columns(scoring=[Scoring.NONE if each else None for each in keyless])
