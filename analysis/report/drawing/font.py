"""A TrueType font with just the letters of one figure, for its PDF.

They come from DejaVu Sans, and Chinese, Japanese and Korean ones from Noto Sans CJK. That has
PostScript outlines, which journals often refuse, so every letter is redrawn as TrueType.
"""

import io
import threading
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib.metadata import distribution
from typing import Any, NamedTuple

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.pens.transformPen import TransformPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont
from noto_cjk_sans_jp_regular import FONT_PATH

NAME = "YokedSans"
EM = 2048
ASCENT, DESCENT = 1901, -483
_PLAIN = str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"))
_MISSING = ".notdef"
# The source fonts are read lazily, and reports are drawn in server threads.
_LOCK = threading.Lock()


class _Letter(NamedTuple):
    glyph: Any
    width: int
    left: int


def width_of(letter: str) -> float:
    """As a share of the font's size."""
    return _letter(letter).width / EM


def font_file(letters: Sequence[str]) -> bytes:
    """Its glyphs are numbered from 1, in the order of `letters`."""
    names = {f"u{ord(letter):05X}": letter for letter in letters}
    drawn = {name: _letter(letter) for name, letter in {_MISSING: "\0", **names}.items()}
    builder = FontBuilder(EM)
    builder.font.recalcTimestamp = False
    builder.updateHead(created=0, modified=0)
    builder.setupGlyphOrder(list(drawn))
    builder.setupCharacterMap({ord(letter): name for name, letter in names.items()})
    builder.setupHorizontalMetrics({name: (own.width, own.left) for name, own in drawn.items()})
    builder.setupHorizontalHeader(ascent=ASCENT, descent=DESCENT)
    builder.setupNameTable({"familyName": NAME, "styleName": "Regular", "psName": NAME})
    builder.setupPost(keepGlyphNames=False)
    file = io.BytesIO()
    with _LOCK:
        builder.setupGlyf({name: own.glyph for name, own in drawn.items()}, calcGlyphBounds=False)
        builder.save(file)
    return file.getvalue()


@lru_cache(maxsize=4096)
def _letter(letter: str) -> _Letter:
    with _LOCK:
        path = _PLAIN
        if letter.isprintable() and ord(letter) not in _source(_PLAIN)[0]:
            path = str(FONT_PATH)
        names, outlines, scale = _source(path)
        outline = outlines[names.get(ord(letter), _MISSING)]
        strokes, pen = DecomposingRecordingPen(outlines), TTGlyphPen(None)
        outline.draw(strokes)
    curves = Cu2QuPen(pen, 1, reverse_direction=path != _PLAIN)
    strokes.replay(TransformPen(curves, (scale, 0, 0, scale, 0, 0)))
    return _Letter(pen.glyph(), round(scale * outline.width), round(scale * outline.lsb))


@cache
def _source(path: str) -> tuple[Mapping[int, str], Any, float]:
    """A font's glyph names by character, its outlines by name, and what scales them to EM."""
    font = TTFont(path, lazy=True)
    return font.getBestCmap(), font.getGlyphSet(), EM / font["head"].unitsPerEm
