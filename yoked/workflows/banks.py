"""Import items into a bank, review its variants, and make and edit its sets and subsets."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from django.db import transaction
from django.db.models import QuerySet

from items.banks import BankChange, derive_set, entries_of, free_name, keys_alone, store_items
from items.builtin import MENU, build_form, is_built_in
from items.files.reading import ItemFile, read_item_table, read_items
from items.keys import add_study_keys
from items.models import SLUG_LENGTH, Bank, ItemSet, Rewrite, SetEntry
from items.spec import ItemSpec, Role
from items.variants import review
from studies.keys import study_keys
from studies.models import Study
from studies.rights import Right
from studies.setting_fields import Values, assign
from studies.team import Actor, actor_name, may, require
from studies.trial_table.items import table_items
from studies.trial_table.stored import trial_rows
from studies.trial_table.values import Kind, Origin
from tablefiles.cells import storable
from tablefiles.errors import InputError
from tablefiles.table import Content
from yoked.workflows.keys import apply_keys, changeable_studies
from yoked.workflows.options import ItemImportForm, SubsetForm
from yoked.workflows.study_files.block_items import store_in_new_bank


def read_item_file(
    content: Content, filename: str, options: ItemImportForm, folder: Path | None = None
) -> ItemFile:
    """`folder` is where its images and sounds may be read from."""
    reading, mapping = options.reading(), options.mapping()
    table = read_item_table(content, storable(filename), reading, mapping, folder)
    return read_items(table, mapping, reading, factors=options.checked()["factor"])


def import_items(
    user: Actor,
    items: Sequence[ItemSpec],
    filename: str,
    options: ItemImportForm,
    *,
    dry_run: bool = False,
    new_bank: bool = False,
    advance: Callable[[int], None] = lambda count: None,
) -> tuple[BankChange, list[str]]:
    """Store items, and regrade the user's studies by any changed keys. Returns the change, and
    notes on the regrading. With `new_bank`, a name that is taken gets a number."""
    given, source = options.checked(), storable(filename)
    with transaction.atomic():
        if new_bank:
            change = store_in_new_bank(given["bank"], items, user, source)
        else:
            change = store_items_as(user, given["bank"], items, source, given["replace"], advance)
        transaction.set_rollback(dry_run)
    if dry_run or not change.new_keys:
        return change, []
    return change, [apply_keys(user, change.new_keys).summary()]


@transaction.atomic
def store_items_as(
    user: Actor,
    slug: str,
    specs: Sequence[ItemSpec],
    source: str = "",
    drop_others: bool = False,
    advance: Callable[[int], None] = lambda count: None,
) -> BankChange:
    """A new bank becomes the user's. Into another's bank, a file can only fix the keys of the
    user's own studies. Once this is committed, pass the change's `new_keys` to `apply_keys`."""
    bank = Bank.objects.filter(slug=slug).first()
    if bank is None and user and is_built_in(slug):
        raise InputError(f"“{slug}” is a name of the built-in battery. Choose another name.")
    if bank and not may(user, Right.CHANGE, bank):
        return _fix_from_file(user, bank, specs, source, drop_others)
    change = store_items(slug, specs, source=source, drop_others=drop_others, advance=advance)
    if bank is None:
        Bank.objects.filter(slug=slug).update(owner=user)
    return change


def _fix_from_file(
    user: Actor, bank: Bank, specs: Sequence[ItemSpec], source: str, drop_others: bool
) -> BankChange:
    studies = changeable_studies(user).filter(blocks__item_set__bank=bank)
    refusal = f"The name “{bank}” belongs to a bank that you may not change."
    if bank.current_set is None or not studies.exists():
        raise InputError(f"{refusal} Choose another name.")
    keys = keys_alone(bank.current_set, specs, whole=drop_others)
    if keys is None:
        raise InputError(
            f"{refusal} A file can fix the keys that your own studies grade by, but this one "
            "changes the items too. Choose another name, or ask the bank's owner to import it."
        )
    wanted = {
        row.version_id: keys[row.version_id]
        for study in studies.distinct()
        for row in study_keys(study)
        if keys.get(row.version_id, row.key) != row.key
    }
    new_keys = add_study_keys(wanted, f"Imported from {source}" if source else "")
    total, unchanged = bank.current_set.entries.count(), len(keys) - len(new_keys)
    return BankChange(bank.current_set, total, unchanged=unchanged, new_keys=new_keys, own=False)


def built_in_bank(name: str) -> Bank:
    """Its items are generated when they are first asked for."""
    if name not in MENU:
        raise InputError("There are no such built-in items. Choose some from the list.")
    return build_form(name).bank


def change_bank(user: Actor, bank: Bank, values: Values) -> None:
    require(user, Right.CHANGE, bank)
    assign(bank, values)
    bank.save(update_fields=list(values))


def why_kept(bank: Bank) -> str:
    """Why the bank cannot be deleted, if it cannot."""
    if bank.sets.exclude(blocks=None).exists():
        return "A study uses this bank, so it cannot be deleted."
    if Rewrite.objects.filter(original__item__bank=bank).exists():
        return "Another bank holds variants of these items. Delete that bank first."
    return ""


@transaction.atomic
def delete_bank(user: Actor, bank: Bank) -> None:
    require(user, Right.CHANGE, bank)
    if reason := why_kept(bank):
        raise InputError(reason)
    bank.delete()


def review_variants(user: Actor, bank: Bank, decisions: dict[int, Rewrite.Review]) -> int:
    """Returns how many of the decisions changed something."""
    require(user, Right.CHANGE, bank)
    return review(bank, decisions, actor_name(user))


def copy_set(user: Actor, item_set: ItemSet) -> ItemSet:
    require(user, Right.READ, item_set.bank)
    slug = free_name(f"{item_set.slug[: SLUG_LENGTH - 12]}-copy")
    ids = item_set.entries.values_list("version__item__external_id", flat=True)
    return derive_set(item_set, slug, list(ids), f"A copy of {item_set}.")


def may_edit_set(user: Actor, item_set: ItemSet) -> bool:
    """In another's bank, those who may change a study that uses the bank edit copies of sets."""
    studies = changeable_studies(user).filter(blocks__item_set__bank=item_set.bank_id)
    is_copy = item_set.parent_id is not None
    return may(user, Right.CHANGE, item_set.bank) or (is_copy and studies.exists())


def _check_editable(user: Actor, item_set: ItemSet) -> None:
    if not may_edit_set(user, item_set):
        raise InputError("These items are in a bank that you may not change.")
    if item_set.frozen:
        advice = "Make a copy from its page, and change the items there."
        raise InputError(f"A study uses {item_set}, so it cannot change. {advice}")


def mark_models_only(user: Actor, entries: QuerySet[SetEntry], models_only: bool) -> int:
    """Keep items from people, or give them to everyone again. Returns how many."""
    for item_set in ItemSet.objects.filter(pk__in=entries.values("item_set")):
        _check_editable(user, item_set)
    return entries.update(models_only=models_only)


def place_item(user: Actor, entry: SetEntry, changes: Values) -> None:
    """Change how an item counts in its set."""
    if changes:
        _check_editable(user, entry.item_set)
        SetEntry.objects.filter(pk=entry.pk).update(**changes)


def build_subset(
    user: Actor, parent: ItemSet, studies: Sequence[Study], options: SubsetForm
) -> ItemSet:
    """Choose a human-sized subset, guided by these studies' model runs. Models-only items are left
    out; practice items and attention checks are carried over."""
    from analysis.subset import Candidate, choose_subset  # scipy is slow to import

    require(user, Right.READ, parent.bank)
    for study in studies:
        require(user, Right.READ, study)
    given = options.checked()
    entries = {entry.version.item.external_id: entry for entry in entries_of(parent)}
    for_people = {id: entry for id, entry in entries.items() if not entry.models_only}
    candidates = [
        Candidate(id, entry.dimension, entry.function)
        for id, entry in for_people.items()
        if entry.role == Role.SCORED
    ]
    if not candidates:
        raise InputError(f"{parent} has no scored item that people may answer.")
    real, simulated = _model_scores(for_people, studies)
    subset = choose_subset(candidates, real or simulated, given["size"], given["seed"])
    method = subset.summary()
    if simulated and not real:
        method = f"The models that guided this choice are simulated.\n{method}"
    unscored = [id for id, entry in for_people.items() if entry.role != Role.SCORED]
    with transaction.atomic():
        item_set = derive_set(parent, given["slug"], [*subset.item_ids, *unscored], method)
        item_set.guides.set(studies)
    return item_set


def studies_using(parent: ItemSet) -> QuerySet[Study]:
    return Study.objects.filter(blocks__item_set__bank=parent.bank_id).distinct()


def _model_scores(
    entries: dict[str, SetEntry], studies: Iterable[Study]
) -> tuple[dict[str, dict[str, float]], dict[str, dict[str, float]]]:
    """Real and simulated models' scores by item id. A model in several studies counts once."""
    from analysis.subset import item_scores

    real: dict[str, dict[str, float]] = {}
    simulated: dict[str, dict[str, float]] = {}
    for study in studies:
        ids = {}
        for item in table_items(study).values():
            id, digest, _ = item.match
            # Other wording is another item. An imported stub has only its id to go by.
            if id in entries and digest in ("", entries[id].version.digest):
                ids[item.label] = id
        rows = [row for row in trial_rows(study) if row.kind is Kind.MODEL and row.item in ids]
        made_up = {row.cohort for row in rows if row.origin is Origin.SIMULATED}
        for model, scores in item_scores(rows).items():
            known = (simulated if model in made_up else real).setdefault(model, {})
            for label, score in scores.items():
                known.setdefault(ids[label], score)
    return real, simulated
