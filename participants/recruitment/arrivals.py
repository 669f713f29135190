"""The ids that each service adds to a study's link."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from participants.recruitment.models import ID_LENGTH, Listing, Recruiter

PARAMETERS: dict[str, tuple[str, ...]] = {
    Recruiter.PROLIFIC: ("PROLIFIC_PID", "SESSION_ID", "STUDY_ID"),
    Recruiter.SONA: ("survey_code",),
    Recruiter.CONNECT: ("participantId", "assignmentId", "projectId"),
}
"""The names of the person's, the session's and the study's id, in that order."""

# These ids go into payment files, so none may hold a comma or begin like a formula.
PLAIN_ID = re.compile(rf"[A-Za-z0-9][A-Za-z0-9_-]{{0,{ID_LENGTH - 1}}}")

# Prolific's preview makes up a session id such as 035orbpf1pk3. A submission's has 24 hex digits.
_PREVIEW_SESSION = re.compile(r"0[0-9a-z]{9,13}")

_PLACEHOLDERS: dict[str, str] = {
    Recruiter.PROLIFIC: "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}"
    "&SESSION_ID={{%SESSION_ID%}}",
    Recruiter.SONA: "?survey_code=%SURVEY_CODE%",
    Recruiter.CONNECT: "",  # it adds its parameters itself
}


@dataclass(frozen=True)
class Arrival:
    recruiter: str
    person_id: str = field(repr=False)
    session_id: str = field(default="", repr=False)
    study_id: str = ""
    preview: bool = False  # the team is trying its own link
    signed: bool = field(default=False, compare=False)  # the service vouched for these ids


class BadArrival(Exception):
    """`reason` is "missing", "invalid" or "unavailable". Only the last may pass with time."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def study_url(listing: Listing, link: str) -> str:
    """What to paste into the service, given the cohort's link."""
    return link + _PLACEHOLDERS[listing.recruiter]


def read_arrival(recruiter: str, query: Mapping[str, str]) -> Arrival | None:
    names = PARAMETERS[recruiter]
    if not any(name in query for name in names):
        return None
    ids = [query.get(name, "").strip() for name in names]
    required = ids if recruiter == Recruiter.PROLIFIC else ids[:1]
    if not all(required) or any(re.search(r"[%{}\[\]]", id) for id in ids):
        raise BadArrival("missing")  # the service did not fill in its placeholder
    if not all(PLAIN_ID.fullmatch(id) for id in ids if id):
        raise BadArrival("invalid")
    found = Arrival(str(recruiter), same_case(recruiter, ids[0]), *ids[1:])  # type: ignore[arg-type]
    made_up = recruiter == Recruiter.PROLIFIC and _PREVIEW_SESSION.fullmatch(found.session_id)
    return replace(found, preview=bool(made_up))


def same_case(recruiter: str, id: str) -> str:
    """The ids are hexadecimal, so a change of case must not make a second person."""
    if recruiter == Recruiter.SONA:
        return id
    return id.lower() if recruiter == Recruiter.PROLIFIC else id.upper()
