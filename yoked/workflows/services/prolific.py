"""Make a group's draft on Prolific, and check a study against its submissions there."""

from dataclasses import dataclass, field
from decimal import Decimal

from django import forms
from django.conf import settings

from participants.recruitment.listings import listing_warnings
from participants.recruitment.models import Listing
from participants.recruitment.prolific import Prolific, api
from participants.recruitment.prolific.submissions import reconcile
from participants.recruitment.recruiters import ExportCheck
from studies.models import MAX_PLACES, Cohort, Study
from studies.rights import Right
from studies.team import Action, Actor, record, require
from studies.vault.services import PROLIFIC
from tablefiles.errors import InputError
from tablefiles.wording import counted
from yoked.workflows.links import participant_link
from yoked.workflows.options import Options
from yoked.workflows.services.recruitment import show_ids

RECOMMENDED_HOURLY = 9
NO_PUBLIC_ADDRESS = (
    "This server has no public address, so nobody from Prolific could open the link. Whoever runs "
    "it must set YOKED_PUBLIC_URL."
)


class OfferForm(Options):
    reward = forms.DecimalField(
        min_value=Decimal("0.01"),
        max_value=Decimal(1000),
        decimal_places=2,
        help_text="For each person, in your Prolific account's pounds or dollars, such as 2.50.",
    )
    minutes = forms.IntegerField(
        min_value=1, max_value=1440, help_text="How long it takes. Time a pilot to be sure."
    )
    places = forms.IntegerField(
        min_value=1, max_value=MAX_PLACES, help_text="How many people Prolific should send."
    )
    description = forms.CharField(
        required=False,
        max_length=5000,
        widget=forms.Textarea({"rows": 3}),
        help_text="What people read before they accept. If empty, it gives only the duration.",
    )

    def offer(self) -> api.Offer:
        given = self.checked()
        plain = f"Answer questions in your browser for about {counted(given['minutes'], 'minute')}."
        return api.Offer(
            given["reward"], given["places"], given["minutes"], given["description"] or plain
        )


@dataclass(frozen=True)
class Draft:
    summary: str
    link: str
    own_warnings: list[str] = field(default_factory=list)  # about the offer
    standing_warnings: list[str] = field(default_factory=list)  # which Recruitment always shows


def make_draft(user: Actor, cohort: Cohort, options: OfferForm, site: str = "") -> Draft:
    study = cohort.study
    require(user, Right.CHANGE, study)
    offer = options.offer()
    if not settings.PUBLIC_URL and PROLIFIC.url == PROLIFIC.usual_url:
        raise InputError(NO_PUBLIC_ADDRESS)
    listing, new = api.make_draft(cohort, participant_link(cohort, site), offer)
    if not new:
        summary = f"“{cohort}” has a study on Prolific already. Change its reward or places there."
        return Draft(summary, api.draft_link(listing))
    terms = f"{counted(offer.places, 'place')} at {offer.reward:.2f}"
    record(study, user, Action.DESIGN, f"Made a draft on Prolific for {cohort}, with {terms}.")
    summary = f"The draft is on Prolific, with {terms}. Check it and publish it there."
    return Draft(summary, api.draft_link(listing), _of_offer(cohort, offer), _standing(listing))


def _of_offer(cohort: Cohort, offer: api.Offer) -> list[str]:
    warnings = []
    if offer.hourly < RECOMMENDED_HOURLY:
        warnings.append(
            f"The pay is low, at {offer.hourly:.2f} an hour. Prolific asks for at least £6 or $8, "
            "and recommends £9 or $12."
        )
    if cohort.places is not None and cohort.places < offer.places:
        warnings.append(
            f"The group has only {counted(cohort.places, 'place')} here, so it would turn the "
            "rest away. Give it more places."
        )
    return warnings


def _standing(listing: Listing) -> list[str]:
    warnings = []
    if listing.cohort.study.state != Study.State.OPEN:
        warnings.append("Open the study in Yoked before you publish it on Prolific.")
    if not settings.PUBLIC_URL:
        warnings.append(NO_PUBLIC_ADDRESS)
    return warnings + listing_warnings(listing)


def sync(user: Actor, study: Study) -> ExportCheck:
    """Find where Prolific's submissions and the stored answers disagree. Nothing is stored."""
    require(user, Right.CHANGE, study)
    require(user, Right.IDENTITIES, study)
    PROLIFIC.require_token()
    listings = Listing.objects.filter(cohort__study=study, recruiter=Prolific.name)
    result = reconcile(study, api.read_submissions(list(listings))).check(study)
    show_ids(user, study, "a check against Prolific")
    return result
