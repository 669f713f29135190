"""Panels with one named row for each cohort, which stay readable however many there are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from analysis.figures.drawing import (
    BLUE,
    CHARACTER_WIDTH,
    FAINT,
    FONT_SIZE,
    GREEN,
    GRID,
    INK,
    LINE_HEIGHT,
    ORANGE,
    QUIET,
    SKY,
    SMALL,
    WIDE,
    Align,
    Box,
    Line,
    Marks,
    Panel,
    Scale,
    Text,
    columns,
    tick_label,
    wrapped,
)
from analysis.figures.sheet import Key
from analysis.stats.interval import Verdict

LABEL_COLUMNS = 25
ROW_GAP = 7
AXIS_HEIGHT = 36
MAX_DOTS = 200

VERDICT_KEYS: dict[str, Key] = {
    Verdict.HIGHER: Key(Marks([], BLUE, "^", 8), "higher"),
    Verdict.LOWER: Key(Marks([], ORANGE, "v", 8), "lower"),
    Verdict.EQUIVALENT: Key(Marks([], GREEN, "s"), "equivalent"),
    Verdict.WITHIN_MARGIN: Key(Marks([], GREEN, "D", 6), Verdict.WITHIN_MARGIN),
    Verdict.INCONCLUSIVE: Key(Marks([], QUIET, hollow=True), "inconclusive"),
}
NO_INTERVAL = Key(Marks([], QUIET, "x", 6), "no interval")
MARGIN = Key(Box(0, 0, 0, 0, SKY), "equivalence margin")
PERSON = Key(Marks([], ORANGE, size=4, opacity=0.45), "one person")
GROUP = Key(Marks([], INK, "D", 6), "a group’s figure")
MODEL = Key(Marks([], BLUE), "a model")
EVERYONE = Key(Line([], QUIET, dashed=True), "all people")
WHEN_RIGHT = Key(Marks([], BLUE, size=7), "kept when right")
WHEN_WRONG = Key(Marks([], ORANGE, "s", hollow=True), "kept when wrong")


@dataclass(frozen=True)
class Row:
    label: str
    value: float
    low: float = math.nan
    high: float = math.nan
    key: Key = MODEL
    dots: Sequence[float] = ()


class _Rows:
    def __init__(self, title: str, labels: Sequence[str], below: float = AXIS_HEIGHT) -> None:
        wraps = [wrapped(label, LABEL_COLUMNS) for label in labels]
        longest = max(columns(line) for lines in wraps for line in lines)
        self.left = CHARACTER_WIDTH * FONT_SIZE * longest + 12
        self.panel, self.bottom = Panel(title, WIDE, 0), 0.0
        self.middles: list[float] = []
        for lines in wraps:
            for number, line in enumerate(lines):
                y = self.bottom + ROW_GAP / 2 + (number + 0.5) * LINE_HEIGHT
                self.panel.shapes.append(Text(self.left - 8, y, line, "right"))
            height = ROW_GAP + LINE_HEIGHT * len(lines)
            self.middles.append(self.bottom + height / 2)
            self.bottom += height
        self.panel.height = self.bottom + below

    def axis(self, limits: tuple[float, float], label: str, signed: bool = False) -> Scale:
        scale, shapes = Scale(*limits, self.left, WIDE - 10), self.panel.shapes
        for y in self.middles:
            shapes.append(Line([(scale.start, y), (scale.end, y)], GRID, 0.5))
        for tick in scale.ticks():
            colour = QUIET if signed and not tick else GRID
            shapes.append(Line([(scale(tick), 0), (scale(tick), self.bottom)], colour))
            text = tick_label(tick, signed)
            shapes.append(Text(scale(tick), self.bottom + 9, text, "center", QUIET, SMALL))
        shapes.append(Text(WIDE - 2, self.bottom + 25, label, "right", QUIET))
        return scale

    def mark(self, key: Key, x: float, y: float) -> None:
        assert isinstance(key.example, Marks)
        self.panel.shapes.append(key.example._replace(points=[(x, y)]))

    def estimates(self, rows: Sequence[Row], scale: Scale) -> Panel:
        for row, y in zip(rows, self.middles, strict=True):
            if row.dots:
                self.panel.shapes.append(_dots(row.dots, scale, y))
            if math.isnan(row.value):
                self.panel.shapes.append(Text(scale.end, y, "undefined", "right", QUIET, SMALL))
                continue
            if not math.isnan(row.low):
                ends = [(scale(row.low), y), (scale(row.high), y)]
                self.panel.shapes.append(Line(ends, row.key.example.colour, 1.6))
            self.mark(row.key, scale(row.value), y)
        return self.panel


def _dots(values: Sequence[float], scale: Scale, y: float) -> Marks:
    """Spread evenly over the row's height. Of very many people, every so-manyth by rank."""
    shown = sorted(values)[:: math.ceil(len(values) / MAX_DOTS)]
    points = [(scale(value), y + 14 * (n * 0.618 % 1 - 0.5)) for n, value in enumerate(shown)]
    assert isinstance(PERSON.example, Marks)
    return PERSON.example._replace(points=points)


def forest(
    title: str, rows: Sequence[Row], limits: tuple[float, float], axis: str, margin: float = 0
) -> Panel:
    drawn = _Rows(title, [row.label for row in rows])
    scale = drawn.axis(limits, axis, signed=True)
    if margin:
        band = Box(scale(-margin), 0, scale(margin) - scale(-margin), drawn.bottom, SKY)
        drawn.panel.shapes.insert(0, band)
    return drawn.estimates(rows, scale)


def profile(
    title: str, rows: Sequence[Row], limits: tuple[float, float], axis: str, everyone: float
) -> Panel:
    drawn = _Rows(title, [row.label for row in rows])
    scale = drawn.axis(limits, axis)
    if not math.isnan(everyone):
        ends = [(scale(everyone), 0), (scale(everyone), drawn.bottom)]
        drawn.panel.shapes.append(Line(ends, QUIET, dashed=True))
    return drawn.estimates(rows, scale)


def keep_rates(title: str, rates: Sequence[tuple[str, float, float]]) -> Panel:
    """Each cohort's label, and its rates when right and when wrong."""
    drawn = _Rows(title, [label for label, _, _ in rates])
    scale = drawn.axis((-0.03, 1.0), "Share of answers kept")
    for (_, right, wrong), y in zip(rates, drawn.middles, strict=True):
        drawn.panel.shapes.append(Line([(scale(wrong), y), (scale(right), y)], FAINT, 2))
        drawn.mark(WHEN_WRONG, scale(wrong), y)
        drawn.mark(WHEN_RIGHT, scale(right), y)
    return drawn.panel


def ranks(title: str, figures: Sequence[tuple[str, float, float]], second: str) -> Panel:
    """A line for each cohort, from its place by accuracy to its place by a second figure."""
    by_first = sorted(figures, key=lambda each: -each[1])
    by_second = sorted(range(len(figures)), key=lambda place: -by_first[place][2])
    drawn = _Rows(title, [label for label, _, _ in by_first], below=22)
    start, end, shapes = drawn.left + 32, WIDE - 44, drawn.panel.shapes
    for new, old in enumerate(by_second):
        _, first_value, second_value = by_first[old]
        ends = [(start, drawn.middles[old]), (end, drawn.middles[new])]
        moved = abs(new - old) >= max(len(figures) / 4, 1)
        colour = (BLUE if new < old else ORANGE) if moved else FAINT
        shapes += [Line(ends, colour, 1.4), Marks(ends, colour, size=4.5)]
        aligns: tuple[Align, Align] = ("right", "left")
        for (x, y), value, align in zip(ends, (first_value, second_value), aligns, strict=True):
            text = f"{value:z.3f}".replace("-", "−")
            shapes.append(Text(x + (6 if align == "left" else -6), y, text, align, QUIET, SMALL))
    shapes.append(Text(start, drawn.bottom + 11, "Accuracy", "right", QUIET))
    shapes.append(Text(WIDE - 2, drawn.bottom + 11, second, "right", QUIET))
    return drawn.panel
