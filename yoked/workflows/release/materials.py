"""What respondents were given: consent texts, prompts, items, and the design as a study file."""

import json
import re
from collections.abc import Sequence

from django.db.models import Value

from analysis.wording import listed
from items.builtin import FORMS
from items.models import Bank
from items.spec import OWN_TEXT, Format, Key, Stimulus
from participants.consent.documents import GUARDIAN, current_consent, text_for
from participants.models import Consent, ConsentDocument, GuardianConsent
from participants.recruitment.bonus_terms import BonusTerms, bonus_terms
from participants.recruitment.models import BonusScheme
from studies.design import arms_of, in_arm
from studies.keys import keys_of_study
from studies.models import Study
from studies.trial_table.items import TableItem, table_items
from studies.trial_table.values import Kind
from yoked.workflows.design.previews import every_preview_step
from yoked.workflows.release.codebook import DataTable, variables
from yoked.workflows.release.collection import Collected
from yoked.workflows.release.trials import OpenItem
from yoked.workflows.study_files.dumping import design_of
from yoked.workflows.study_files.schema import ConsentDesign, Design


def material_files(
    study: Study, items: Sequence[TableItem], collected: Collected
) -> dict[str, bytes]:
    read = _consents_read(study, collected)
    texts = {name: text_for(*each) + "\n" for name, each in read.items()}
    if collected.cohorts:
        documents = {document for document, _, _ in read.values()}
        texts["study.toml"] = _design(study, collected, current_consent(study) in documents).toml()
        texts["prompts.md"] = _prompts(study, items, collected)
    if bonus := bonus_offered(study, collected):
        texts["bonus.md"] = bonus.text + "\n"
    return {f"materials/{name}": text.encode() for name, text in texts.items()}


def bonus_offered(study: Study, collected: Collected) -> BonusTerms | None:
    promised = BonusScheme.objects.filter(study=study, promised__gt=0).exists()
    return bonus_terms(study) if promised and collected.enrolments else None


def _design(study: Study, collected: Collected, with_consent: bool) -> Design:
    """Only of the blocks and cohorts that have answers here. A bank with an item that nobody
    answered is named, and not written out."""
    items, asked = table_items(study), collected.items
    slots = [(item.slot, item.label in asked) for item in items.values()]
    answered = {block for (block, _), item in items.items() if item.label in asked}
    partly = {slot.block.item_set.bank_id for slot, seen in slots if not seen}
    design = design_of(study, lambda bank: bank.may_republish and bank.pk not in partly)
    own = study.blocks.exclude(protocol=None).values_list("pk", flat=True)
    design.blocks = [block for pk, block in zip(own, design.blocks, strict=True) if pk in answered]
    for block in design.blocks:
        if not block.item and block.items not in FORMS:
            block.digest = ""  # it covers the keys, which could be tried until it matches
    used = {block.protocol for block in design.blocks}
    used |= {slot.protocol.name for slot, seen in slots if seen and slot.protocol}
    used |= {arm.protocol for arm in design.arms}
    used |= {part for name in used for part in name.split(" + ")}
    design.protocols = [each for each in design.protocols if each.name in used]
    design.wording = {name: each for name, each in design.wording.items() if name in used}
    design.cohorts = [each for each in design.cohorts if each.name in collected.cohorts]
    runs = study.runs.select_related("cohort")
    design.models = [
        model
        for run, model in zip(runs, design.models, strict=True)
        if run.cohort.name in collected.cohorts
    ]
    if not with_consent:
        design.consent = ConsentDesign()
    if not bonus_offered(study, collected):
        design.bonus = None
    # With the seed, a known participant's name would give their option orders, and so them.
    return design.model_copy(update={"seed": None})


def item_table(
    study: Study, items: Sequence[TableItem], collected: Collected
) -> tuple[DataTable, dict[str, OpenItem], list[str]]:
    """Also the items that may be republished, and the names of the other items' banks."""
    keys = keys_of_study(study)
    banks = Bank.objects.filter(sets__blocks__study=study).in_bulk()
    lines, open_items, closed, asked = [], {}, set(), collected.items
    for item in items:
        entry, protocol = item.slot.entry, item.slot.protocol
        version, bank = entry.version, banks[entry.version.item.bank_id]
        line = [item.label, entry.dimension, entry.function, entry.role]
        line += [
            protocol.name if protocol and item.label in asked else "",
            bank.source,
            bank.licence,
        ]
        if bank.may_republish:
            accepted = keys.get(version.pk, Key()).accepted
            open_items[item.label] = OpenItem(bool(version.options) if protocol else None, accepted)
            worded = item.label in collected.worded
            lists = (version.options if worded else (), accepted)
            line += [version.context, version.question] if worded else ["", ""]
            line += [json.dumps(each, ensure_ascii=False) if each else "" for each in lists]
        else:
            line += [""] * 4
            closed.add(bank.slug)
        lines.append(line)
    names = "item dimension function role protocol source item_licence context question options key"
    table = DataTable("items", "One row per item.", variables(*names.split()), lines)
    return table, open_items, sorted(closed)


def _consents_read(
    study: Study, collected: Collected
) -> dict[str, tuple[ConsentDocument, str, str]]:
    """By the name of its file, each document, role and language that someone agreed to."""
    own = Consent.objects.filter(document__study=study)
    guardians = GuardianConsent.objects.filter(document__study=study).annotate(role=Value(GUARDIAN))
    agreed = {
        (document, role, language)
        for given, person in ((own, "enrolment"), (guardians, "invitation__enrolment"))
        for who, document, role, language in given.values_list(
            person, "document", "role", "language"
        )
        if who in collected.enrolments
    }
    documents, read = study.consent_documents.in_bulk(), {}
    for pk, role, language in sorted(agreed):
        reader = "" if role == Consent.Role.SELF else f"-{role}"
        translation = "" if language == "en" else f"-{language}"
        name = f"consent-v{documents[pk].version}{reader}{translation}.md"
        read[name] = documents[pk], role, language
    return read


def _prompts(study: Study, items: Sequence[TableItem], collected: Collected) -> str:
    asked = collected.items
    ways = {
        (
            arm.worded(slot.protocol.rules) if arm else slot.protocol.rules,
            f" (arm {arm})" if arm else "",
            *(Format(version.format), bool(version.hint), bool(version.conditions)),
        )
        for arm in arms_of(study)
        for slot in in_arm([item.slot for item in items if item.label in asked], arm)
        for version in [slot.entry.version]
        if slot.protocol
    }
    lead = ["These are Yoked's messages to a model, turn by turn, with placeholders for the item."]
    if models := collected.named(Kind.MODEL):
        lead.append(f"They were given to {listed(models)}.")
    if people := collected.named(Kind.HUMAN):
        lead.append(
            f"In {listed(people)}, people's pages had these instructions and questions, in the "
            "language of the page and without the last line on format."
        )
    parts = ["# Prompts", " ".join([*lead, collected.unknown]).strip()]
    for protocol, within, format, hint, conditions in sorted(
        ways, key=lambda w: (w[0].name, *w[1:])
    ):
        options = ("{option}", OWN_TEXT if protocol.name == "self-recognition" else "{option}")
        stimulus = Stimulus(
            "{question}",
            format,
            options if format in (Format.CHOICE, Format.MULTI) else (),
            "{context}",
            ("{condition}", "{condition}") if conditions else (),
            "{hint}" if hint else "",
        )
        extras = (", with a hint" if hint else "") + (", with conditions" if conditions else "")
        parts.append(f"## {protocol.name}{within}: {format} items{extras}")
        for scene in every_preview_step(protocol, stimulus, study.instructions):
            parts += [f"{each['role']}:\n\n{_fenced(each['content'])}" for each in scene.messages]
            if not scene.messages:
                parts += [f"people only:\n\n{_fenced(note)}" for note in scene.prompt.notes]
    runs = study.runs.exclude(system_prompt="").filter(cohort__name__in=collected.cohorts)
    for run in runs.select_related("cohort"):
        parts += [f"## Before the instructions, for {run.cohort}", _fenced(run.system_prompt)]
    return "\n\n".join(parts) + "\n"


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
