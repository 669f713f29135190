"""What a researcher copies from each service, and the terms of a bonus."""

from collections.abc import Callable
from typing import Any

from django import forms

from items.errors import InputError
from participants.recruitment.arrivals import PLAIN_ID
from participants.recruitment.listings import read_code, read_connect_url
from participants.recruitment.models import Listing, Recruiter
from participants.recruitment.sona import read_credit_address


class Pasted(forms.CharField):
    """Text from a service's site, which `read` checks and trims to what we need."""

    def __init__(
        self, label: str, read: Callable[[str], Any], help_text: str = "", required: bool = False
    ) -> None:
        widget = forms.TextInput({"class": "vTextField", "autocomplete": "off"})
        super().__init__(
            label=label, help_text=help_text, required=required, max_length=500, widget=widget
        )
        self.read = read

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return text and self.read(text)
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


def _workspace_id(text: str) -> str:
    id = text.rpartition("/workspaces/")[2].partition("/")[0]
    if not PLAIN_ID.fullmatch(id):
        raise InputError("Paste the workspace's id, or the address of its page on Prolific.")
    return id


class ListingForm(forms.Form):
    def __init__(self, data: Any, listing: Listing) -> None:
        initial = {name: getattr(listing, name, "") for name in self.base_fields}
        super().__init__(data, initial=initial)
        self.listing = listing

    def filled(self) -> Listing:
        for name, value in self.cleaned_data.items():
            setattr(self.listing, name, value)
        return self.listing


class ProlificForm(ListingForm):
    completed_code = Pasted(
        "Finished",
        read_code,
        "The completion code, or its whole URL. Shown only once every answer is stored.",
        required=True,
    )
    screened_out_code = Pasted("Screened out", read_code, "The code of your screen-out path.")
    no_consent_code = Pasted("Did not consent", read_code, "A code that requests a return.")
    full_code = Pasted("Cohort was full", read_code, "A code that requests a return.")
    left_code = Pasted("Left the study", read_code, "A code for people who stop part-way.")
    workspace_id = Pasted(
        "Workspace id, for signed links",
        _workspace_id,
        "Fill this in only if the secure external URL is on in Prolific. Links that Prolific has "
        "not signed for this workspace are then refused. The id follows /workspaces/ in the "
        "address of your workspace's page.",
    )


class SonaForm(ListingForm):
    address = Pasted(
        "Completion URL",
        read_credit_address,
        "The server-side completion URL, from the study's page in SONA.",
        required=True,
    )

    def __init__(self, data: Any, listing: Listing) -> None:
        super().__init__(data, listing)
        if listing.credit_token:
            self.fields["address"].required = False
            self.fields["address"].help_text = (
                f"Saved: study {listing.experiment_id} at {listing.sona_site}. It holds a secret, "
                "so it is not shown. Paste a new one to replace it."
            )

    def filled(self) -> Listing:
        if address := self.cleaned_data["address"]:
            self.listing.sona_site = address.site
            self.listing.experiment_id = address.experiment_id
            self.listing.credit_token = address.token
        return self.listing


class ConnectForm(ListingForm):
    completed_url = Pasted("Finished: redirect URL", read_connect_url, "Or give a code, or both.")
    completed_code = Pasted("Finished: code", read_code)
    screened_out_url = Pasted(
        "Screened out: redirect URL",
        read_connect_url,
        "The partial-completion redirect. You need it if the cohort has screening questions.",
    )

    def clean(self) -> None:
        given = self.cleaned_data
        if not self.errors and not (given["completed_url"] or given["completed_code"]):
            raise forms.ValidationError("Give the project's redirect URL or its completion code.")


LISTING_FORMS: dict[str, type[ListingForm]] = {
    Recruiter.PROLIFIC: ProlificForm,
    Recruiter.SONA: SonaForm,
    Recruiter.CONNECT: ConnectForm,
}


class ExportForm(forms.Form):
    file = forms.FileField(label="Prolific's export")
