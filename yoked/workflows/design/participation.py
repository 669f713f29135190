"""Say who may take part and how: cohorts of people, the rules for all of them, and consent."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from participants.consent.documents import (
    CONSENT,
    TRANSLATIONS,
    current_consent,
    own_terms,
    publish_consent,
)
from participants.consent.questions import check_questions
from participants.enrolment.opening import discard_previews
from participants.enrolment.places import lock_cohort
from participants.models import CohortRules, ConsentDocument, StudyRules, cohort_rules, study_rules
from participants.privacy.records import enrolled
from studies import design
from studies.assignment.dealing import scored_families
from studies.models import Cohort, Study
from studies.setting_fields import (
    SettingError,
    Values,
    assign,
    checked_values,
    fault_of,
    refuse_changes,
    settings_of,
    values_of,
)
from studies.team import Action, Actor, record
from studies.trial_table.values import Kind
from tablefiles.errors import InputError
from tablefiles.wording import counted
from yoked.workflows.design.studies import begin_change, fault_in_row, record_changes

COHORT_RULES = settings_of(CohortRules)
COHORT = settings_of(Cohort, "kind") | COHORT_RULES
PARTICIPANTS = settings_of(StudyRules)

_JOINED = "This is fixed, because people have joined."


def cohort_settings(cohort: Cohort) -> dict[str, Any]:
    return values_of(cohort, COHORT) | values_of(cohort_rules(cohort), COHORT)


def fixed_in_cohort(cohort: Cohort) -> dict[str, str]:
    if cohort.imported:  # or the same file would be imported twice
        return {"name": "An imported cohort keeps its name."}
    joined = enrolled(cohort.study).filter(respondent__cohort=cohort).exists()
    return dict.fromkeys(("minors", "seconds_per_question"), _JOINED) if joined else {}


@transaction.atomic
def add_cohort(user: Actor, study: Study, given: Values) -> Cohort:
    """A cohort of people, with a link of its own."""
    begin_change(user, study)
    with fault_of("name"):
        cohort = design.create_cohort(study, given["name"], Kind.HUMAN)
    _store_cohort(cohort, given)
    record(study, user, Action.DESIGN, f"Added the cohort “{cohort.name}”.")
    return cohort


@transaction.atomic
def change_cohort(user: Actor, cohort: Cohort, given: Values) -> None:
    study = begin_change(user, cohort.study)
    lock_cohort(cohort)  # so that nobody joins between the check and the change
    cohort = study.cohorts.get(pk=cohort.pk)
    if cohort.kind != Kind.HUMAN or (not cohort.has_link and given.keys() & COHORT_RULES):
        raise InputError("Only a cohort of people who take part here has these settings.")
    changed = _store_cohort(cohort, given)
    record_changes(user, study, f"the cohort “{cohort.name}”", changed)


def _store_cohort(cohort: Cohort, given: Values) -> list[str]:
    values, rules = checked_values(given, COHORT), cohort_rules(cohort)
    fixed = fixed_in_cohort(cohort)
    refuse_changes(cohort if cohort.imported else rules, values, fixed)
    own_changes, rule_changes = assign(cohort, values), assign(rules, values)
    if "name" in own_changes:
        with fault_of("name"):
            design.check_free_cohort_name(cohort.study, cohort.name)
    with fault_of("screening"):
        check_questions(rules.screening, marked=True)
    with fault_of("demographics"):
        check_questions(rules.demographics, marked=False)
    if rules.hours_between and not rules.sitting_size:
        raise SettingError(hours_between="Also say how many questions a sitting has.")
    cohort.save(update_fields=own_changes)
    # Only what changed: the row also has a counter, which invitations move.
    changes = {name: values[name] for name in rule_changes}
    CohortRules.objects.update_or_create(cohort=cohort, defaults=changes)
    return own_changes + rule_changes


@transaction.atomic
def remove_cohort(user: Actor, cohort: Cohort) -> None:
    study = begin_change(user, cohort.study)
    lock_cohort(cohort)
    discard_previews(study)
    if cohort.respondents.exists():
        raise InputError(f"People have joined {cohort}, so it cannot be removed.")
    cohort.delete()
    record(study, user, Action.DESIGN, f"Removed the cohort “{cohort.name}”.")


@transaction.atomic
def set_cohorts(user: Actor, study: Study, wanted: Sequence[tuple[Cohort | None, Values]]) -> None:
    """Make these the study's cohorts of people: each stored one with its changes, and each new one
    with its settings. Names need to differ only in the end, so two cohorts can swap theirs."""
    study = begin_change(user, study)
    kept = [cohort.pk for cohort, _ in wanted if cohort]
    for gone in study.cohorts.filter(kind=Kind.HUMAN).exclude(pk__in=kept):
        remove_cohort(user, gone)
    for cohort, given in wanted:
        if cohort and not cohort.imported and given.get("name", cohort.name) != cohort.name:
            study.cohorts.filter(pk=cohort.pk).update(name=f"~{cohort.uuid}")
    for row, (cohort, given) in enumerate(wanted):
        with fault_in_row("groups", row):
            if cohort is None:
                add_cohort(user, study, given)
            elif given:
                change_cohort(user, cohort, given)


def fixed_for_participants(study: Study) -> dict[str, str]:
    joined = enrolled(study).exists()
    return dict.fromkeys(("forms", "practice_feedback", "unaided"), _JOINED) if joined else {}


@transaction.atomic
def set_participant_rules(user: Actor, study: Study, given: Values) -> None:
    study = begin_change(user, study)
    values, rules = checked_values(given, PARTICIPANTS), study_rules(study)
    refuse_changes(rules, values, fixed_for_participants(study))
    changed = assign(rules, values)
    changes = {name: values[name] for name in changed}
    if rules.forms:
        most = len(scored_families(design.deliverable_slots(study, Kind.HUMAN)))
        if rules.forms > most:
            raise SettingError(
                forms=f"This study's items can fill at most {counted(most, 'form')}."
            )
    if "keep_until" in changed:
        if rules.keep_until and rules.keep_until <= timezone.localdate():
            raise SettingError(keep_until="Choose a day after today. Erasing cannot be undone.")
        changes["identifiers_erased"] = False
    StudyRules.objects.update_or_create(study=study, defaults=changes)
    record_changes(user, study, "the settings for participants", changed)


@transaction.atomic
def set_consent(
    user: Actor, study: Study, given: Values, *, follows: int = 0, correction: bool = False
) -> ConsentDocument:
    """Publish the version after the one that it `follows`, unless nothing differs. Nobody has to
    agree again to a `correction`."""
    begin_change(user, study)
    if not given["text"].strip():
        raise InputError("The consent text is empty.")
    terms, before = checked_values(given, CONSENT), current_consent(study)
    if before and before.version != follows:
        raise InputError(
            f"Version {before.version} was saved while you were editing. Read it, then save "
            "again if yours should replace it."
        )
    with fault_of("quiz"):
        check_questions(terms.get("quiz", ""), marked=True)
    if before and not correction:
        _check_translations(own_terms(before), terms)
    document = publish_consent(study, material=not correction, **terms)
    if document != before:
        record(study, user, Action.DESIGN, f"Saved version {document.version} of the consent.")
    return document


@transaction.atomic
def ask_for_judge(user: Actor, study: Study) -> ConsentDocument:
    """Add to the consent the question whether a model may judge a person's typed answers."""
    before = current_consent(begin_change(user, study))
    if before is None:
        raise InputError("Write a consent text first.")
    terms = own_terms(before) | {"asks_judge": True}
    return set_consent(user, study, terms, follows=before.version)


def _check_translations(old: Values, new: Values) -> None:
    def unchanged(name: str) -> bool:
        return bool(new[name].split() == old[name].split())

    outdated = [name for name in TRANSLATIONS if new.get(name) and unchanged(name)]
    if outdated and not unchanged("text"):
        fault = "The consent text changed. Change this too, or empty it."
        raise SettingError(**dict.fromkeys(outdated, fault))
