"""Compare the wording of items that different programs have stored."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from html.parser import HTMLParser

from items.files.choices import read_choices
from items.spec import LETTERS
from tablefiles.cells import CellError, trim

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2212\u2013", "''\"\"--", "\u200b\ufeff")
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}|`)(?=\S)([^*`\n]+)(?<=\S)\1(?![\w*])")
_OPTION_LINE = re.compile(r"^[ \t]*\(?([A-Z])[.):][ \t]+(\S.*)$", re.MULTILINE)
_TAG = re.compile(r"</[a-z][a-z0-9]*>|<(br|hr|img|p|div)(\s[^<>]*)?/?>|&#?\w+;", re.IGNORECASE)
_INLINE_TAGS = {"a", "b", "code", "em", "font", "i", "mark", "span", "strong", "sub", "sup", "u"}


def plain(text: str) -> str:
    """Without differences of layout. Case and punctuation stay: they can make another item."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY).split())


def without_emphasis(markdown: str) -> str:
    return _EMPHASIS.sub(r"\2", markdown)


def digest(text: str) -> str:
    return hashlib.sha256(plain(without_emphasis(text)).encode()).hexdigest()[:16]


def contains(text: str, part: str) -> bool:
    whole, wanted = (plain(without_emphasis(each)) for each in (text, part))
    return bool(re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", whole))


@dataclass(frozen=True)
class Fingerprint:
    """Enough of an item's wording to recognise it and its options, but not to show it."""

    text: str = ""
    options: tuple[str, ...] = ()

    @classmethod
    def of(cls, text: str, options: Sequence[str]) -> "Fingerprint":
        return cls(digest(text), tuple(map(digest, _unlabelled(options))))

    @classmethod
    def read(cls, stored: str) -> "Fingerprint":
        text, *options = stored.split(" ")
        return cls(text, tuple(options))

    def __str__(self) -> str:
        return " ".join((self.text, *self.options))

    @property
    def in_any_order(self) -> tuple[str, ...]:
        return self.text, *sorted(self.options)

    def letters_of(self, shown: "Fingerprint") -> str:
        """This item's own letters in the order of `shown`, or "" if the options differ."""
        if sorted(self.options) != sorted(shown.options):
            return ""
        free = dict(zip(LETTERS, self.options, strict=False))
        letters = ""
        for option in shown.options:
            letters += next(letter for letter, own in free.items() if own == option)
            del free[letters[-1]]
        return letters


def _unlabelled(options: Sequence[str]) -> Sequence[str]:
    """As an item file is read: "A. Paris" is the option "Paris"."""
    try:
        texts = read_choices(list(options)).texts if options else ()
    except CellError:
        return options
    return texts if len(texts) == len(options) else options


def listed_options(prompt: str) -> tuple[str, tuple[str, ...]]:
    """The text before the prompt's last list of options A, B, C..., and those options."""
    run: list[re.Match[str]] = []
    for line in _OPTION_LINE.finditer(prompt):
        if line[1] == "A":
            run = [line]
        elif run and line[1] == LETTERS[len(run) : len(run) + 1]:
            run.append(line)
    # Where another question follows the list, the list belongs to a worked example.
    if len(run) < 2 or prompt[run[-1].end() :].strip().count("\n") > 1:
        return prompt, ()
    return prompt[: run[0].start()], tuple(trim(line[2]) for line in run)


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_endtag(tag)
        if source := dict(attrs).get("src"):
            self.parts.append(f"[{source}]")  # items may differ in nothing but their pictures

    def handle_endtag(self, tag: str) -> None:
        if tag not in _INLINE_TAGS:
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        if self.cdata_elem is None:  # not a script or a style sheet
            self.parts.append(data)


def text_of_html(html: str) -> str:
    if not _TAG.search(html):
        return trim(html)
    reader = _Reader()
    reader.feed(html.replace("<![", "&lt;!["))  # the parser raises on unknown marked sections
    reader.close()
    return trim("".join(reader.parts))
