"""What Yoked itself gave to the respondents of a release. It publishes no other materials."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from analysis.wording import listed
from participants.privacy.records import enrolled
from studies.models import Study
from studies.trial_table.columns import DIGEST_LENGTH
from studies.trial_table.items import TableItem
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Kind, Origin
from yoked.workflows.release.people import Who

_HOW = {
    (Origin.LIVE, Kind.HUMAN): "People who answered in a browser, in Yoked",
    (Origin.LIVE, Kind.MODEL): "Models that answered Yoked's prompts",
    (Origin.SIMULATED, Kind.HUMAN): "Simulated people, whose answers a program made up",
    (Origin.SIMULATED, Kind.MODEL): "Simulated models, whose answers a program made up",
    (Origin.IMPORTED, Kind.HUMAN): "People whose results were imported",
    (Origin.IMPORTED, Kind.MODEL): "Models whose results were imported",
}


@dataclass(frozen=True)
class Collected:
    origins: dict[str, tuple[Origin, Kind]]  # of every cohort in the release
    cohorts: list[str]  # those that answered here
    enrolments: set[int]  # of the people among them
    asked: dict[Kind, set[str]]  # the items that they answered
    worded: set[str]  # those, and the items of imported trials that state this very wording

    def named(self, kind: Kind | None = None) -> list[str]:
        return [name for name in self.cohorts if kind in (None, self.origins[name][1])]

    @property
    def imported(self) -> list[str]:
        return [name for name in self.origins if name not in self.cohorts]

    @property
    def items(self) -> set[str]:
        return self.asked[Kind.HUMAN] | self.asked[Kind.MODEL]

    @property
    def whence(self) -> list[str]:
        """A sentence for each kind of cohort."""
        found = {
            how: [n for n, own in self.origins.items() if own == key] for key, how in _HOW.items()
        }
        return [f"{how}: {', '.join(names)}." for how, names in found.items() if names]

    @property
    def unknown(self) -> str:
        if not self.imported:
            return ""
        return (
            f"Yoked does not know what was told, shown or agreed to in {listed(self.imported)}, "
            "and no material here describes that."
        )


def collected_for(
    study: Study, rows: TrialTable, items: Sequence[TableItem], people: Collection[Who]
) -> Collected:
    """`people` are those in the release, under their stored names."""
    origins = {row.cohort: (row.origin, row.kind) for row in rows.distinct("cohort")}
    own = set(study.cohorts.filter(imported=False).values_list("name", flat=True))
    here = rows.only(rows.where("cohort", own.__contains__))
    asked = {kind: set(here.only(here.equals("kind", kind)).coded("item")[0]) for kind in Kind}
    stated = set(rows.only(rows.recorded("wording")).lines(("item", "wording")))
    worded = {item.label for item in items if (item.label, item.digest[:DIGEST_LENGTH]) in stated}
    named = enrolled(study).values_list("pk", "respondent__cohort__name", "respondent__name")
    enrolments = {pk for pk, cohort, name in named if (cohort, name) in people}
    return Collected(origins, [name for name in origins if name in own], enrolments, asked, worded)
