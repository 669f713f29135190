"""Where a study's protocols, arms and blocks do not suit its items."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from django.db.models import Q

from items.graders.lines import has_layout
from items.media import REFERENCE, has_image
from items.models import ItemVersion
from items.spec import LETTERS, Format, Grader, Role
from studies.assignment.advice import advises, awaited_advice, fix_advice
from studies.assignment.dealing import units_of
from studies.design import Slot, arms_of, deliverable_slots, in_arm, slots_of_block
from studies.keys import study_keys
from studies.models import Block, Cohort, Study
from studies.protocol.fields import ANSWER
from studies.protocol.option_order import join_letters
from studies.protocol.placeholders import ADVICE, names_in
from studies.protocol.presets import FOLLOW_UPS
from studies.protocol.steps import Protocol
from studies.setting_fields import SettingError
from studies.trial_table.columns import label_name
from studies.trial_table.values import Kind
from tablefiles.errors import InputError

_SINGULAR = {"have": "has", "are": "is"}


def check_block(block: Block) -> None:
    """Refuse what could not be asked, or would do nothing. The block is stored already."""
    arms = arms_of(block.study)
    own = block.study.protocols.exists()
    if not (any(arms) or own or block.deals or block.factors):
        return
    slots = slots_of_block(block)
    named = {name for slot in slots for name in slot.entry.values}
    if lacking := [name for name in block.factors if name not in named or not label_name(name)]:
        known = ", ".join(sorted(named)) or "none"
        raise SettingError(factors=f"No item has a column “{lacking[0]}”. They have: {known}.")
    if any(arms) and any(label_name(name) == "arm" for slot in slots for name in slot.factors):
        raise InputError("The items have a factor called “arm”, as the arms do. Rename it.")
    units = units_of(block, [slot for slot in slots if slot.for_people])
    if block.one_per_family and all(len(unit) == 1 for unit in units):
        raise SettingError(one_per_family="No two of the items share a name in the family column.")
    if (block.items_per_person or 0) > len(units):
        raise SettingError(items_per_person=f"A person can get at most {len(units):,} here.")
    for arm in arms:
        for slot, varied in zip(slots, in_arm(slots, arm), strict=True):
            if slot.protocol and varied.protocol:
                _check_rules(slot, slot.protocol.rules, varied.protocol.rules)


def _check_rules(slot: Slot, usual: Protocol, rules: Protocol) -> None:
    if rules.asks(ANSWER) != usual.asks(ANSWER):
        raise InputError(
            f"An arm cannot put {rules.name} in place of {usual.name}: only one asks for an answer."
        )
    if rules.answers_by_points(rules.main_step) and slot.entry.version.format != Format.CHOICE:
        raise InputError(
            f"Protocol {rules.name} takes its answer from points over the options, but item "
            f"{slot.entry} is no single choice among options."
        )


def design_faults(study: Study) -> list[str]:
    """What could not be shown as it is meant. Arms may come after blocks, so this is asked only
    before anyone answers."""
    return _lost_images(study) + (_protocol_faults(study) if study.protocols.exists() else [])


def _lost_images(study: Study) -> list[str]:
    """The first release kept only an image's name, which a model would read and a person not."""
    suspect = Q()
    for part in ("question", "context", "hint", "options", "conditions"):
        suspect |= Q(**{f"{part}__icontains": "!["})
    versions = ItemVersion.objects.filter(suspect, entries__item_set__blocks__study=study)
    for version in versions.iterator():
        if any(has_image(REFERENCE.sub("", text)) for text in version.stimulus.texts):
            return [f"Item {version} names an image that is not here. Import it with its file."]
    return []


def _protocol_faults(study: Study) -> list[str]:
    faults: list[str] = []
    named: dict[tuple[str, str], bool] = {}
    for (rules, where), slots in _by_protocol(study).items():
        unfilled = sorted(names_in(rules.instructions)) if rules.fills_names else ()
        faults += [
            f"The instructions of {where} name {{{name}}}, which only an arm can fill."
            for name in unfilled
        ]
        cells = (slot.entry.columns.get(name, "") for slot in slots for name in rules.names)
        if any(map(has_image, [rules.instructions, *(s.text for s in rules.steps), *cells])):
            faults.append(f"Only an item can have an image, but {where} would show one.")
        for name in sorted(rules.names):
            has = [_has_value(slot, name) for slot in slots]
            named[where, name] = any(has)
            if name in rules.main_step.names and not all(has):
                faults.append(
                    f"Not every item has the {{{name}}} that {where} needs for its answer."
                )
        faults += _idle_conditions(study, rules, where, slots)
    unknown = [
        f"A step of {where} names {{{name}}}, which is neither a column of its items nor a value "
        f"of an arm. To show the braces themselves, write {{ {name} }}."
        for (where, name), has in named.items()
        if not has
    ]
    return unknown or faults


def _idle_conditions(study: Study, rules: Protocol, where: str, slots: list[Slot]) -> Iterator[str]:
    """Those that could hold, but for none of these items."""
    versions = [slot.entry.version for slot in slots]
    answers = {f.measure for step in rules.steps for f in rules.recorded_by(step) if f.is_answer}
    for number, when in enumerate((step.when for step in rules.steps), 1):
        lead = f"Step {number} of {where} turns on “{when}”, but"
        if when and when.measure in rules.checked.values():
            keys = study_keys(study).exclude(grader=Grader.NONE, answerable=True)
            if {*keys.values_list("version", flat=True)}.isdisjoint(each.pk for each in versions):
                yield f"{lead} none of its items has a key."
        elif when and when.value and when.measure in answers and all(v.options for v in versions):
            letters = LETTERS[: max(len(each.options) for each in versions)]
            if when.value != join_letters({*when.value.split(",")} & {*letters}):
                yield f"{lead} an option is named by its letter, from A to {letters[-1]}."


def _by_protocol(study: Study) -> dict[tuple[Protocol, str], list[Slot]]:
    found: dict[tuple[Protocol, str], list[Slot]] = defaultdict(list)
    for slot, rules, where in _as_asked(study):
        found[rules, where].append(slot)
    return found


def check_may_ask(model: Cohort) -> None:
    """Before a model is sent anything. Unless it is an adviser, this fixes the advice."""
    study = model.study
    if faults := design_faults(study):
        raise InputError(" ".join(faults))
    blocks = study.blocks.exclude(advice_from="")
    if not any(advises(model, block) for block in blocks) and (awaited := fix_advice(study)):
        raise InputError(awaited)


def _has_value(slot: Slot, name: str) -> bool:
    return name in slot.entry.values or (name == ADVICE and bool(slot.block.advice_from))


def _as_asked(study: Study) -> Iterator[tuple[Slot, Protocol, str]]:
    """Each item in each arm, with its protocol there and words for that."""
    slots = deliverable_slots(study, Kind.MODEL)
    for arm in arms_of(study):
        worded: dict[int, Protocol] = {}
        for slot in in_arm(slots, arm):
            assert slot.protocol is not None
            pk, rules = slot.protocol.pk, slot.protocol.rules
            if pk not in worded:
                worded[pk] = arm.worded(rules) if arm else rules
            yield slot, worded[pk], f"{rules.name} (arm {arm})" if arm else rules.name


def design_warnings(study: Study) -> list[str]:
    """What works, but probably not as the researcher expects."""
    unanswerable = set(study_keys(study).filter(answerable=False).values_list("version", flat=True))
    typed = study_keys(study).filter(grader=Grader.TEXT, version__format=Format.TEXT)
    lined = {
        pk for pk, keys in typed.values_list("version", "accepted") if any(map(has_layout, keys))
    }
    found: Counter[str] = Counter()
    unadvised = {block.pk: block for block in study.blocks.exclude(advice_from="")}
    for slot, rules, where in _as_asked(study):
        version = slot.entry.version
        if ADVICE in rules.names:
            unadvised.pop(slot.block.pk, None)
        if slot.entry.role != Role.SCORED:
            continue
        for need in (step.definition.need for step in rules.steps):
            if need and not need.met(version.stimulus):
                found[need.warning.replace("{protocol}", where)] += 1
        for name in sorted(rules.names):
            if not _has_value(slot, name):
                found[f"have no {{{name}}}, so {where} skips the steps that name it"] += 1
        if version.pk in lined:
            found["have a key of several lines, but take one line. Give them the format lines"] += 1
        if version.pk in unanswerable and not any(step.opt_outs for step in rules.steps):
            found[f"are unanswerable, but {where} offers no way to say so"] += 1
    warnings = [_of_items(count, problem) for problem, count in found.items()]
    warnings += [
        f"A block takes advice from {block.advice_from}, but no step shows {{advice}}."
        for block in unadvised.values()
    ]
    awaited = awaited_advice(study)
    return [*warnings, f"{awaited} Until then nobody can join."] if awaited else warnings


def overridden_protocols(study: Study) -> list[str]:
    """Which items get other steps than their block's, and which of its follow-ups they lack."""
    found: Counter[str] = Counter()
    for slot in deliverable_slots(study, Kind.MODEL):
        own, block = slot.protocol, slot.block.protocol
        if own and block and own.pk != block.pk:
            lacking = [m for m in FOLLOW_UPS if block.rules.asks(m) and not own.rules.asks(m)]
            without = ""
            if lacking and own.rules.asks(ANSWER):
                without = f", and so are not asked for {' or '.join(lacking)}"
            found[f"get the steps of {own.name} in place of {block.name}{without}"] += 1
    return [_of_items(count, what) for what, count in found.items()]


def _of_items(count: int, predicate: str) -> str:
    """A sentence, from a predicate in the plural."""
    if count != 1:
        return f"{count:,} items {predicate}."
    verb, _, rest = predicate.replace(" so are not ", " so is not ").partition(" ")
    return f"1 item {_SINGULAR.get(verb, f'{verb}s')} {rest}."
