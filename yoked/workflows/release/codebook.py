"""A release's data tables, and their descriptions: a codebook, Psych-DS and Croissant 1.1."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from analysis.exports.selection import TYPES
from studies.trial_table.csv_text import csv_records
from yoked.workflows.release.options import LICENCES, ReleaseOptions


@dataclass(frozen=True)
class Variable:
    name: str
    meaning: str
    kind: type = str


@dataclass(frozen=True)
class DataTable:
    name: str
    about: str
    variables: Sequence[Variable]
    lines: Sequence[Sequence[object]]

    @property
    def path(self) -> str:
        return f"data/description-{self.name}_data.csv"

    def content(self) -> bytes:
        return "".join(csv_records([each.name for each in self.variables], self.lines)).encode()


_TRIALS = {
    "respondent": "A person's pseudonym in this release alone, or a model's name",
    "kind": "human or model",
    "cohort": "The group of people, or the model",
    "item": "The item's id",
    "repeat": "Which of the respondent's passes at the item this is, from 1",
    "dimension": "The dimension that the item counts towards",
    "function": "The function, within that dimension",
    "answer": "The option's letter in the item's own order, or the text; may be withheld",
    "status": "given, abstained, declined, unparsed, refused, truncated or timed_out",
    "correct": "1 if the answer is right and 0 if not",
    "score": "Credit for the answer, from 0 to 1",
    "confidence": "The stated probability of being right, from 0 to 1",
    "confidence_rating": "Confidence on an ordered scale that is not a probability",
    "keep": "1 if the answer was kept and 0 if it was withdrawn",
    "bet": "1 if the respondent bet on the answer",
    "can_solve": "1 if the respondent said beforehand that they could solve it",
    "answerable": "0 if the item has no single answer",
    "path": "The choice made before answering: answer, hint or decline",
    "attribution": "Why no answer was given: data (the question) or model (the respondent)",
    "rt_ms": "How long the answer took, in milliseconds",
    "rating": "A self-report, from 1 to 5",
    "conditions": "The numbers of the conditions that were named as needed",
    "conditions_f1": "F1 of those against the conditions that were needed",
    "guess": "A best guess after abstaining",
    "guess_correct": "1 if that guess is right",
    "reasoning": "The reasoning that the protocol asked for; may be withheld",
    "doubts": "What might be wrong, in the respondent's words; may be withheld",
    "continuation": "The text that the respondent wrote to continue the item",
    "unread": "Follow-up questions whose reply could not be read",
    "scoring": "The rule by which the item's function is scored",
    "role": "scored, practice or attention; only scored items enter results",
    "family": "Shared by items that are built on one passage or problem",
    "position": "The trial's place in the respondent's sequence, from 1",
    "option_order": "The item's own letters in the order shown",
    "origin": "live, imported, or simulated by a program",
    "excluded": "Why the researchers left the respondent out of the analysis, if they did",
    "may_publish": "1 if the person was asked separately about publication, and agreed",
    "out_of_reach": "1 if the item was made too hard to solve without tools",
    "maybe_late": "1 if the answer arrived after the time limit but may have been given within it",
}
_OTHERS = {
    "finished": "0 if the person stopped before the end",
    "protocol": "The protocol that the item was given with; see materials/prompts.md",
    "source": "Where the item comes from",
    "item_licence": "The licence of the item's text",
    "context": "The passage before the question; empty where the licence forbids publishing",
    "question": "The question; empty where the licence forbids publishing",
    "options": "The options as a JSON list, in the item's own order",
    "key": "The accepted answers as a JSON list",
}


def variables(*names: str) -> list[Variable]:
    kinds = TYPES | {"finished": bool}
    return [Variable(name, (_TRIALS | _OTHERS)[name], kinds.get(name, str)) for name in names]


def codebook(tables: Sequence[DataTable]) -> bytes:
    kinds = {bool: "1 or 0", int: "integer", float: "number", str: "text"}
    lines = [(t.path, v.name, kinds[v.kind], v.meaning) for t in tables for v in t.variables]
    return "".join(csv_records(["file", "variable", "type", "meaning"], lines)).encode()


_CROISSANT_TERMS = (
    "citeAs column equivalentProperty extract field fileObject fileProperty fileSet format "
    "includes isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated "
    "replace samplingRate separator source subField transform isArray arrayShape containedIn"
)
_CROISSANT_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _CROISSANT_TERMS.split()},
}
# Flags are floats here, because Croissant's reader cannot give an empty cell as an integer.
_DATA_TYPES = {bool: "sc:Float", int: "sc:Float", float: "sc:Float", str: "sc:Text"}


@dataclass(frozen=True)
class About:
    slug: str
    title: str
    description: str
    day: date
    options: ReleaseOptions

    @property
    def citation(self) -> str:
        who = "; ".join(self.options.creators) or "The study's researchers"
        return f"{who} ({self.day.year}). {self.title} [Data set]. {self.options.url}".strip()

    def shared_fields(self) -> dict[str, Any]:
        people = [{"@type": "Person", "name": name} for name in self.options.creators]
        return {
            "@type": "Dataset",
            "name": self.title,
            "description": self.description,
            "license": LICENCES[self.options.licence],
            "url": self.options.url or "README.md",
            "creator": people or [{"@type": "Organization", "name": "The study's researchers"}],
            "datePublished": self.day.isoformat(),
            "version": "1.0.0",
        }


def psych_ds(about: About, tables: Sequence[DataTable]) -> bytes:
    meanings = {each.name: each.meaning for table in tables for each in table.variables}
    measured = [
        {"@type": "PropertyValue", "name": name, "description": meaning}
        for name, meaning in meanings.items()
    ]
    head = {"@context": "https://schema.org/", **about.shared_fields()}
    return _json({**head, "variableMeasured": measured})


def croissant(about: About, tables: Sequence[DataTable], files: Mapping[str, bytes]) -> bytes:
    return _json(
        {
            "@context": _CROISSANT_CONTEXT,
            **about.shared_fields(),
            "@type": "sc:Dataset",
            "conformsTo": "http://mlcommons.org/croissant/1.1",
            "citeAs": about.citation,
            "distribution": [
                {
                    "@type": "cr:FileObject",
                    "@id": f"{table.name}.csv",
                    "name": f"{table.name}.csv",
                    "contentUrl": table.path,
                    "encodingFormat": "text/csv",
                    "sha256": hashlib.sha256(files[table.path]).hexdigest(),
                }
                for table in tables
            ],
            "recordSet": [_record_set(table) for table in tables],
        }
    )


def _record_set(table: DataTable) -> dict[str, Any]:
    file = {"@id": f"{table.name}.csv"}
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{table.name}/{each.name}",
            "name": each.name,
            "description": each.meaning,
            "dataType": _DATA_TYPES[each.kind],
            "source": {"fileObject": file, "extract": {"column": each.name}},
        }
        for each in table.variables
    ]
    named = {"@id": table.name, "name": table.name, "description": table.about}
    return {"@type": "cr:RecordSet", **named, "field": fields}


def _json(value: object) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()
