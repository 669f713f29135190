"""Find the passage that an item is about, in its context or in its question."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from studies.trial_table.columns import passage_digest

Key = TypeVar("Key", bound=Hashable)

SHORTEST = 50
"""In bytes, which suit any script. Questions may well begin alike for less than this."""
LONG = 300
MANY = 25
"""A text under LONG bytes cannot be what more than this many questions are about."""
PROSE = 25
"""A shorter sentence may be a label or an option."""
OWN_SHARE = 0.4
"""If an item adds more than this to a shared text, that text is a rule and the rest its case."""
LEADS_TO = 3
"""A short text that goes with this many different, longer passages introduces them."""

_SENTENCE_END = re.compile(r"[.!?:。！？](?:(?<=[。！？])|(?=\s)|(?<!:)[\"”’)](?=\s))")
_ASKS = ("?", "？", "か。")
_STATEMENT = re.compile(r"[.!。！][\"”’)]?$")
_INSTRUCTION = re.compile(
    r"\W*(please|read|answer|choose|select|pick|solve|decide|give|reply|respond|write|think|use"
    r"|complete|fill|work out|calculate|compute|say|indicate|classify|identify"
    r"|(state|rate|judge) (the|each|your|this|these|an?|how|what|whether|which|if|only|all)"
    r"|determine|translate|provide|explain|do not|don['’]t|there is (only|exactly) one|only one"
    r"|exactly one|you (will|are to|must|may|should|are an?|are given)|your (task|answer)"
    r"|instructions?|the following|below|here (is|are)|in this (task|test|section)"
    r"|this (task|test|question|section)|for each)\b"
    r"|.*(\b(questions?(?! of)|the (correct|best|right) (answer|option)|your answer"
    r"|multiple.choice)\b"
    r"|ください|下さい|なさい|(答えよ|選べ|せよ|述べよ|求めよ)[。．]?$|[시세]오|세요)",
    re.IGNORECASE,
)


class ItemText(NamedTuple):
    context: str
    question: str
    function: str = ""
    subtype: str = ""

    @property
    def kinds(self) -> set[tuple[str, str]]:
        """Its function, and its kind of problem within that."""
        return {(self.function, ""), (self.function, self.subtype)} - {("", "")}


def passages(items: Mapping[Key, ItemText]) -> dict[Key, str]:
    """The digest of each item's passage, for those that have one.

    A stock line is no passage: an instruction, the opening of most items of the study or of all
    of a function or subtype, a short text that very many items share, or one that introduces
    passages.
    """
    sizes = Counter(kind for item in items.values() for kind in item.kinds)

    def everywhere(keys: Sequence[Key]) -> bool:
        kinds = Counter(kind for key in keys for kind in items[key].kinds)
        whole = (n == sizes[kind] > 2 for kind, n in kinds.items())
        return 3 * len(keys) > 2 * len(items) or any(whole)

    within = _shared_anywhere(items, everywhere)

    def introduces(text: str, keys: Sequence[Key]) -> bool:
        longer = {within[key] for key in keys if len(within.get(key, "")) > len(text)}
        return len(longer) >= LEADS_TO and len(text.encode()) < LONG

    found: dict[Key, str] = {}
    by_context = defaultdict(list)
    for key, item in items.items():
        by_context[" ".join(item.context.split())].append(key)
    for context, keys in by_context.items():
        content = _content(_sentences(items[keys[0]].context))
        if content and not (_too_short(content, len(keys), 0) or introduces(content, keys)):
            found |= dict.fromkeys(keys, passage_digest(context))

    # The last sentence is the question itself.
    openings = {k: _sentences(item.question)[:-1] for k, item in items.items() if k not in found}
    # Items whose first sentences agree, how many do, and what those say apart from stock lines
    branches = [(list(openings), 0, "")]
    while branches:
        keys, depth, text = branches.pop()
        by_sentence = defaultdict(list)
        for key in keys:
            if depth < len(openings[key]):
                by_sentence[openings[key][depth]].append(key)
        for sentence, alike in by_sentence.items():
            if len(alike) < 2:
                continue
            # A short opening of very many items is stock once they part.
            start = "" if len(keys) > max(MANY, len(alike)) else text
            longer = f"{start} {_content([sentence])}".strip()
            if everywhere(alike) or introduces(longer, alike):
                longer = ""
            if _too_short(longer, len(alike), SHORTEST):
                branches.append((alike, depth + 1, longer))
            else:
                found |= dict.fromkeys(alike, passage_digest(longer))

    sharing = Counter(found.values())
    alone = (key for key in within if sharing[found.get(key, "")] < 2)
    return found | {key: passage_digest(within[key]) for key in alone}


def _shared_anywhere(
    items: Mapping[Key, ItemText], everywhere: Callable[[Sequence[Key]], bool]
) -> dict[Key, str]:
    """The longest text that each item shares with others, wherever it stands. Stock lines are
    common after a question, so it takes two sentences or a long one."""
    said = {
        key: [s for s in _sentences(f"{item.context}\n{item.question}") if not s.endswith(_ASKS)]
        for key, item in items.items()
    }
    holders = defaultdict(list)
    for key, sentences in said.items():
        for sentence in dict.fromkeys(sentences):
            holders[sentence].append(key)
    shared: defaultdict[tuple[Key, ...], list[str]] = defaultdict(list)
    for sentence, keys in holders.items():
        if len(keys) > 1 and len(sentence.encode()) >= PROSE and _STATEMENT.search(sentence):
            shared[tuple(keys)] += filter(None, [_content([sentence])])
    found: dict[Key, str] = {}
    for alike, sentences in sorted(shared.items(), key=lambda pair: sum(map(len, pair[1]))):
        text = " ".join(sentences)
        if _too_short(text, len(alike), SHORTEST if len(sentences) > 1 else LONG // 2):
            continue
        # A function may be named after its passage.
        if (len(text.encode()) < LONG or len(alike) > MANY) and everywhere(alike):
            continue
        own = (sum(len(s) for s in said[key] if len(holders[s]) < len(alike)) for key in alike)
        if all(length <= OWN_SHARE * len(text) for length in own):
            found |= dict.fromkeys(alike, text)
    return found


def _too_short(text: str, items: int, least: int) -> bool:
    return len(text.encode()) < (LONG if items > MANY else least)


def _sentences(text: str) -> list[str]:
    lines = _SENTENCE_END.sub(lambda end: f"{end[0]}\n", text).split("\n")
    parts = (" ".join(line.split()) for line in lines)
    return [part for part in parts if part]


def _content(sentences: Sequence[str]) -> str:
    return " ".join(sentence for sentence in sentences if not _INSTRUCTION.match(sentence))
