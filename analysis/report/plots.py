"""The report's plots. Most have a named row for each cohort, so any number stays readable."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from analysis.report.drawing import (
    CHARACTER_WIDTH,
    FONT_SIZE,
    LINE_HEIGHT,
    NARROW,
    SMALL,
    WIDE,
    XY,
    LegendEntry,
    Panel,
    Scale,
    Style,
    marker,
    stroke,
    text_width,
    wrapped,
)
from analysis.report.drawing.colours import (
    BAND,
    BLUE,
    FAINT,
    GREEN,
    GRID,
    INK,
    ORANGE,
    QUIET,
    VIOLET,
    WHITE,
)
from analysis.stats.arrays import Floats
from analysis.tables.curves import COVERAGE

LABEL_WIDTH = 25  # in letters
ROW_GAP = 7
AXIS_HEIGHT = 36
FEW_IN_BIN = 10
REPLY_HEADINGS = ("right", "wrong", "“data”", "“model”", "other")

NO_INTERVAL = LegendEntry(marker(QUIET, "x", 6), "no interval")
MARGIN = LegendEntry(stroke(BAND, 10), "equivalence margin")
PERSON = LegendEntry(marker(GREEN, size=3.6, alpha=0.35), "one person")
GROUP = LegendEntry(marker(GREEN, "D", 6), "a group’s figure")
MODEL = LegendEntry(marker(VIOLET), "a model")
WHEN_RIGHT = LegendEntry(marker(BLUE, size=7), "kept when right")
WHEN_WRONG = LegendEntry(marker(ORANGE, "s", hollow=True), "kept when wrong")
PERFECT = LegendEntry(stroke(FAINT, dashed=True), "perfect calibration")
BIN = LegendEntry(marker(INK, size=5), "a bin; its area grows with its share of the trials")
THIN_BIN = LegendEntry(marker(INK, size=4, hollow=True), f"under {FEW_IN_BIN} trials")
PEOPLE = LegendEntry(stroke(GREEN, 1.2, dashed=True), "all people")


@dataclass(frozen=True)
class PlottedEstimate:
    label: str
    value: float
    low: float
    high: float
    kind: LegendEntry


def tick_label(value: float, signed: bool = False) -> str:
    return f"{value:{'+' if signed else ''}.4g}".replace("-", "−") if value else "0"


class _NamedRows:
    def __init__(self, title: str, labels: Sequence[str], below: float = AXIS_HEIGHT) -> None:
        wraps = [wrapped(label, LABEL_WIDTH) for label in labels]
        longest = max(text_width(line) for lines in wraps for line in lines)
        self.left = CHARACTER_WIDTH * FONT_SIZE * longest + 12
        self.panel, self.bottom = Panel(title, WIDE, 0), 0.0
        self.middles: list[float] = []
        for lines in wraps:
            for number, line in enumerate(lines):
                y = self.bottom + ROW_GAP / 2 + (number + 0.5) * LINE_HEIGHT
                self.panel.text((self.left - 8, y), line, "right")
            height = ROW_GAP + LINE_HEIGHT * len(lines)
            self.middles.append(self.bottom + height / 2)
            self.bottom += height
        self.panel.height = self.bottom + below

    def axis(
        self, limits: tuple[float, float], label: str, signed: bool = False, margin: float = 0
    ) -> Scale:
        scale, panel = Scale(*limits, self.left, WIDE - 10), self.panel
        if margin:
            panel.box((scale(-margin), 0), scale(margin) - scale(-margin), self.bottom, BAND)
        panel.plot(
            _apart([(scale.start, y), (scale.end, y)] for y in self.middles), stroke(GRID, 0.5)
        )
        for tick in scale.ticks():
            colour = QUIET if signed and not tick else GRID
            panel.plot([(scale(tick), 0), (scale(tick), self.bottom)], stroke(colour))
            panel.text(
                (scale(tick), self.bottom + 9), tick_label(tick, signed), "center", QUIET, SMALL
            )
        panel.text((WIDE - 2, self.bottom + 25), label, "right", QUIET)
        return scale

    def estimates(self, rows: Sequence[PlottedEstimate], scale: Scale) -> Panel:
        for row, y in zip(rows, self.middles, strict=True):
            if math.isnan(row.value):
                self.panel.text((scale.end, y), "undefined", "right", QUIET, SMALL)
                continue
            if not math.isnan(row.low):
                ends = [(scale(row.low), y), (scale(row.high), y)]
                self.panel.plot(ends, stroke(row.kind.style["color"], 1.6))
            self.panel.plot([(scale(row.value), y)], row.kind.style)
        return self.panel


def _apart(lines: Iterable[Sequence[XY]]) -> list[XY]:
    """Several lines as one with gaps, which is quicker to draw."""
    return [point for line in lines for point in (*line, (math.nan, math.nan))]


def forest(
    title: str,
    rows: Sequence[PlottedEstimate],
    limits: tuple[float, float],
    axis: str,
    margin: float,
) -> Panel:
    drawn = _NamedRows(title, [row.label for row in rows])
    return drawn.estimates(rows, drawn.axis(limits, axis, signed=True, margin=margin))


def profile(
    title: str,
    rows: Sequence[PlottedEstimate],
    limits: tuple[float, float],
    axis: str,
) -> Panel:
    drawn = _NamedRows(title, [row.label for row in rows])
    return drawn.estimates(rows, drawn.axis(limits, axis))


def keep_rates(title: str, rates: Sequence[tuple[str, float, float]]) -> Panel:
    """Each cohort's label, and its rates when right and when wrong."""
    drawn = _NamedRows(title, [label for label, _, _ in rates])
    scale = drawn.axis((-0.03, 1.0), "Share of answers kept")
    pairs = [
        ((scale(wrong), y), (scale(right), y))
        for (_, right, wrong), y in zip(rates, drawn.middles, strict=True)
    ]
    drawn.panel.plot(_apart(pairs), stroke(FAINT, 2))
    drawn.panel.plot([wrong for wrong, _ in pairs], WHEN_WRONG.style)
    drawn.panel.plot([right for _, right in pairs], WHEN_RIGHT.style)
    return drawn.panel


def ranks(title: str, figures: Sequence[tuple[str, float, float]], second: str) -> Panel:
    """A line for each cohort, from its place by accuracy to its place by a second figure."""
    by_first = sorted(figures, key=lambda each: -each[1])
    by_second = sorted(range(len(figures)), key=lambda place: -by_first[place][2])
    drawn = _NamedRows(title, [label for label, _, _ in by_first], below=22)
    start, end, panel = drawn.left + 32, WIDE - 44, drawn.panel
    for new, old in enumerate(by_second):
        before, after = (f"{value:z.3f}".replace("-", "−") for value in by_first[old][1:])
        ends = [(start, drawn.middles[old]), (end, drawn.middles[new])]
        moved = abs(new - old) >= max(len(figures) / 4, 1)
        colour = (BLUE if new < old else ORANGE) if moved else FAINT
        panel.plot(ends, marker(colour, size=4.5) | stroke(colour, 1.4))
        panel.text((start - 6, drawn.middles[old]), before, "right", QUIET, SMALL)
        panel.text((end + 6, drawn.middles[new]), after, "left", QUIET, SMALL)
    panel.text((start, drawn.bottom + 11), "Accuracy", "right", QUIET)
    panel.text((WIDE - 2, drawn.bottom + 11), second, "right", QUIET)
    return panel


class _Square:
    def __init__(
        self, title: str, size: float, across: str, up: str, top: float = 1.0, left: float = 0.0
    ) -> None:
        self.panel = panel = Panel(title, size, size - 6)
        self.x, self.y = x, y = Scale(left, 1, 38, size - 6), Scale(0, top, size - 38, 6)
        most, grid = 2 if size == NARROW else 5, []
        for tick in x.ticks(most):
            grid.append([(x(tick), y.start), (x(tick), y.end)])
            panel.text((x(tick), y.start + 10), tick_label(tick), "center", QUIET, SMALL)
        for tick in y.ticks(max(most, 3)):
            grid.append([(x.start, y(tick)), (x.end, y(tick))])
            panel.text((x.start - 5, y(tick)), tick_label(tick), "right", QUIET, SMALL)
        panel.plot(_apart(grid), stroke())
        panel.text((x((left + 1) / 2), y.start + 24), across, "center", QUIET, SMALL)
        panel.text((6, y(top / 2)), up, "center", QUIET, SMALL, upright=True)

    def placed(self, x: Iterable[float], y: Iterable[float]) -> list[XY]:
        return [(self.x(a), self.y(b)) for a, b in zip(x, y, strict=True)]

    def diagonal(self) -> None:
        self.panel.plot(self.placed((0, 1), (0, 1)), PERFECT.style)


def calibration_curve(title: str, bins: pd.DataFrame, people: bool) -> Panel:
    square, colour = _Square(title, NARROW, "Confidence", "Accuracy"), GREEN if people else VIOLET
    square.diagonal()
    points = list(zip(square.placed(bins.confidence, bins.accuracy), bins.n_trials, strict=True))
    square.panel.plot([point for point, n in points if n >= FEW_IN_BIN], stroke(colour, 1.2))
    n_trials = bins.n_trials.sum()
    for point, n in points:
        size = max(14 * math.sqrt(n / n_trials), 3.5)
        square.panel.plot([point], marker(colour, size=size, hollow=n < FEW_IN_BIN))
    return square.panel


def risk_curve(
    title: str, risks: Floats, everyone: Floats | None, top: float, people: bool
) -> Panel:
    square = _Square(title, NARROW, "Coverage", "Error rate", top)
    if everyone is not None:
        square.panel.plot(square.placed(COVERAGE, everyone), PEOPLE.style)
    square.panel.plot(square.placed(COVERAGE, risks), stroke(GREEN if people else VIOLET, 1.8))
    return square.panel


def against_evidence(title: str, up: str, lines: Sequence[tuple[Sequence[XY], Style]]) -> Panel:
    """Lines over the probability of the likelier of two options."""
    square = _Square(title, NARROW, "Strength of evidence", up, left=0.5)
    for points, style in lines:
        square.panel.plot([(square.x(x), square.y(y)) for x, y in points], style)
    return square.panel


def difficulties(title: str, people: Floats, models: Floats) -> Panel:
    """Items at the same spot make one larger mark."""
    square = _Square(title, WIDE, "Share of people wrong", "Share of models wrong")
    square.diagonal()
    spots = Counter(square.placed(people.round(2), models.round(2)))
    scale = min(5.0, 22 / math.sqrt(max(spots.values())))
    for count in sorted(set(spots.values())):
        points = [spot for spot, n in spots.items() if n == count]
        square.panel.plot(points, marker(BLUE, size=max(scale * math.sqrt(count), 2.5), alpha=0.5))
    return square.panel


def attribution_matrix(title: str, shares: Floats, counts: Sequence[float]) -> Panel:
    left, top, height = 92.0, 18.0, 30.0
    width = (WIDE - left) / len(REPLY_HEADINGS)
    panel = Panel(title, WIDE, top + 2 * height)
    for column, heading in enumerate(REPLY_HEADINGS):
        panel.text((left + (column + 0.5) * width, 8), heading, "center", QUIET, SMALL)
    for row, name in enumerate(("Unanswerable", "Answerable")):
        y = top + row * height
        panel.text((left - 6, y + 9), name, "right")
        panel.text((left - 6, y + 21), f"{counts[row]:,.0f} trials", "right", QUIET, SMALL)
        for column, share in enumerate(shares[row].tolist()):
            x = left + column * width
            # An unanswerable item has no right answer.
            text = "–" if math.isnan(share) or row == column == 0 else f"{share:.2f}"
            shade = 0.0 if text == "–" else share
            panel.box((x + 1, y + 1), width - 2, height - 2, BLUE, 0.04 + 0.96 * shade)
            panel.text(
                (x + width / 2, y + height / 2), text, "center", WHITE if shade > 0.7 else INK
            )
    return panel
