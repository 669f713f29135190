"""The report as HTML that needs no script and no Django settings, and the files that go with it."""

import base64
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

import pandas as pd
from django.template import Context, Engine

from analysis.report import MEDIA_TYPES, ability, confidence, items, markup, scores
from analysis.report.about import conditions, method, participation
from analysis.report.breakdowns import ideal, levels, scaling
from analysis.report.cells import as_csv, as_latex, lift_common_notes
from analysis.report.choice import NO_CHOICE, Addresses, Choice
from analysis.report.designs import agreement, effects, measures
from analysis.report.differences import cautions, grid, insight, overview, peers
from analysis.report.document import (
    Figure,
    Fold,
    Headline,
    Part,
    Section,
    StudyFacts,
    Table,
    filled,
    unstressed,
)
from analysis.report.drawing import figure_file, sheet
from analysis.report.drawing.colours import PALETTE
from analysis.report.view import View
from analysis.results import Overview, Results
from analysis.tables.columns import SIMULATED_NOTE, table_csv
from tablefiles.wording import counted

STANDALONE = "report.html"
_ROOT = Path(__file__).parent.parent

MakeSection = Callable[[View], Section | None]

_OPEN: Sequence[MakeSection] = (
    effects.section,
    measures.second_answers,
    agreement.leading,
    measures.leading,
    overview.section,
    grid.section,
    measures.section,
    items.inside_scope,
    peers.groups,
    insight.section,
)
"""They follow the reader's choice. The first that applies fills the first screen, is the study's
headline, and gives `results.plot()` its figure."""

_FOLDED: Sequence[MakeSection] = (
    effects.levels_alone,
    agreement.section,
    peers.models,
    scores.section,
    confidence.monitoring_section,
    confidence.attribution,
    ideal.section,
    levels.section,
    scaling.section,
    items.section,
    ability.section,
    items.reliability,
    participation.section,
    conditions.section,
    method.section,
)
"""Only their questions show at first. They are of the whole study, so a choice leaves them out."""


class Report:
    """The page and every file of an analysis. Each is rendered when it is first asked for."""

    def __init__(self, results: Results, facts: StudyFacts, choice: Choice = NO_CHOICE) -> None:
        self.results, self.facts, self._choice = results, facts, choice
        self._rendered: dict[str, bytes] = {}
        self._table_names: Counter[str] = Counter()

    @cached_property
    def _view(self) -> View:
        return View(self.results, self.facts, self._choice)

    @cached_property
    def _open(self) -> list[Section]:
        return list(self._made(_OPEN))

    @cached_property
    def _folded(self) -> list[Section]:
        return list(self._made(() if self._view.choice else _FOLDED))

    @property
    def sections(self) -> list[Section]:
        return [*self._open, *self._folded]

    def _made(self, makers: Sequence[MakeSection]) -> Iterator[Section]:
        for make in makers:
            if section := make(self._view):
                yield replace(section, parts=self._named(filled(section.parts)))

    @cached_property
    def _first(self) -> Section | None:
        """Found without making the sections after it."""
        return next((section for make in _OPEN if (section := make(self._view))), None)

    def first_figure(self) -> Figure | None:
        return (
            self._first.figure if self._first and isinstance(self._first.figure, Figure) else None
        )

    def first_words(self) -> list[str]:
        """The sentences of the first screen, and all that limits them."""
        answer, limits = (self._first.answer, self._first.cautions) if self._first else ((), ())
        general = [*cautions.notices(self._view), *cautions.on_simulation(self._view)]
        return [*map(unstressed, answer), *general, *limits]

    def headline(self) -> Headline | None:
        if not (self._first and self._first.answer and (figure := self.first_figure())):
            return None
        simulated = self.results.overview.focus.simulated
        shown = markup.Page(None, simulated=simulated).shown(figure)
        drawn = _render("figure.html", {"shown": shown, "part": figure})
        return Headline(self._first.title, unstressed(self._first.answer[0]), drawn, simulated)

    @property
    def files(self) -> dict[str, bytes]:
        """Every file by its path."""
        names = (*self._result_tables, STANDALONE, *self._downloads)
        return {name: content for name in names if (content := self.file(name)) is not None}

    def file(self, name: str) -> bytes | None:
        """None if there is no such file."""
        if name not in self._rendered:
            if name in self._result_tables:
                self._rendered[name] = table_csv(self._result_tables[name])
            elif name == STANDALONE:
                self._rendered[name] = self.html().encode()
            elif name in self._downloads:
                self._rendered[name] = self.download(self._downloads[name], Path(name).suffix)
        return self._rendered.get(name)

    @cached_property
    def _result_tables(self) -> dict[str, pd.DataFrame]:
        return {f"{name}.csv": table for name, table in self.results.tables().items()}

    @cached_property
    def _downloads(self) -> dict[str, Figure | Table]:
        every = (part for each in self.sections for part in (each.figure, *each.parts) if part)
        return {
            name: part
            for part in _flat(list(every))
            if isinstance(part, Figure | Table)
            for name in markup.file_names(part).values()
        }

    def download(self, part: Figure | Table, suffix: str) -> bytes:
        if isinstance(part, Table):
            return (as_csv(part) if suffix == ".csv" else as_latex(part)).encode()

        stamp = SIMULATED_NOTE if self.results.overview.focus.simulated else ""
        return figure_file(sheet(part.panels, part.legend, stamp), part.title, suffix.lstrip("."))

    def html(self, href: Callable[[str], str] | None = None) -> str:
        """A page of its own. `href` gives the address of one of `files`; without it, the page
        holds them all."""
        styles = (_ROOT / "static/analysis/report.css").read_text(encoding="utf-8")
        context = self._context(href or self._embedded, None)
        return _render("report.html", context | {"styles": PALETTE + styles})

    def for_site(self, addresses: Addresses) -> str:
        """Without a frame or styles, and with links that lead further in."""
        context = self._context(partial(addresses.file, self._view.choice), addresses)
        return _render("explored.html", context | markup.exploring(self._view, addresses))

    def _context(self, href: Callable[[str], str], site: Addresses | None) -> dict[str, object]:
        view = self._view
        page = markup.Page(href, site, view.choice, view.overview.focus.simulated)
        first, *others = self._open or [Section("overview", "Why is there no result?", [])]
        first = replace(first, cautions=[*cautions.on_simulation(view), *first.cautions])
        return {
            "facts": view.facts,
            "summary": _summary(view.overview),
            "simulated": any(each.cohort.simulated for each in view.overview.participation),
            "chosen": markup.chosen(view, self._choice),
            "first": page.section(first, cautions.notices(view)),
            "others": [page.section(section) for section in others],
            "folded": [page.section(section) for section in self._folded],
        }

    def _embedded(self, name: str) -> str:
        content = base64.b64encode(self.file(name) or b"").decode()
        return f"data:{MEDIA_TYPES[Path(name).suffix]};base64,{content}"

    def _named(self, parts: Sequence[Part]) -> list[Part]:
        """Number the tables that share a name."""
        named: list[Part] = []
        for part in parts:
            if isinstance(part, Fold):
                part = Fold(part.title, self._named(part.parts))
            elif isinstance(part, Table):
                self._table_names[part.name] += 1
                number = self._table_names[part.name]
                name = f"{part.name}-{number}" if number > 1 else part.name
                part = replace(lift_common_notes(part), name=name)
            named.append(part)
        return named


@cache
def _engine() -> Engine:
    return Engine(dirs=[str(_ROOT / "templates")])


def _render(template: str, context: dict[str, object]) -> str:
    """The templates print only strings: formatting a number would read Django's settings."""
    found = _engine().get_template(f"analysis/{template}")
    return found.render(Context(context, use_l10n=False, use_tz=False))


def _flat(parts: Sequence[Part]) -> Iterator[Part]:
    for part in parts:
        yield from _flat(part.parts) if isinstance(part, Fold) else [part]


def _summary(overview: Overview) -> str:
    """Simulated respondents are counted apart, unless all are simulated and the page says so."""
    counts, every = [], all(each.cohort.simulated for each in overview.participation)
    for people, nouns in ((True, ("person", "people")), (False, ("model", "models"))):
        for simulated in (False, True):
            own = [t for t in overview.participation if t.cohort.people == people]
            own = [each for each in own if (each.cohort.simulated and not every) == simulated]
            number = sum(each.n_respondents if people else 1 for each in own)
            words = [f"simulated {noun}" for noun in nouns] if simulated else nouns
            groups = f" in {len(own)} groups" if people and len(own) > 1 else ""
            if number:
                counts.append(counted(number, words[0], words[1]) + groups)
            elif own:  # known only by their counts of right answers
                counts.append(f"{counted(len(own), 'group')} of {words[1]}")
    n_items = counted(overview.n_items, "item")
    shared = max((each.shared_items for each in overview.overlaps), default=0)
    if shared:
        whole = shared == overview.n_items
        n_items = counted(shared, "shared item") if whole else f"{n_items}, {shared:,} shared"
    return " · ".join([*counts, n_items])
