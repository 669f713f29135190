"""Which settings of an analysis plan a study's design cannot meet."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from analysis.data.inputs import ItemFacts
from items.spec import KEYLESS, Role
from studies.models import Reply, Study
from studies.protocol.engine import on_offer
from studies.protocol.fields import Response
from studies.trial_table.columns import find_column
from studies.trial_table.design_facts import answer_types
from studies.trial_table.items import TableItem, distinct_items, table_items
from studies.trial_table.replies import Outcome, cells_of
from studies.trial_table.stored import study_columns
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Kind, Origin
from tablefiles.wording import counted

if TYPE_CHECKING:
    from analysis.data.trials import Trials
    from analysis.metrics.metric import Metric

_SAMPLE_VALUES: dict[type, str] = {bool: "1", int: "1", float: "0.5"}


def uncollected(studies: Sequence[Study], metric_name: str) -> str:
    """Why people's answers can never give this metric, or "". The metric itself is asked, about a
    made-up trial of each kind. Nothing is known of a study that has no items yet."""
    from analysis.metrics import metric_named  # pandas and SciPy are slow to import
    from analysis.stats.estimators import AttributionF1

    if not (trials := _made_up_trials(studies)):
        return ""
    if not _has_value(trials, metric := metric_named(trials, metric_name)):
        return f"{metric.title} needs {metric.needs}, which this design does not collect."
    statistic = metric.formula.statistic if metric.formula else None
    if isinstance(statistic, AttributionF1) and len(set(trials.answerable)) < 2:
        return f"{metric.title} needs both answerable and unanswerable items."
    return ""


def metrics_of_design(study: Study) -> "list[Metric]":
    """Those that only some designs have, and this one does, such as the mean of an outcome."""
    from analysis.metrics import METRICS, metrics_of

    if not (trials := _made_up_trials([study])):
        return []
    own = (m for m in metrics_of(trials).values() if m.applies or m.name not in METRICS)
    return [metric for metric in own if _has_value(trials, metric)]


def _has_value(trials: "Trials", metric: "Metric") -> bool:
    from analysis.data.scopes import overall
    from analysis.metrics.matching.samples import MetricSamples

    return MetricSamples(trials, metric).recorded(overall(trials))


def _made_up_trials(studies: Sequence[Study]) -> "Trials | None":
    from analysis.data.cohorts import split_rows
    from analysis.data.trials import tabulate

    rows: list[TrialRow] = []
    facts = {}
    for number, (item, measures, offered) in enumerate(_kinds_of_trial(studies)):
        rows += _made_up(name := str(number), item, measures, offered)
        if item.protocol:
            facts[name] = ItemFacts(item.spec.stimulus.options)
    if not rows:
        return None
    # Some columns come from the items or an arm, and not from the replies to a block's own steps.
    columns = {c.name: c for study in studies for c in study_columns(study) if c.optional}
    for row in rows:
        for name, column in columns.items():
            if name.endswith(("advice", "second_answer")):
                setattr(row, name, "B" if row.repeat == 1 else "A")
            elif column.type in (bool, float):
                setattr(row, name, row.repeat == 1 if column.type is bool else 0.5)
    types = {each for study in studies if "answer_type" in columns for each in answer_types(study)}
    rows += [rows[0].replace(repeat=n, answer_type=each) for n, each in enumerate(types, 3)]
    trials = tabulate(split_rows(rows)[0], facts)
    # The made-up respondent is right half of the time, which says nothing about the design.
    return replace(trials, at_chance=trials.at_chance & False)


def too_many(study: Study, min_items: int) -> str:
    """Why nobody can answer this many scored items, or ""."""
    most = len(_scored(study))
    if not 0 < most < min_items:
        return ""
    return f"Nobody can answer {counted(min_items, 'scored item')}, since people get {most:,}."


def _scored(study: Study) -> list[TableItem]:
    """The items that people get, or all if they get none."""
    scored = [item for item in distinct_items(table_items(study)) if item.spec.role == Role.SCORED]
    if study.cohorts.filter(imported=True, kind=Kind.HUMAN).exists():
        return scored
    return [item for item in scored if item.for_people] or scored


def _kinds_of_trial(studies: Sequence[Study]) -> Iterable[tuple[TableItem, tuple[str, ...], str]]:
    """One item of each kind, with its measures and what it has on offer, if that is known."""
    kinds: dict[object, tuple[TableItem, tuple[str, ...], str]] = {}
    for study in studies:
        replies = Reply.objects.filter(
            trial__respondent__cohort__in=study.cohorts.filter(imported=True)
        )
        imported = tuple(replies.values_list("measure", flat=True).distinct())
        for item in _scored(study):
            like = item.scoring, item.answerable, len(item.spec.stimulus.options), item.spec.level
            if item.protocol:
                offered = tuple(on_offer(item.protocol.rules, item.spec.stimulus))
                kinds[like, offered] = item, offered, ",".join(offered)
            if imported:
                kinds[like, imported, item.protocol] = item, imported, ""
    return kinds.values()


def _made_up(
    name: str, item: TableItem, measures: Iterable[str], offered: str
) -> Iterator[TrialRow]:
    """A right and a wrong trial, with a reply to every step."""
    columns = [column for measure in measures if (column := find_column(measure)) and column.field]
    for repeat, (answer, right) in enumerate((("A", True), ("B", False)), 1):
        responses = {}
        for column in columns:
            choices = [each.value for each in column.field.choices] if column.field else []
            value = _SAMPLE_VALUES.get(column.type) or next(iter(choices), answer)
            responses[column.name] = Response(column.name, value)
        keyed = item.scoring not in KEYLESS
        grades = dict.fromkeys(responses if keyed else (), (right, float(right)))
        yield TrialRow(
            *("anyone", Kind.MODEL, "anyone", name, repeat),
            **cells_of(Outcome(responses, grades)),
            scoring=item.scoring,
            answerable=item.answerable,
            offered=offered,
            origin=Origin.SIMULATED,
        )
