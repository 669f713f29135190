"""Give each item of several studies one name. Wording decides, and the studies' order does not."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from items.spec import LETTERS, Key
from studies.imports.matching import StudyItem
from studies.imports.store import fingerprint_of_item
from studies.models import Study
from studies.protocol.option_order import join_letters
from studies.trial_table.columns import DIGEST_LENGTH, Holds
from studies.trial_table.items import TableItem
from studies.trial_table.table import TrialTable

_PLACE = ("dimension", "function", "scoring")


class Way(StrEnum):
    """How an item was matched with another study's, or why it was not."""

    EXACT = "matched on wording, key and protocol"
    WORDING = "matched on wording, since imported results have no key or protocol"
    ID = "matched by id alone, on the researcher's word that equal ids are the same item"
    DIFFERS = "not matched, since the wording, key or protocol differs under the same id"
    UNCHECKED = "not matched, since imported results have the same id but no wording to check"
    ALONE = "only in that study"


@dataclass(eq=False)
class Asked:
    """An item as one study has it."""

    study: Study
    item: TableItem
    key: Key | None  # None for a stub
    digests: set[str]  # the `wording` of its trials
    stock: bool = False  # other items of its study have this wording, which so tells nothing
    name: str = ""
    way: Way = Way.ALONE
    alike: list["Asked"] = field(default_factory=list)  # all that have its name, the first first

    @property
    def id(self) -> str:
        return self.item.spec.id

    @cached_property
    def wording(self) -> StudyItem:
        stimulus = self.item.spec.stimulus if self.key else None
        return StudyItem(self.item.label, self.id, fingerprint_of_item(self.item), stimulus)

    def compared_with(self, other: "Asked") -> Way:
        """`other` was named earlier, so it is a stub only if this is one."""
        if self.key and other.key:
            same = (self.item.match, self.key) == (other.item.match, other.key)
            return Way.EXACT if same else Way.DIFFERS
        if self.wording.texts and other.wording.texts:
            if not other.wording.is_worded(self.wording.fingerprint):
                return Way.DIFFERS
            if not self.stock:
                return Way.WORDING
        if self.digests and other.digests:
            return Way.WORDING if self.digests & other.digests else Way.DIFFERS
        return Way.UNCHECKED


class Catalogue:
    def __init__(
        self,
        items: Mapping[Study, Sequence[TableItem]],
        tables: Mapping[Study, TrialTable],
        trust_ids: bool = False,
    ) -> None:
        """With `trust_ids`, an id decides where one side has no wording."""
        self.first: dict[str, Asked] = {}  # by name
        self._trust_ids = trust_ids
        self._of_study = {study: _asked(study, items[study], tables[study]) for study in items}
        self._by_id: defaultdict[str, list[Asked]] = defaultdict(list)
        self._by_text: defaultdict[str, list[Asked]] = defaultdict(list)
        every = [each for own in self._of_study.values() for each in own]
        # What is known best comes first, so that it gives the others their name and their labels.
        every.sort(key=lambda a: (not a.key, not a.wording.texts, not a.digests, a.study.slug))
        wordings = Counter((each.study, each.wording.fingerprint.in_any_order) for each in every)
        for each in every:
            each.stock = wordings[each.study, each.wording.fingerprint.in_any_order] > 1
        self._texts = Counter((each.study, text) for each in every for text in each.wording.texts)
        for each in every:
            self._name(each, self._match(each))
            self._by_id[each.id].append(each)
            for text in each.wording.texts:
                self._by_text[text].append(each)

    def _match(self, new: Asked) -> Asked | None:
        def free(earlier: Iterable[Asked]) -> list[Asked]:
            return [old for old in earlier if all(a.study != new.study for a in old.alike)]

        ways = {old: new.compared_with(old) for old in free(self._by_id[new.id])}
        # Logs number their items by position, so a text that is one item's alone decides too.
        text = new.wording.fingerprint.text
        if not new.key and Way.WORDING not in ways.values() and self._texts[new.study, text] == 1:
            for old in free(self._by_text[text]):
                if self._texts[old.study, text] == 1 and new.compared_with(old) is Way.WORDING:
                    ways[old] = Way.WORDING
        differing = {old.name for old, way in ways.items() if way is Way.DIFFERS}
        for wanted in (Way.EXACT, Way.WORDING, *([Way.UNCHECKED] if self._trust_ids else [])):
            found = {o.name: o for o, way in ways.items() if way is wanted}
            if len(found) == 1 and (wanted is not Way.UNCHECKED or differing.isdisjoint(found)):
                (old,) = found.values()
                new.way = Way.ID if wanted is Way.UNCHECKED else wanted
                if len(old.alike) == 1:
                    old.way = new.way
                return old
        unchecked = not self._trust_ids and Way.UNCHECKED in ways.values()
        for each in (new, *(old for old in ways if len(old.alike) == 1)) if ways else ():
            each.way = Way.UNCHECKED if unchecked else Way.DIFFERS
        return None

    def _name(self, new: Asked, match: Asked | None) -> None:
        if match:
            new.name, new.alike = match.name, match.alike
        else:
            new.name = new.item.label
            while new.name in self.first:
                new.name += f"@{new.study.slug}"
            self.first[new.name] = new
        new.alike.append(new)

    def ways(self, study: Study) -> dict[Way, int]:
        found = Counter(each.way for each in self._of_study[study])
        return {way: found[way] for way in Way if found[way]}

    def matched(self, way: Way) -> set[str]:
        return {each.name for own in self._of_study.values() for each in own if each.way is way}

    def renamed(self, study: Study, table: TrialTable) -> TrialTable:
        """The study's trials under the items' names, with the labels and letters of the first."""
        own = {each.item.label: each for each in self._of_study[study]}
        cells = []
        for label, *place in table.lines(("item", *_PLACE)):
            first = own[label].alike[0].item
            if first.spec.dimension or first.spec.function:
                place = [first.spec.dimension, first.spec.function, first.scoring]
            cells.append(dict(zip(_PLACE, place, strict=True), item=own[label].name))
        orders = {label: order for label, each in own.items() if (order := _other_order(each))}
        return _relettered(table, orders).updated(TrialTable.of_cells(cells))


def _asked(study: Study, items: Iterable[TableItem], table: TrialTable) -> list[Asked]:
    stated = defaultdict(set)
    for label, digest in table.groups("item", "wording"):
        stated[label].add(digest)
    return [
        Asked(study, item, item.key, {item.digest[:DIGEST_LENGTH]})
        if item.digest
        else Asked(study, item, None, stated[item.label] - {""})
        for item in items
    ]


def _other_order(asked: Asked) -> str:
    """The first item's letters for this one's options, if it lists them in another order."""
    if asked.key or asked is asked.alike[0]:
        return ""
    order = asked.alike[0].wording.fingerprint.letters_of(asked.wording.fingerprint)
    return "" if LETTERS.startswith(order) else order


def _relettered(table: TrialTable, orders: Mapping[str, str]) -> TrialTable:
    def moved(column: str, label: str, value: str) -> str:
        letters = dict(zip(LETTERS, orders.get(label, ""), strict=False))
        chosen = list(value) if column == "option_order" else value.split(",")
        if not letters.keys() >= set(chosen):
            return value
        found = [letters[each] for each in chosen]
        return "".join(found) if column == "option_order" else join_letters(found)

    if not orders:
        return table
    names = ["option_order", *(each.name for each in table.columns if each.holds is Holds.ANSWER)]
    return table.with_columns(
        **{name: [moved(name, *line) for line in table.lines(("item", name))] for name in names}
    )
