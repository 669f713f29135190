"""Consent and enrolment: the only tables that tie a browser to a respondent."""

from participants.models.consent import Consent, ConsentDocument, GuardianConsent
from participants.models.people import (
    Enrolment,
    Erasure,
    Invitation,
    LedgerEntry,
    PrivateCode,
    QuestionAnswer,
    StepEvent,
)
from participants.models.rules import CohortRules, StudyRules, cohort_rules, study_rules

__all__ = [
    "CohortRules",
    "Consent",
    "ConsentDocument",
    "Enrolment",
    "Erasure",
    "GuardianConsent",
    "Invitation",
    "LedgerEntry",
    "PrivateCode",
    "QuestionAnswer",
    "StepEvent",
    "StudyRules",
    "cohort_rules",
    "study_rules",
]
