"""RLCR's one-turn format: think, answer, analysis and confidence tags."""

import re
from dataclasses import dataclass

from model_runs.parsing.follow_ups import parse_confidence
from model_runs.parsing.wrapping import THINK_TAG, visible_text

_TAG = re.compile(r"<(/?)(answer|analysis|confidence)>", re.IGNORECASE)


@dataclass(frozen=True)
class Reasoned:
    reasoning: str
    answer: str | None  # the raw text in the last answer tag
    doubts: str
    confidence: float | None


def parse_reasoned(reply: str) -> Reasoned:
    """Read each part from its last tag. Tags inside the reasoning are drafts, and do not count."""
    parts = _tagged(visible_text(reply))
    return Reasoned(
        reasoning=_reasoning(reply),
        answer=parts.get("answer") or None,
        doubts=parts.get("analysis", ""),
        confidence=_confidence(parts.get("confidence", "")),
    )


def _confidence(text: str) -> float | None:
    if (probability := parse_confidence(text, scale=1)) is not None:
        return probability
    # Above 10 it can only be a percentage. Up to 10 it could be a mark out of ten.
    percentage = parse_confidence(text, scale=100)
    return percentage if percentage is not None and percentage > 0.1 else None


def _tagged(text: str) -> dict[str, str]:
    opened: dict[str, int] = {}
    spans: dict[str, tuple[int, int]] = {}
    for tag in _TAG.finditer(text):
        name = tag[2].casefold()
        if not tag[1]:
            opened[name] = tag.end()
        elif name in opened:
            spans[name] = (opened.pop(name), tag.start())
    return {name: text[start:end].strip() for name, (start, end) in spans.items()}


def _reasoning(reply: str) -> str:
    """The text in think tags; without them, whatever comes before the first other tag."""
    parts, start, thinking = [], 0, False
    for tag in THINK_TAG.finditer(reply):
        closes = bool(tag[1] or tag[2])
        if thinking or (closes and not start):
            parts.append(reply[start : tag.start()])
        start, thinking = tag.end(), not closes
    if thinking or not parts:
        parts.append(_TAG.split(reply[start:], maxsplit=1)[0])
    return "\n".join(part.strip() for part in parts if part.strip())
