"""Recruit a cohort on a service, check the service's list of whom to pay, and pay bonuses."""

from collections.abc import Collection
from decimal import Decimal

from django.db import transaction

from participants.recruitment import bonus_files, bonus_terms, credits, listings
from participants.recruitment.models import BonusFile, BonusScheme, Listing
from participants.recruitment.recruiters import ExportCheck, Recruiter
from studies.models import Cohort, Study
from studies.rewards import Rule
from studies.rights import Right
from studies.team import Action, Actor, actor_name, record, require
from tablefiles.table import Content


@transaction.atomic
def save_listing(user: Actor, listing: Listing) -> None:
    require(user, Right.CHANGE, listing.cohort.study)
    listings.save_listing(listing)
    record(listing.cohort.study, user, Action.DESIGN, f"Set up {listing}.")


@transaction.atomic
def remove_listing(user: Actor, cohort: Cohort) -> None:
    require(user, Right.CHANGE, cohort.study)
    listings.remove_listing(cohort)
    record(cohort.study, user, Action.DESIGN, f"{cohort} uses no recruiting service now.")


def retry_credits(user: Actor, cohort: Cohort) -> None:
    require(user, Right.CHANGE, cohort.study)
    credits.retry_credits(cohort)


def show_ids(user: Actor, study: Study, where: str) -> None:
    """Call this before recruiters' ids are shown. It needs the right, and goes on record."""
    require(user, Right.IDENTITIES, study)
    record(study, user, Action.IDENTITIES, f"Saw recruiters' ids in {where}.")


def check_export(
    user: Actor, study: Study, service: Recruiter, content: Content, filename: str
) -> ExportCheck:
    """Find where a service's export and the study's stored answers disagree."""
    require(user, Right.CHANGE, study)
    require(user, Right.IDENTITIES, study)
    result = service.check_export(study, content, filename)
    show_ids(user, study, f"a check against {service.label}")
    return result


@transaction.atomic
def set_bonus(user: Actor, study: Study, rule: Rule, maximum: Decimal, currency: str) -> str:
    """Returns a summary."""
    require(user, Right.CHANGE, study)
    bonus_terms.set_bonus(study, rule, maximum, currency)
    summary = f"Set a bonus of up to {bonus_terms.written(maximum, currency)}."
    record(study, user, Action.DESIGN, summary)
    return summary


@transaction.atomic
def remove_bonus(user: Actor, study: Study) -> None:
    require(user, Right.CHANGE, study)
    bonus_terms.remove_bonus(study)
    record(study, user, Action.DESIGN, "Removed the bonus.")


def choose_payees(user: Actor, study: Study, respondent_ids: Collection[int], paid: bool) -> None:
    """Leave people out of every later bonus file, or put them back."""
    require(user, Right.CHANGE, study)
    (bonus_files.put_back if paid else bonus_files.leave_out)(study, respondent_ids)
    did = "Put back into" if paid else "Left out of"
    record(study, user, Action.PAYMENT, f"{did} the bonus files: {len(respondent_ids):,}.")


def make_bonus_files(user: Actor, scheme: BonusScheme) -> None:
    require(user, Right.CHANGE, scheme.study)
    for file in bonus_files.make_bonus_files(scheme):
        record(scheme.study, user, Action.PAYMENT, f"Made {file}.")


def discard_bonus_file(user: Actor, file: BonusFile) -> None:
    require(user, Right.CHANGE, file.cohort.study)
    bonus_files.discard(file)
    record(file.cohort.study, user, Action.PAYMENT, f"Discarded {file}.")


def download_bonus_file(user: Actor, file: BonusFile, *, again: bool) -> str:
    """After the first time, only for someone who asks for it `again`."""
    study = file.cohort.study
    require(user, Right.CHANGE, study)
    if file.recruiter:
        require(user, Right.IDENTITIES, study)
    text = bonus_files.download(file, actor_name(user), again=again)
    if file.recruiter:
        show_ids(user, study, str(file))
    record(study, user, Action.PAYMENT, f"Downloaded {file}{' again' if again else ''}.")
    return text
