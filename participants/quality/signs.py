"""Signs that a person's answers are not their own. The report is shown without such people too."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from django.db.models import QuerySet, Sum

from items.spec import Role
from participants.models import Consent, Enrolment, StepEvent, StudyRules
from studies.models import Respondent, Study
from studies.trial_table.values import Kind

if TYPE_CHECKING:  # it loads NumPy
    from participants.quality.trials import Trials

NOT_DISCLOSED = "their consent text does not disclose it"
TOOLS_ALLOWED = "the study does not ask people to use no chatbot"


class ModelErrors(NamedTuple):
    """How many of a model's wrong answers a person gave too."""

    model: str
    errors: int
    shared: int
    expected: float
    p: float
    follows: bool


@dataclass
class Signs:
    events: Counter[str] = field(default_factory=Counter)  # only the kinds that were counted
    said_so: bool | None = None  # that they used a chatbot or a search
    model_errors: ModelErrors | None = None
    untested: str = ""  # why there are no model_errors

    def flags(self) -> dict[str, str]:
        """By name, the sentence that explains it. These have no thresholds to change, so that the
        report means the same people as the review."""
        flags = {}
        if count := self.events[StepEvent.Kind.COPIED_AND_LEFT]:
            flags["copied_and_left"] = (
                f"Copied a question and left for 10 s or more, {times(count)}"
            )
        if count := self.events[StepEvent.Kind.NOT_TYPED]:
            flags["not_typed"] = f"Gave text that was neither typed nor spoken, {times(count)}"
        if self.events[StepEvent.Kind.DRIVEN]:
            flags["driven"] = "Their browser said that a program controlled it"
        if self.said_so:
            flags["said_so"] = (
                "Said that they used a chatbot or a search, and was promised no penalty for it"
            )
        if (found := self.model_errors) and found.follows:
            flags["model_errors"] = (
                f"Gave {found.shared} of {found.errors} wrong answers of {found.model}, "
                f"where people like them give {found.expected:.1f}"
            )
        return flags


def times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def reviewed_people(study: Study) -> QuerySet[Respondent]:
    return Respondent.objects.filter(cohort__study=study, cohort__kind=Kind.HUMAN, preview=False)


def signs_in(study: Study, trials: "Trials | None" = None) -> dict[int, Signs]:
    """By respondent. Give `trials_of_people` if they have been read already."""
    signs: dict[int, Signs] = defaultdict(Signs)
    people, disclosed = reviewed_people(study), set()
    documents = {
        each.pk: each.disclosed_events
        for each in study.consent_documents.only("study", "records_events", "records_signs")
    }
    agreed = Consent.objects.filter(document__study=study)
    for id, document in agreed.values_list("enrolment__respondent", "document"):
        kinds = documents.get(document, ())
        dict.update(signs[id].events, dict.fromkeys(kinds, 0))
        if StepEvent.Kind.DRIVEN in kinds:
            disclosed.add(id)
    events = StepEvent.objects.filter(trial__respondent__in=people)
    events = events.exclude(trial__entry__role=Role.PRACTICE)
    for id, kind, count in events.values_list("trial__respondent", "kind").annotate(Sum("count")):
        signs[id].events[kind] = count

    enrolments = Enrolment.objects.filter(respondent__in=people)
    said = dict(enrolments.values_list("respondent", "used_chatbot_or_search"))
    tools_allowed = StudyRules.objects.filter(study=study, unaided=False).exists()
    to_test = []
    for id in people.values_list("pk", flat=True):
        signs[id].said_so = said.get(id)
        if id in said and id not in disclosed:
            signs[id].untested = NOT_DISCLOSED
        elif id not in said and tools_allowed:  # imported, so they agreed to no text here
            signs[id].untested = TOOLS_ALLOWED
        else:
            to_test.append(id)
    if to_test:
        from participants.quality.model_errors import model_errors
        from participants.quality.trials import trials_of_people

        read = trials_of_people(study, people) if trials is None else trials
        for id, found in model_errors(study, read, to_test).items():
            if isinstance(found, str):
                signs[id].untested = found
            else:
                signs[id].model_errors = found
    return signs


def find_flagged(study: Study, **signal: object) -> set[tuple[str, str]]:
    """The people who show any of these signs, by cohort and name."""
    flagged = {id for id, signs in signs_in(study).items() if signs.flags()}
    people = reviewed_people(study).values_list("pk", "cohort__name", "name") if flagged else []
    return {(cohort, name) for id, cohort, name in people if id in flagged}
