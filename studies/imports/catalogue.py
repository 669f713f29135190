"""A study's items, looked up by id and by wording."""

from collections import defaultdict
from dataclasses import dataclass

from items.models import ItemVersion
from items.spec import Scoring
from studies.imports.wording import Fingerprint, contains, digest
from studies.models import Study
from studies.trial_table import TableItem, table_items


@dataclass(frozen=True)
class Known:
    """An item of the study, or a stub that this import is about to add."""

    label: str
    id: str
    fingerprint: Fingerprint  # empty for a stub whose text was never seen
    version: ItemVersion | None = None  # None for a stub
    scoring: Scoring = Scoring.ACCURACY

    def fits(self, shown: Fingerprint) -> bool:
        """Whether the options agree, as far as both sides record them."""
        if not shown.options or not (self.version or self.fingerprint.options):
            return True
        return bool(self.fingerprint.letters_of(shown))

    def is_quoted_in(self, prompt: str) -> bool:
        version = self.version
        parts = (version.context, version.question) if version else ()
        return bool(parts) and all(contains(prompt, part) for part in parts if part)


class Catalogue:
    def __init__(self, study: Study) -> None:
        self.by_label: dict[str, Known] = {}
        self.by_id: dict[str, Known] = {}
        self._by_text: dict[str, list[Known]] = defaultdict(list)
        items = {item.label: item for item in table_items(study).values()}
        # Where several blocks ask an item, the one that people answer is the one to compare with.
        for item in sorted(items.values(), key=lambda item: not item.slot.for_people):
            self.add(_known(item))

    def add(self, item: Known) -> None:
        self.by_label[item.label] = item
        if self.by_id.setdefault(item.id, item).fingerprint == item.fingerprint:
            item = self.by_id[item.id]
        self.by_id.setdefault(item.label, self.by_label[item.label])
        texts = {item.fingerprint.text, digest(item.version.question) if item.version else ""}
        for text in texts - {""}:
            if item not in self._by_text[text]:
                self._by_text[text].append(item)

    def with_wording(self, shown: Fingerprint) -> list[Known]:
        found = [item for item in self._by_text.get(shown.text, ()) if item.fits(shown)]
        return [item for item in found if item.fingerprint.text == shown.text] or found


def _known(item: TableItem) -> Known:
    version = item.slot.entry.version
    id = version.item.external_id
    whole = version if version.digest else None
    return Known(item.label, id, fingerprint_of(version), whole, item.scoring)


def fingerprint_of(version: ItemVersion) -> Fingerprint:
    if not version.digest:
        return Fingerprint.read(version.fingerprint)
    text = " ".join((version.context, *version.conditions, version.question))
    return Fingerprint.of(text, version.options)
