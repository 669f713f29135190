"""Stand-ins for items that are known only from imported results."""

from collections.abc import Mapping, Sequence

from items.models import SLUG_LENGTH, AnswerKey, Bank, Item, ItemSet, ItemVersion, SetEntry
from items.sets import free_name
from items.spec import Grader, Variant
from studies.keys import take_keys
from studies.models import Block, Study
from studies.trial_row import TrialRow


def add_stubs(study: Study, rows: Sequence[TrialRow], fingerprints: Mapping[str, str]) -> None:
    """Add one stub for each row, to the study's block of imported items."""
    item_set = _stub_set(study)
    items = Item.objects.bulk_create(
        (Item(bank=item_set.bank, external_id=row.item) for row in rows), batch_size=1000
    )
    versions = ItemVersion.objects.bulk_create(
        (
            ItemVersion(item=item, fingerprint=fingerprints.get(item.external_id, ""))
            for item in items
        ),
        batch_size=1000,
    )
    pairs = list(zip(rows, versions, strict=True))
    AnswerKey.objects.bulk_create(
        (
            AnswerKey(version=version, revision=1, grader=Grader.NONE, answerable=row.answerable)
            for row, version in pairs
            if row.answerable is not None
        ),
        batch_size=1000,
    )
    SetEntry.objects.bulk_create(
        (
            SetEntry(
                item_set=item_set,
                version=version,
                position=position,
                dimension=row.dimension,
                function=row.function,
                family=row.family,
                level=Variant.TOO_HARD.value if row.out_of_reach else "",
                role=row.role,
                scoring=row.scoring,
            )
            for position, (row, version) in enumerate(pairs, item_set.entries.count() + 1)
        ),
        batch_size=1000,
    )
    take_keys(study)


def _stub_set(study: Study) -> ItemSet:
    if block := study.blocks.filter(protocol=None).first():
        return block.item_set
    slug = free_name(f"{study.slug[: SLUG_LENGTH - 20]}-results-")
    bank = Bank.objects.create(slug=slug, source=f"Results imported into study {study.slug}.")
    bank.current_set = ItemSet.objects.create(bank=bank, slug=slug, frozen=True, stubs=True)
    bank.save()
    Block.objects.create(study=study, item_set=bank.current_set)
    return bank.current_set
