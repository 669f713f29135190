"""What stands in the way of opening a study; closing it; and throwing away its previews."""

from datetime import timedelta

from django.utils import timezone

from participants.consent.documents import current_consent, template_text
from participants.models import StudyRules, cohort_rules, cohorts_with_link
from studies.assignment import scored_families
from studies.design import deliverable_slots, design_warnings
from studies.models import Respondent, Study
from studies.trial_table.values import Kind

LIFETIME = timedelta(days=1)  # of a preview


def obstacles(study: Study) -> list[str]:
    """What must be done before people can take part."""
    slots = deliverable_slots(study, Kind.HUMAN)
    rules = StudyRules.objects.filter(study=study).first() or StudyRules()
    checks = {
        "Add a block with items that people can answer.": slots,
        "Write a consent text.": current_consent(study),
        "Add a cohort of people.": cohorts_with_link(study),
        "Use fewer rotating forms than there are items.": (
            (rules.forms or 0) <= len(scored_families(slots))
        ),
        "Move the date for erasing identifiers, which has passed.": (
            not rules.keep_until or rules.keep_until > timezone.localdate()
        ),
    }
    return [advice for advice, present in checks.items() if not present]


def study_warnings(study: Study) -> list[str]:
    """Protocols and settings for people that work, but probably not as the researcher expects."""
    document, found = current_consent(study), design_warnings(study)
    cohorts = cohorts_with_link(study)
    if cohorts and document and document.text == template_text():
        found.append("The consent text is the template. Put your approved one under Consent.")
    for cohort in cohorts:
        rules = cohort_rules(cohort)
        if cohort.places and not rules.idle_minutes:
            found.append(f"In {cohort}, drop-outs keep their places until you set an idle time.")
        if document and getattr(document, f"text_{rules.language}", None) == "":
            language = {"ja": "Japanese", "ko": "Korean"}[rules.language]
            found.append(f"{cohort} has pages in {language}; the consent text is shown as written.")
        if document and rules.minors and not (document.guardian_text and document.assent_text):
            found.append(f"{cohort} holds minors: under Consent, add texts for them and guardians.")
        if rules.invitation_only and not rules.last_invitation:
            found.append(f"{cohort} needs invitations, and none has been made.")
    return found


def mark_closed(study: Study) -> None:
    Study.objects.filter(pk=study.pk, state=Study.State.OPEN).update(state=Study.State.CLOSED)
    study.refresh_from_db(fields=["state"])


def discard_previews(study: Study) -> None:
    """Their trials would keep the study's blocks and cohorts from changing."""
    Respondent.objects.filter(cohort__study=study, preview=True).delete()


def discard_old_previews() -> None:
    Respondent.objects.filter(preview=True, started_at__lte=timezone.now() - LIFETIME).delete()
