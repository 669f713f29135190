"""SONA: it gives course credit when our server calls the study's completion address."""

import logging
import os
import re
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from xml.etree import ElementTree

from participants.recruitment.models import Listing
from participants.recruitment.recruiters import (
    PLAIN_ID,
    ListingForm,
    Pasted,
    Recruiter,
    Refused,
    Unreachable,
)
from tablefiles.errors import InputError

TIMEOUT_SECONDS = 10.0
CREDIT_PATH = "/services/SonaAPI.svc/WebstudyCredit"
_SCHOOL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.sona-systems\.com")
_ALREADY = re.compile(r"already (received credit|participated)", re.IGNORECASE)

# At the level INFO the client logs each address, and SONA's holds the token and a person's code.
logging.getLogger("httpx2").addFilter(lambda record: "credit_token" not in record.getMessage())


def allowed_site(url: str) -> str:
    """Where to call for this address. Staff cannot name any other host than SONA's or the one
    that the operator has set."""
    try:
        host = urlsplit(url).netloc.lower()
    except ValueError:
        host = ""
    own = os.environ.get("YOKED_SONA_URL", "").rstrip("/")
    if host and host == urlsplit(own).netloc.lower():
        return own
    if _SCHOOL.fullmatch(host):
        return f"https://{host}"
    raise InputError(
        "The address must begin with https://YOURSCHOOL.sona-systems.com. If your SONA has another "
        "address, ask whoever runs this server to set YOKED_SONA_URL to it."
    )


def read_credit_address(url: str) -> dict[str, str]:
    """From either completion URL on the study's page in SONA: both hold the same values."""
    site = allowed_site(url.strip())
    query = dict(parse_qsl(urlsplit(url.strip()).query))
    experiment_id, token = query.get("experiment_id", ""), query.get("credit_token", "")
    if not (PLAIN_ID.fullmatch(experiment_id) and PLAIN_ID.fullmatch(token)):
        raise InputError(
            "This address lacks experiment_id or credit_token. "
            "Copy the whole completion URL from the study's page in SONA."
        )
    return {"site": site, "experiment_id": experiment_id, "credit_token": token}


class SonaForm(ListingForm):
    address = Pasted(
        "Completion URL",
        read_credit_address,
        "The server-side completion URL, from the study's page in SONA.",
        required=True,
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if saved := self.initial:
            self.fields["address"].required = False
            self.fields["address"].help_text = (
                f"Saved: study {saved['experiment_id']} at {saved['site']}. It holds a secret, "
                "so it is not shown. Paste a new one to replace it."
            )

    def settings(self) -> dict[str, str]:
        return dict(self.cleaned_data["address"] or self.initial)


class Sona(Recruiter):
    name = "sona"
    label = "SONA"
    parameters = ("survey_code",)
    placeholders = "?survey_code=%SURVEY_CODE%"
    link_advice = (
        "Make it an online external study. SONA shows its completion URLs once you have saved it."
    )
    form = SonaForm
    gives_credit = True

    def return_url(self, listing: Listing, outcome: str) -> str:
        return f"{listing.setting('site')}/"

    def request_credit(self, listing: Listing, person_id: str) -> None:
        try:
            site = allowed_site(listing.setting("site"))  # the operator may have withdrawn it
        except InputError as error:
            raise Refused(str(error)) from None
        query = {name: listing.setting(name) for name in ("experiment_id", "credit_token")}
        reply = _call(site + CREDIT_PATH, query | {"survey_code": person_id})
        if reply.findtext(".//{*}credit_status", "").strip() == "G":
            return
        errors = (text for each in reply.iterfind(".//{*}Errors") for text in each.itertext())
        words = " ".join(" ".join(errors).split())
        if not words:
            raise Unreachable("its reply neither granted nor refused the credit")
        # An earlier request worked and its reply was lost, or a researcher gave credit by hand.
        if not _ALREADY.search(words):
            raise Refused(words.replace(query["credit_token"], "…").replace(person_id, "…")[:300])


def _call(url: str, query: dict[str, str]) -> ElementTree.Element:
    """Return SONA's reply. A redirect is not followed, since it could lead to any host."""
    import httpx2

    try:
        response = httpx2.get(url, params=query, timeout=TIMEOUT_SECONDS, follow_redirects=False)
    except httpx2.TimeoutException:
        raise Unreachable("it did not answer in time") from None
    except (httpx2.HTTPError, httpx2.InvalidURL):
        raise Unreachable("the connection failed") from None
    if response.status_code != 200:
        raise Unreachable(f"it answered with HTTP status {response.status_code}")
    try:
        return ElementTree.fromstring(response.content)
    except (ElementTree.ParseError, LookupError, ValueError):
        raise Unreachable("its reply could not be read") from None


RECRUITER = Sona()
