"""How a difference is marked and worded. Figures, the grid and sentences all take it from here, so
they cannot disagree."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from analysis.metrics.metric import Metric
from analysis.report.cells import number, withheld
from analysis.report.drawing import LegendEntry, Style, marker
from analysis.report.drawing.colours import BLUE, GREEN, ORANGE, QUIET
from analysis.stats.arrays import ROUNDING
from analysis.stats.interval import Verdict
from analysis.tables.columns import Record


@dataclass(frozen=True, eq=False)
class Outcome:
    name: str  # its class in a page
    sign: str
    style: Style
    meaning: str  # in a legend
    predicate: str  # follows "is" or "are"; {} stands for the other side
    words: str = ""  # in its cell, where a sign would leave a doubt

    @property
    def entry(self) -> LegendEntry:
        return LegendEntry(self.style, self.meaning)


ABOVE = Outcome("above", "▲", marker(BLUE, "^", 8.5), "clearly above", "above {}")
BELOW = Outcome("below", "▼", marker(ORANGE, "v", 8.5), "clearly below", "below {}")
PERHAPS_ABOVE, PERHAPS_BELOW = (
    Outcome(
        "perhaps",
        sign,
        marker(QUIET, shape, 7, hollow=True),
        f"{side}, but could be chance",
        f"{side} {{}} by a gap that could be chance among so many tests",
        "could be chance",
    )
    for side, sign, shape in (("above", "△", "^"), ("below", "▽", "v"))
)
EQUIVALENT = Outcome(
    "equivalent", "■", marker(GREEN, "s"), "equivalent", "equivalent to {}, within the margin"
)
WITHIN_MARGIN = Outcome(
    "equivalent",
    "◆",
    marker(GREEN, "D", 6),
    "different, but within the margin",
    "different from {}, but within the margin",
)
UNCLEAR = Outcome(
    "unclear",
    "○",
    marker(QUIET, hollow=True),
    "no clear difference",
    "not clearly different from {}",
)
UNTESTED = Outcome("unclear", "×", marker(QUIET, "x", 6), "not tested", "not tested against {}")
WITHHELD = Outcome(
    "unclear",
    "□",
    marker(QUIET, "s", hollow=True),
    "verdict withheld",
    "without a verdict against {}",
    "withheld",
)
CLEAR = (ABOVE, BELOW)
UNDECIDED = (UNTESTED, WITHHELD)
OUTCOMES = (*CLEAR, PERHAPS_ABOVE, PERHAPS_BELOW, EQUIVALENT, WITHIN_MARGIN, UNCLEAR, *UNDECIDED)
_OF_VERDICT = {
    Verdict.HIGHER: ABOVE,
    Verdict.LOWER: BELOW,
    Verdict.EQUIVALENT: EQUIVALENT,
    Verdict.WITHIN_MARGIN: WITHIN_MARGIN,
}


def outcome(record: Record) -> Outcome:
    """Of a comparison whose difference is defined."""
    if record["verdict"] in _OF_VERDICT:
        return _OF_VERDICT[record["verdict"]]
    if withheld(record):
        return WITHHELD
    if math.isnan(record["ci_low"]):
        return UNTESTED
    if not record["verdict"]:
        return WITHHELD
    if record["ci_low"] > 0:
        return PERHAPS_ABOVE
    return PERHAPS_BELOW if record["ci_high"] < 0 else UNCLEAR


def legend(records: Iterable[Record]) -> list[LegendEntry]:
    used = set(map(outcome, records))
    return [each.entry for each in OUTCOMES if each in used]


@dataclass(frozen=True)
class Units:
    """A metric's figures as they are said: a share of the items in points, else in decimals."""

    factor: int
    digits: int

    @classmethod
    def of(cls, metric: Metric, records: Iterable[Record] = ()) -> "Units":
        """With one more digit where the records' intervals are narrow."""
        widths = [r["ci_high"] - r["ci_low"] for r in records if not math.isnan(r["ci_low"])]
        more = bool(widths) and median(widths) < 0.06
        return cls(100, int(more)) if metric.proportion else cls(1, 2 + more)

    def figure(self, value: float) -> str:
        return number(self.factor * value, digits=self.digits) + ("%" if self.factor > 1 else "")

    def gap(self, value: float, signed: bool = True, rough: bool = False) -> str:
        """Unless it is rough, rounding never hides which side of zero it is on."""
        shown, digits = self.factor * value, self.digits
        if rough and not round(shown, digits):
            return number(0, digits=digits)
        while abs(value) > ROUNDING and not round(shown, digits) and digits < self.digits + 4:
            digits += 1
        return number(shown, signed and abs(value) > ROUNDING, digits)

    def points(self, text: str) -> str:
        if self.factor == 1:
            return text
        return f"{text} point" if text.lstrip("+−") == "1" else f"{text} points"

    def limits(self, record: Record) -> str:
        if math.isnan(record["ci_low"]):
            return ""
        return f"{self.gap(record['ci_low'])} to {self.gap(record['ci_high'])}"

    def difference(self, record: Record) -> str:
        interval = f"95% interval {limits}" if (limits := self.limits(record)) else "no interval"
        return f"{self.points(self.gap(record['difference']))}, {interval}"

    def estimate(self, record: Record) -> str:
        text = self.figure(record["estimate"])
        if math.isnan(record["ci_low"]):
            return f"{text} (no interval)"
        low, high = (self.figure(record[limit]) for limit in ("ci_low", "ci_high"))
        return f"{text} (95% interval {low.removesuffix('%')} to {high})"

    def axis(self, metric: Metric) -> str:
        unit = " (%)" if self.factor > 1 else ""
        return metric.title + unit + (", lower is better" if metric.better < 0 else "")
