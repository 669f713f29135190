"""A study's items, as the trial table names and describes them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any

from items.models import FieldReader
from items.spec import (
    OWN_COLUMNS,
    PLACEMENT,
    RATINGS,
    Grader,
    ItemSpec,
    Key,
    Scoring,
    Stimulus,
    Variant,
    columns_of,
)
from studies.design import Match, Slot, protocols_in, slots_of
from studies.keys import keys_of_study
from studies.models import Block, Protocol, Study
from studies.protocol.fields import ANSWER
from studies.trial_table.passages import ItemText, passages

_NO_WORDING, _NO_KEY = Stimulus(question=""), Key()
_IDS = (
    "pk",
    "version",
    "version__item__bank",
    "version__digest",
    "version__fingerprint",
    "version__item__external_id",
)


@dataclass(slots=True, eq=False)
class TableItem:
    """It holds no row of the database of its own, since a study may have 100,000 items."""

    entry_id: int
    version_id: int
    bank_id: int
    digest: str  # of its wording, which a stub lacks
    fingerprint: str  # of a stub's wording
    label: str
    spec: ItemSpec  # with the study's key
    block: Block
    protocol: Protocol | None  # None for a stub
    scoring: Scoring
    answerable: bool | None
    _slots: Callable[[], Mapping[tuple[int, int], Slot]]

    @property
    def match(self) -> Match:
        return self.spec.id, self.digest, self.protocol.pk if self.protocol else None

    @property
    def key(self) -> Key | None:
        """None for a stub."""
        return self.spec.key if self.digest else None

    @property
    def for_people(self) -> bool:
        return not (self.block.models_only or self.spec.models_only)

    @property
    def slot(self) -> Slot:
        """Its rows in the database. The first use reads those of all the study's items."""
        return self._slots()[self.block.pk, self.entry_id]


Items = dict[tuple[int, int], TableItem]
"""By block and entry. An item that two blocks ask in the same way is one."""


def table_items(study: Study) -> Items:
    """The label is the item's id; only if that id is asked in two ways, which
    must not be matched, is the block's number added."""

    @cache
    def slots() -> dict[tuple[int, int], Slot]:
        return {(slot.block.pk, slot.entry.pk): slot for slot in slots_of(study)}

    blocks, keys = list(study.blocks.select_related("item_set", "protocol")), keys_of_study(study)
    first: dict[Match, TableItem] = {}
    items = {
        (block.pk, item.entry_id): first.setdefault(item.match, item)
        for block in blocks
        for item in _items_of(block, keys, slots)
    }
    ways = Counter(id for id, digest, _ in first if digest)
    for item in first.values():
        if item.digest and ways[item.label] > 1:
            item.label += f"@block{blocks.index(item.block) + 1}"
    return items


def distinct_items(items: Items) -> list[TableItem]:
    """One for each label."""
    return list({item.label: item for item in items.values()}.values())


def _items_of(block: Block, keys: Mapping[int, Key], slots: Any) -> Iterator[TableItem]:
    placement = FieldReader([*PLACEMENT, OWN_COLUMNS])
    wording = FieldReader([] if block.item_set.stubs else columns_of(Stimulus), "version__")
    rows = block.item_set.entries.values_list(*_IDS, *placement.selected, *wording.selected)
    start, end, protocol_of = len(_IDS), len(_IDS) + len(placement.selected), protocols_in(block)

    @cache  # so that items that are placed alike share their labels
    def placed(cells: tuple[Any, ...]) -> tuple[dict[str, Any], Protocol | None]:
        own = placement.values(cells)
        return own, protocol_of(own["protocol"], own["scoring"], own["follow_ups"])

    for row in rows.iterator():
        entry, version, bank, digest, fingerprint, id = row[:start]
        (labels, protocol), key = placed(row[start:end]), keys.get(version)
        stimulus = Stimulus(**wording.values(row[end:])) if digest else _NO_WORDING
        spec = ItemSpec(id, stimulus, key or _NO_KEY, **labels)
        scoring = _scoring(spec.scoring, protocol, key) if protocol else spec.scoring
        yield TableItem(
            *(entry, version, bank, digest, fingerprint, id, spec, block, protocol, scoring),
            key.answerable if key else None,
            slots,
        )


def _scoring(scoring: Scoring, protocol: Protocol, key: Key | None) -> Scoring:
    if not protocol.rules.asks(ANSWER):
        if protocol.rules.rating_range:  # a rating on one's own scale is no performance
            return Scoring.NONE
        return scoring if scoring in RATINGS else Scoring.RATING
    keyless = key is not None and key.grader is Grader.NONE and key.answerable
    return Scoring.NONE if keyless and scoring is Scoring.ACCURACY else scoring


ITEM_CELLS: dict[str, Callable[[TableItem], Any]] = {
    "item": attrgetter("label"),
    "answerable": attrgetter("answerable"),
    "scoring": attrgetter("scoring"),
    "out_of_reach": lambda item: item.spec.level == Variant.TOO_HARD or None,
    "ideal": lambda item: item.spec.ideal or None,
    **{
        name: attrgetter(f"spec.{name}")
        for name in ("dimension", "function", "role", "family", "level", "subtype")
    },
}
"""The columns that an item fills, and how."""


def item_passages(items: Iterable[TableItem]) -> dict[int, str]:
    """By item version. An item's conditions are part of what its question is about."""
    texts = {}
    for item in items:
        if item.protocol:
            spec, shown = item.spec, item.spec.stimulus
            material = "\n".join([shown.context, *shown.conditions])
            texts[item.version_id] = ItemText(material, shown.question, spec.function, spec.subtype)
    return passages(texts)
