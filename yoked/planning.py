"""What a study gives to planning: its items' weights, or its data as a pilot."""

from analysis.power.pilot import from_pilot
from analysis.power.precision import Basis, assumed
from items.spec import Role, Scoring
from studies.models import Study
from studies.trial_table import table_items, trial_rows


def assumed_for(study: Study, *, weighted: bool = True) -> Basis:
    """For the score, or for plain accuracy, where every item weighs the same."""
    paths = {
        item.label: (item.slot.entry.dimension, item.slot.entry.function, item.scoring)
        for item in table_items(study).values()
        if item.slot.for_people
        and item.slot.entry.role == Role.SCORED
        and item.scoring != Scoring.NONE
        and item.answerable is not False
    }
    return assumed([path if weighted else () for path in paths.values()])


def pilot_of(study: Study, metric: str, model: str = "", group: str = "") -> Basis:
    return from_pilot(trial_rows(study), metric, model, group)
