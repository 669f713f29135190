"""The report as one HTML page that needs no script, no other file and no Django settings."""

import base64
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from django.template import Context, Engine

from analysis.figures.drawing import NARROW
from analysis.figures.sheet import sheet
from analysis.figures.svg import inline_svg, svg_file
from analysis.report import comparisons, confidence, findings, items, method, participation, scores
from analysis.report.cells import as_csv, as_latex, lift_common_notes
from analysis.report.document import Figure, Fold, Part, Section, StudyFacts, Table, filled
from analysis.report.site import MEDIA_TYPES
from analysis.report.view import View
from analysis.results import Results
from analysis.wording import counted, listed

_SECTIONS: Sequence[Callable[[View], Section | None]] = (
    findings.section,
    comparisons.section,
    scores.section,
    comparisons.peers,
    confidence.section,
    confidence.monitoring_section,
    confidence.attribution,
    items.section,
    items.reliability,
    participation.section,
    participation.conditions,
    method.section,
)


class Report:
    def __init__(self, results: Results, facts: StudyFacts) -> None:
        self._view = View(results, facts)
        self._names: Counter[str] = Counter()
        self.sections = [
            replace(section, parts=self._named(filled(section.parts)))
            for make in _SECTIONS
            if (section := make(self._view))
        ]

    @cached_property
    def files(self) -> dict[str, bytes]:
        """Each figure as SVG and PDF, and each table as CSV and LaTeX."""
        from analysis.figures.pdf import pdf_file  # Matplotlib is slow to import

        stamp = "Simulated data. " * self._view.results.focus.simulated
        files: dict[str, bytes] = {}
        for part in _flat([part for section in self.sections for part in section.parts]):
            if isinstance(part, Figure):
                page = sheet(part.panels, part.keys, stamp)
                contents = [svg_file(page, part.title), pdf_file(page, part.title)]
            elif isinstance(part, Table):
                contents = [as_csv(part).encode(), as_latex(part).encode()]
            else:
                continue
            files.update(zip(_downloads(part).values(), contents, strict=True))
        return files

    def html(self, href: Callable[[str], str] | None = None) -> str:
        """`href` gives the address of one of `files`. Without it, the page holds them all."""
        view, participations = self._view, self._view.results.participation
        context = {
            "facts": view.facts,
            "summary": _summary(view.results),
            "simulated": listed(t.cohort.name for t in participations if t.cohort.simulated),
            "all_simulated": all(
                participation.cohort.simulated for participation in participations
            ),
            "notices": findings.notices(view),
            "sections": [
                (section, [_shown(part, href or self._embedded) for part in section.parts])
                for section in self.sections
            ],
        }
        # The template prints only strings: formatting a number would read Django's settings.
        template = _engine().get_template("analysis/report.html")
        return template.render(Context(context, use_l10n=False, use_tz=False))

    def _embedded(self, name: str) -> str:
        content = base64.b64encode(self.files[name]).decode()
        return f"data:{MEDIA_TYPES[Path(name).suffix]};base64,{content}"

    def _named(self, parts: Sequence[Part]) -> list[Part]:
        """Number the tables that share a name."""
        named: list[Part] = []
        for part in parts:
            if isinstance(part, Fold):
                part = Fold(part.title, self._named(part.parts))
            elif isinstance(part, Table):
                self._names[part.name] += 1
                number = self._names[part.name]
                part = replace(
                    lift_common_notes(part), name=part.name + f"-{number}" * (number > 1)
                )
            named.append(part)
        return named


@cache
def _engine() -> Engine:
    return Engine(dirs=[str(Path(__file__).parent.parent / "templates")])


def _flat(parts: Sequence[Part]) -> Iterator[Part]:
    for part in parts:
        yield from _flat(part.parts) if isinstance(part, Fold) else [part]


def _downloads(part: Figure | Table) -> dict[str, str]:
    if isinstance(part, Figure):
        return {"SVG": f"figures/{part.name}.svg", "PDF": f"figures/{part.name}.pdf"}
    return {"CSV": f"tables/{part.name}.csv", "LaTeX": f"tables/{part.name}.tex"}


def _shown(part: Part, href: Callable[[str], str]) -> dict[str, object]:
    shown: dict[str, object] = {"part": part}
    if isinstance(part, Fold):
        shown["inside"] = [_shown(each, href) for each in part.parts]
    if isinstance(part, Figure | Table):
        names = _downloads(part).items()
        shown["downloads"] = [(kind, Path(name).name, href(name)) for kind, name in names]
    if isinstance(part, Table):
        wraps = [False, *(cell.style == "wrap" for cell in part.rows[0].cells)]
        shown["headings"] = list(zip(part.headings, wraps, strict=True))
        shown["rows"] = [(r, r.simulated and "simulated" not in r.label.lower()) for r in part.rows]
    if isinstance(part, Figure):
        shown["small"] = part.panels[0].width == NARROW
        shown["legend"] = [(inline_svg(key.swatch), key.meaning) for key in part.keys]
        shown["panels"] = [
            (panel, inline_svg(panel, f"{part.title}. {panel.title}")) for panel in part.panels
        ]
    return shown


def _summary(results: Results) -> str:
    counts = []
    for people, nouns in ((True, ("person", "people")), (False, ("model", "models"))):
        real, simulated = (
            sum(
                participation.n_respondents if people else 1
                for participation in results.participation
                if (participation.cohort.people, participation.cohort.simulated) == (people, origin)
            )
            for origin in (False, True)
        )
        counts += [counted(real, *nouns)] * bool(real or not simulated)
        counts += [counted(simulated, *(f"simulated {noun}" for noun in nouns))] * bool(simulated)
    trials = sum(participation.n_trials for participation in results.participation)
    return " · ".join([*counts, counted(results.n_items, "item"), counted(trials, "trial")])
