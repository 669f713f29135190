"""What stands in the way of opening a study or of changing its design, and what deserves a look."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Q
from django.utils import timezone

from model_runs.judging.answers import free_keys
from model_runs.models import BATCH
from participants.consent.documents import current_consent, template_text
from participants.models import ConsentDocument, StudyRules, cohort_rules, cohorts_with_link
from participants.privacy.records import enrolled
from studies.assignment.dealing import scored_families
from studies.design import deliverable_slots
from studies.jobs.models import Job
from studies.models import Cohort, Respondent, Study
from studies.suitability import design_faults, design_warnings
from studies.team import Actor
from studies.trial_table.values import Kind
from tablefiles.wording import counted
from yoked.workflows.design.subsets import differently_asked, source_studies

_COPY = "To change them, make a copy of the study."
_LANGUAGES = {"ja": "Japanese", "ko": "Korean"}


@dataclass(frozen=True)
class Check:
    """One line of a checklist, with the name of the study's page that mends it."""

    text: str
    page: str
    query: str = ""
    mend: str = ""  # the name of an action that mends it at once
    mend_label: str = ""

    def __str__(self) -> str:
        return self.text


def why_fixed(study: Study) -> Check | None:
    """Why the items, steps and instructions cannot change, and the way on. None if they can."""
    real = Respondent.objects.filter(cohort__study=study, preview=False)
    fixed = "so the items, steps and instructions are fixed."
    if real.filter(cohort__imported=True).exists():
        return Check(f"The study holds imported results, {fixed} {_COPY}", "copy")
    if real.filter(cohort__kind=Kind.HUMAN).exists():
        return Check(f"People have joined, {fixed} {_COPY}", "copy")
    runs = study.runs.select_related("cohort")
    if replied := list(runs.filter(call_count__gt=0)):
        whose = counted(len(replied), "model") if replied[1:] else replied[0].cohort
        return Check(f"There are answers from {whose}, {fixed} {_COPY}", "copy")
    if study.begun:
        return Check(f"Models have answered, {fixed} {_COPY}", "copy")
    if run := runs.filter(Q(job__state=Job.State.ACTIVE) | Q(job__claims__isnull=False)).first():
        advice = "To change them, pause the run before its first answer."
        return Check(f"The run of {run.cohort} has started, {fixed} {advice}", "models")
    if run := runs.filter(provider=BATCH).first():
        advice = "To change them, cancel that run."
        return Check(f"Requests to {run.cohort} may be out in a file, {fixed} {advice}", "models")
    if study.state != Study.State.DRAFT:
        text = f"The study has opened, {fixed} Nobody has joined, so it can be a draft again."
        return Check(text, "design", mend="draft", mend_label="Make it a draft again")
    return None


def obstacles(study: Study) -> list[Check]:
    """What must be done before people can take part."""
    slots = deliverable_slots(study, Kind.HUMAN)
    rules = StudyRules.objects.filter(study=study).first() or StudyRules()
    checks = {
        Check("Add a block with items that people can answer.", "items"): slots,
        Check("Write a consent text.", "consent"): current_consent(study),
        Check("Add a group of people.", "groups"): cohorts_with_link(study),
        Check("Use fewer rotating forms than there are items.", "items"): (
            (rules.forms or 0) <= len(scored_families(slots))
        ),
        Check("Move the date for erasing identifiers, which has passed.", "consent"): (
            not rules.keep_until or rules.keep_until > timezone.localdate()
        ),
    }
    faults = [Check(text, "steps") for text in design_faults(study)]
    return [check for check, met in checks.items() if not met] + faults


def study_warnings(study: Study, user: Actor = None) -> list[Check]:
    """Protocols and settings for people that work, but probably not as the researcher expects."""
    document, cohorts = current_consent(study), cohorts_with_link(study)
    found = [Check(text, "steps") for text in design_warnings(study)]
    found += subset_warnings(study, user)
    if cohorts and document and document.text == template_text():
        found.append(Check("The consent text is the template. Put in your own.", "consent"))
    if cohorts and not enrolled(study).exists() and (unasked := judge_warning(study)):
        found.append(unasked)
    return found + [check for cohort in cohorts for check in group_warnings(cohort, document)]


def group_warnings(cohort: Cohort, document: ConsentDocument | None) -> Iterator[Check]:
    rules, query = cohort_rules(cohort), f"cohort={cohort.pk}"
    if cohort.places and not rules.idle_minutes:
        text = f"In {cohort}, drop-outs keep their places until you set an idle time."
        yield Check(text, "cohort", query)
    if document and getattr(document, f"text_{rules.language}", None) == "":
        language = _LANGUAGES[rules.language]
        text = f"{cohort} has pages in {language}; the consent text is shown as written."
        yield Check(text, "consent")
    if document and rules.minors and not (document.guardian_text and document.assent_text):
        yield Check(f"{cohort} holds minors: add consent texts for them and guardians.", "consent")
    if rules.invitation_only and not rules.last_invitation:
        yield Check(f"{cohort} needs invitations, and none has been made.", "invitations", query)


def judge_warning(study: Study) -> Check | None:
    """If people will type answers that a judge could grade, and are not asked to permit that."""
    document = current_consent(study)
    if document is None or document.asks_judge:
        return None
    typed = set(free_keys(study).values_list("version", flat=True))
    slots = deliverable_slots(study, Kind.HUMAN) if typed else []
    if not (count := len(typed & {slot.entry.version_id for slot in slots})):
        return None
    text = (
        f"People type their answer to {counted(count, 'item')}. A model judge may grade those only "
        "with their permission, and the consent does not ask for it. Whoever has finished cannot "
        "be asked later."
    )
    return Check(text, "consent", mend="ask-judge", mend_label="Ask for that permission")


def subset_warnings(study: Study, user: Actor) -> Iterator[Check]:
    """Where a subset is asked otherwise than in the model runs that it was chosen from."""
    for source in source_studies(user, study):
        runs = f"the model runs of “{source}”, which the subset was chosen from"
        if count := differently_asked(study, source):
            text = (
                f"The steps of {counted(count, 'item')} differ from those in {runs}. Answers "
                "given with other steps are not compared."
            )
        elif source.instructions.split() != study.instructions.split():
            text = f"The opening instructions differ from those in {runs}."
        else:
            continue
        mend = () if why_fixed(study) else ("same-steps", "Ask as that study does")
        yield Check(text, "steps", f"source={source.pk}", *mend)
