"""Panels with two axes, and the attribution matrix."""

import math
from collections.abc import Sequence

import pandas as pd

from analysis.figures.drawing import (
    BLUE,
    FAINT,
    GRID,
    INK,
    NARROW,
    ORANGE,
    QUIET,
    SMALL,
    WHITE,
    WIDE,
    XY,
    Box,
    Line,
    Marks,
    Panel,
    Scale,
    Text,
    tick_label,
)
from analysis.figures.sheet import Key
from analysis.stats.estimators import Floats
from analysis.tables.curves import COVERAGE

FEW_IN_BIN = 10
PERFECT = Key(Line([], FAINT, dashed=True), "perfect calibration")
BIN = Key(Marks([], INK, size=5), "a bin; its area grows with its share of the trials")
THIN_BIN = Key(Marks([], INK, size=4, hollow=True), f"under {FEW_IN_BIN} trials")
PEOPLE = Key(Line([], ORANGE, 1.2, dashed=True), "all people")
REPLY_HEADINGS = ("right", "wrong", "“data”", "“model”", "other")


class _Square:
    def __init__(self, title: str, size: float, across: str, up: str, top: float = 1.0) -> None:
        self.panel = Panel(title, size, size - 6)
        self.x, self.y = Scale(0, 1, 38, size - 6), Scale(0, top, size - 38, 6)
        x, y, shapes, most = self.x, self.y, self.panel.shapes, 2 if size == NARROW else 5
        for tick in x.ticks(most):
            shapes.append(Line([(x(tick), y.start), (x(tick), y.end)], GRID))
            shapes.append(Text(x(tick), y.start + 10, tick_label(tick), "center", QUIET, SMALL))
        for tick in y.ticks(max(most, 3)):
            shapes.append(Line([(x.start, y(tick)), (x.end, y(tick))], GRID))
            shapes.append(Text(x.start - 5, y(tick), tick_label(tick), "right", QUIET, SMALL))
        shapes.append(Text(x(0.5), y.start + 24, across, "center", QUIET, SMALL))
        shapes.append(Text(6, y(top / 2), up, "center", QUIET, SMALL, upright=True))

    def placed(self, x: Floats, y: Floats) -> list[XY]:
        return [(self.x(a), self.y(b)) for a, b in zip(x.tolist(), y.tolist(), strict=True)]

    def diagonal(self) -> None:
        corners = [(self.x(0), self.y(0)), (self.x(1), self.y(1))]
        self.panel.shapes.append(Line(corners, FAINT, dashed=True))


def calibration_curve(title: str, bins: pd.DataFrame, people: bool) -> Panel:
    square, colour = _Square(title, NARROW, "Confidence", "Accuracy"), ORANGE if people else BLUE
    square.diagonal()
    points = list(
        zip(
            square.placed(bins.confidence.to_numpy(), bins.accuracy.to_numpy()),
            bins.n_trials,
            strict=True,
        )
    )
    square.panel.shapes.append(Line([point for point, n in points if n >= FEW_IN_BIN], colour, 1.2))
    for point, n in points:
        size = max(14 * math.sqrt(n / bins.n_trials.sum()), 3.5)
        square.panel.shapes.append(Marks([point], colour, size=size, hollow=n < FEW_IN_BIN))
    return square.panel


def risk_curve(
    title: str, risks: Floats, everyone: Floats | None, top: float, people: bool
) -> Panel:
    square = _Square(title, NARROW, "Coverage", "Error rate", top)
    if everyone is not None:
        square.panel.shapes.append(Line(square.placed(COVERAGE, everyone), ORANGE, 1.2, True))
    square.panel.shapes.append(Line(square.placed(COVERAGE, risks), INK if people else BLUE, 1.8))
    return square.panel


def difficulties(title: str, people: Floats, models: Floats) -> Panel:
    """Items at the same spot make one larger mark."""
    square = _Square(title, WIDE, "Share of people wrong", "Share of models wrong")
    square.diagonal()
    spots: dict[XY, int] = {}
    for spot in square.placed(people.round(2), models.round(2)):
        spots[spot] = spots.get(spot, 0) + 1
    scale = min(5.0, 22 / math.sqrt(max(spots.values())))
    for count in sorted(set(spots.values())):
        points = [spot for spot, n in spots.items() if n == count]
        size = max(scale * math.sqrt(count), 2.5)
        square.panel.shapes.append(Marks(points, BLUE, size=size, opacity=0.5))
    return square.panel


def attribution_matrix(title: str, shares: Floats, counts: Sequence[float]) -> Panel:
    left, top, height = 92.0, 18.0, 30.0
    width = (WIDE - left) / len(REPLY_HEADINGS)
    panel = Panel(title, WIDE, top + 2 * height)
    for column, heading in enumerate(REPLY_HEADINGS):
        panel.shapes.append(Text(left + (column + 0.5) * width, 8, heading, "center", QUIET, SMALL))
    for row, name in enumerate(("Unanswerable", "Answerable")):
        y = top + row * height
        panel.shapes.append(Text(left - 6, y + 9, name, "right"))
        panel.shapes.append(
            Text(left - 6, y + 21, f"{counts[row]:,.0f} trials", "right", QUIET, SMALL)
        )
        for column, share in enumerate(shares[row].tolist()):
            x = left + column * width
            # An unanswerable item has no right answer.
            text = "–" if math.isnan(share) or row == column == 0 else f"{share:.2f}"
            shade = 0.0 if text == "–" else share
            panel.shapes.append(Box(x + 1, y + 1, width - 2, height - 2, BLUE, 0.04 + 0.96 * shade))
            colour = WHITE if shade > 0.7 else INK
            panel.shapes.append(Text(x + width / 2, y + height / 2, text, "center", colour))
    return panel
