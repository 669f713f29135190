"""The columns that a study's own design fills: factors, arms, advice and the types of answers."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from items.models import SetEntry
from items.spec import LETTERS
from studies.assignment.advice import own_advice
from studies.design import factor_levels
from studies.models import Advice, Block, Protocol, Study, Trial
from studies.protocol import steps
from studies.protocol.engine import on_offer
from studies.protocol.fields import (
    ANSWER,
    ATTRIBUTION,
    SPREAD,
    Response,
    measure_name,
    probability_measure,
)
from studies.protocol.kinds import mark_reply
from studies.protocol.placeholders import ADVICE
from studies.trial_table.columns import ARM, FACTOR, label_name, scale_text
from studies.trial_table.items import TableItem
from studies.trial_table.table import TrialTable
from tablefiles.limits import MAX_NAME_LENGTH

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

_TYPES = {f"type_{letter}": letter for letter in LETTERS}


def design_columns(study: Study) -> Iterator[str]:
    """The names of all that its protocols, arms and items can fill."""
    arms = list(study.arms.select_related("protocol"))
    if arms:
        yield ARM
    logprobs = study.cohorts.filter(run__logprobs=True).exists()
    for block in study.blocks.exclude(protocol=None).select_related("protocol"):
        used = (block.protocol, *block.item_protocols.all(), *(arm.protocol for arm in arms))
        for protocol in filter(None, used):
            yield from _columns_of(protocol.rules, block, logprobs)
        with_own = SetEntry.objects.filter(item_set=block.item_set_id).exclude(columns={})
        named = set().union(*with_own.values_list("columns", flat=True).iterator())
        factors = [name for name in named if name.startswith(FACTOR)] + block.factors
        yield from filter(None, map(_factor_column, factors))
        if named & _TYPES.keys():
            yield "answer_type"


def answer_types(study: Study) -> set[str]:
    """Those of its items' options, and those that its imported trials state."""
    entries = SetEntry.objects.filter(item_set__blocks__study=study).exclude(columns={})
    of_items = entries.values_list("columns", flat=True).iterator()
    imported = Trial.objects.filter(added_by__study=study, as_asked__has_key="answer_type")
    stated = imported.order_by().values_list("as_asked", flat=True).distinct()
    types = {text for own in of_items for name, text in own.items() if name in _TYPES}
    return types | {own["answer_type"] for own in stated.iterator() if own}


def _columns_of(rules: steps.Protocol, block: Block, logprobs: bool) -> Iterator[str]:
    yield from rules.measures
    for step in rules.steps:
        if step.attributes:
            yield measure_name(step.id, ATTRIBUTION)
        if step.kind == SPREAD or (logprobs and step.measure == measure_name(step.id, ANSWER)):
            options = block.item_set.entries.values_list("version__options", flat=True)
            letters = LETTERS[: max(map(len, options), default=0)]
            yield from (probability_measure(step.id, letter) for letter in letters)
    if rules.rating_range:
        yield "rating_scale"
    if ADVICE in rules.names:
        yield from (ADVICE, "advice_correct")


def _factor_column(name: str) -> str:
    label = label_name(name.removeprefix(FACTOR))
    return label and FACTOR + label


class DesignFacts:
    """Adds them to a study's trials. What an imported trial states itself stays."""

    def __init__(self, study: Study, items: Sequence[TableItem]) -> None:
        self._study, self._items = study, items
        varied = study.arms.exists() or study.protocols.exists()
        self.of_trial: dict[str, Any] = {"protocol": int, "arm": str} if varied else {}
        self._types = [_types_of(item) if item.spec.columns else {} for item in items]
        factors = [_factors_of(i) if i.spec.columns or i.block.factors else {} for i in items]
        self._factors = TrialTable.of_cells(factors) if any(factors) else None
        self._rules: dict[int, steps.Protocol] = {}

    def added(
        self,
        table: TrialTable,
        trials: "pa.Table",
        items: "NDArray[np.intp]",
        collected: "NDArray[np.bool_]",
    ) -> TrialTable:
        """`trials` has each trial's block, entry and the fields in `of_trial`. `items` has the
        position of its item, and `collected` says whether it was answered here."""
        parts = [self._factors.take(items)] if self._factors else []
        if any(self._types):
            answers = zip(items.tolist(), table.values(ANSWER), strict=True)
            types = [self._types[at].get(answer) for at, answer in answers]
            parts.append(TrialTable.of_columns({"answer_type": types}))
        for part in parts:
            table = part.filled(table)
        if not self.of_trial:
            return table
        own = (trials[name].to_pylist() for name in ("block", "entry", *self.of_trial))
        asked = zip(items.tolist(), *own, strict=True)
        ways: dict[tuple[Any, ...], int] = {(): 0}
        positions = [
            ways.setdefault(way, len(ways)) if here else 0
            for here, way in zip(collected.tolist(), asked, strict=True)
        ]
        cells = TrialTable.of_cells([self._cells(*way) if way else {} for way in ways])
        return table.filled(cells.take(positions))

    def _cells(self, at: int, block: int, entry: int, protocol: int, arm: str) -> dict[str, Any]:
        if protocol not in self._rules:
            self._rules[protocol] = Protocol.objects.get(pk=protocol).rules
        item, rules = self._items[at], self._rules[protocol]
        shown = item.spec.stimulus
        cells: dict[str, Any] = {"offered": ",".join(on_offer(rules, shown))}
        if arm:
            cells[ARM] = arm
        if rules.rating_range:
            cells["rating_scale"] = scale_text(*rules.rating_range)
        if ADVICE in rules.names:
            fixed = self._advice.get((block, entry), "")
            advice = fixed if item.block.advice_from else own_advice(item.slot.entry)
            key, given = item.key, Response(ANSWER, advice)
            mark = mark_reply(key, given, "", shown.question) if key and advice else None
            # Words about an item that has options are no answer, and so are not wrong.
            names_options = set(advice.split(",")) <= set(LETTERS) or not shown.options
            cells[ADVICE] = advice or None
            cells["advice_correct"] = mark.correct if mark and names_options else None
        return cells

    @cached_property
    def _advice(self) -> dict[tuple[int, int], str]:
        fixed = Advice.objects.filter(block__study=self._study)
        return {(b, e): answer for b, e, answer in fixed.values_list("block", "entry", "answer")}


def _types_of(item: TableItem) -> dict[str, str]:
    columns = item.spec.columns if item.spec.stimulus.options else ()
    return {_TYPES[name]: text for name, text in columns if name in _TYPES}


def _factors_of(item: TableItem) -> dict[str, str]:
    levels = factor_levels(item.block, item.spec).items()
    named = ((_factor_column(name), level) for name, level in levels)
    return {column: " ".join(level.split())[:MAX_NAME_LENGTH] for column, level in named if column}
