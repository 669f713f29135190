"""What respondents were given: consent texts, prompts, items, and the design as a study file."""

import json
import re
from collections.abc import Sequence

from items.builtin import FORMS
from items.models import Bank
from items.spec import OWN_TEXT, Format, Key, Stimulus
from participants.consent.documents import GUARDIAN, TRANSLATIONS, text_for
from participants.models import Consent
from participants.recruitment.bonus_terms import bonus_terms
from studies.keys import keys_of_study
from studies.models import Study
from studies.trial_table.stored import TableItem
from yoked.workflows.design.readiness import preview_steps
from yoked.workflows.release.codebook import DataTable, variables
from yoked.workflows.release.trials import OpenItem
from yoked.workflows.study_files.dumping import design_of


def material_files(study: Study, items: Sequence[TableItem]) -> dict[str, bytes]:
    texts = _consent_texts(study)
    if study.blocks.exclude(protocol=None).exists():
        design = design_of(study, lambda bank: bank.may_republish)
        for block in design.blocks:
            if not block.item and block.items not in FORMS:
                block.digest = ""  # it covers the keys, which could be tried until it matches
        # With the seed, a known participant's name would give their option orders, and so them.
        texts["study.toml"] = design.model_copy(update={"seed": None}).toml()
        texts["prompts.md"] = _prompts(study, items)
    if bonus := bonus_terms(study):
        texts["bonus.md"] = bonus.text + "\n"
    return {f"materials/{name}": text.encode() for name, text in texts.items()}


def item_table(
    study: Study, items: Sequence[TableItem]
) -> tuple[DataTable, dict[str, OpenItem], list[str]]:
    """Also the items that may be republished, and the names of the other items' banks."""
    keys = keys_of_study(study)
    banks = Bank.objects.filter(sets__blocks__study=study).in_bulk()
    lines, open_items, closed = [], {}, set()
    for item in items:
        entry, protocol = item.slot.entry, item.slot.protocol
        version, bank = entry.version, banks[entry.version.item.bank_id]
        line = [item.label, entry.dimension, entry.function, entry.role]
        line += [protocol.name if protocol else "", bank.source, bank.licence]
        if bank.may_republish:
            accepted = keys.get(version.pk, Key()).accepted
            open_items[item.label] = OpenItem(bool(version.options) if protocol else None, accepted)
            lists = (version.options, accepted)
            line += [version.context, version.question]
            line += [json.dumps(each, ensure_ascii=False) if each else "" for each in lists]
        else:
            line += [""] * 4
            closed.add(bank.slug)
        lines.append(line)
    names = "item dimension function role protocol source item_licence context question options key"
    table = DataTable("items", "One row per item.", variables(*names.split()), lines)
    return table, open_items, sorted(closed)


def _consent_texts(study: Study) -> dict[str, str]:
    texts = {}
    for document in study.consent_documents.order_by("version"):
        readers = {"": (Consent.Role.SELF, "en")}
        readers |= {
            f"-{name[-2:]}": (Consent.Role.SELF, name[-2:])
            for name in TRANSLATIONS
            if getattr(document, name)
        }
        for role, own in ((GUARDIAN, document.guardian_text), ("assent", document.assent_text)):
            readers |= {f"-{role}": (role, "en")} if own else {}  # type: ignore[dict-item]
        for suffix, (reader, language) in readers.items():
            name = f"consent-v{document.version}{suffix}.md"
            texts[name] = text_for(document, reader, language) + "\n"
    return texts


def _prompts(study: Study, items: Sequence[TableItem]) -> str:
    ways = {
        (slot.protocol, Format(version.format), bool(version.hint), bool(version.conditions))
        for slot in (item.slot for item in items)
        for version in [slot.entry.version]
        if slot.protocol
    }
    parts = [
        "# Prompts",
        "These are the messages that a model was sent, turn by turn, with placeholders for the "
        "item. People read the same instructions and questions, without the last line on format.",
    ]
    for protocol, format, hint, conditions in sorted(ways, key=lambda w: (w[0].name, *w[1:])):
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
        parts.append(f"## {protocol.name}: {format} items{extras}")
        for scene in preview_steps(protocol.rules, stimulus, study.instructions):
            parts += [f"{each['role']}:\n\n{_fenced(each['content'])}" for each in scene.messages]
    for run in study.runs.exclude(system_prompt="").select_related("cohort"):
        parts += [f"## Before the instructions, for {run.cohort}", _fenced(run.system_prompt)]
    return "\n\n".join(parts) + "\n"


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
