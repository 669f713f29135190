"""Erase a study's identifiers when its retention date comes."""

from django.db import transaction
from django.utils import timezone

from participants.models import Invitation, PrivateCode, QuestionAnswer, StudyRules
from participants.opening import close_study
from participants.recruitment.gate import forget_identifiers
from participants.scrubbing import scrub
from studies.jobs.kinds import periodic
from studies.models import Study


@periodic(seconds=3)
def erase_due_identifiers() -> int:
    """Return how many studies were due."""
    due = StudyRules.objects.filter(keep_until__lte=timezone.localdate(), identifiers_erased=False)
    studies = [rules.study for rules in due.select_related("study")]
    for study in studies:
        with transaction.atomic():
            if due.filter(study=study).update(identifiers_erased=True, scrubbed=False):
                _erase_identifiers(study)
                transaction.on_commit(scrub)
    return len(studies)


def _erase_identifiers(study: Study) -> None:
    close_study(study)
    forget_identifiers(study)
    theirs = {"enrolment__respondent__cohort__study": study}
    PrivateCode.objects.filter(**theirs).delete()
    QuestionAnswer.objects.filter(typed=True, **theirs).delete()
    invitations = Invitation.objects.filter(cohort__study=study)
    invitations.filter(enrolment=None).delete()
    invitations.update(number=0, digest="", guardian_digest="")  # guardians' consents stay
