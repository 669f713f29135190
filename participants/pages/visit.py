"""One request to a cohort's pages: whom it is about, in which language, and how to answer.

Cookies say who is in a browser now, and every tab shares them. A page may be older than they are.
So each page is about one subject: a participant, a newcomer who has yet to agree, or a guardian's
child. Its forms and its links to personal pages carry that subject's signature, and `cohort_page`
lets no request reach a view unless the signature is that of the subject whom the cookies name.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from enum import Enum, auto
from functools import cache, lru_cache, wraps
from typing import Any
from uuid import UUID

from csp.constants import HEADER, SELF
from csp.utils import build_policy
from django.conf import settings
from django.db.models import FilteredRelation
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.urls import reverse
from django.utils import translation
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.functional import cached_property
from django.utils.html import format_html
from django.views.decorators.http import require_http_methods

from participants.consent.documents import GUARDIAN, current_consent
from participants.consent.invitations import find_guardians_invitation, find_invitation
from participants.enrolment import opening
from participants.enrolment.codes import digest, digest_under, new_code, tidy_code
from participants.models import (
    CohortRules,
    Consent,
    ConsentDocument,
    Enrolment,
    Invitation,
    PrivateCode,
    cohort_rules,
)
from participants.pages.templates import draw
from participants.pages.timing import stamped_step
from participants.privacy.ledger import backups_cleared_on
from participants.recruitment import gate
from participants.recruitment.recruiters import Arrival
from studies.models import Cohort, Study
from studies.sql import Prepared

LANGUAGES = {"en": "English", "ja": "日本語", "ko": "한국어"}

CODE_COOKIE = "yoked_place"
NEWCOMER_COOKIE = "yoked_newcomer"  # says that the code in CODE_COOKIE was never anybody's
INVITATION_COOKIE = "yoked_invitation"
ARRIVAL_COOKIE = "yoked_arrival"
GUARDIAN_COOKIE = "yoked_guardian"
LANGUAGE_COOKIE = "yoked_language"
PREVIEW_COOKIE = "yoked_preview"
_NEVER_KEPT = "max-age=0, no-cache, no-store, must-revalidate, private"
_YEAR = timedelta(days=365)
_SHORTER_LIFETIMES = {
    INVITATION_COOKIE: timedelta(days=1),
    ARRIVAL_COOKIE: timedelta(days=1),
    GUARDIAN_COOKIE: timedelta(hours=1),
    PREVIEW_COOKIE: opening.LIFETIME,
}
JOINING_COOKIES = (NEWCOMER_COOKIE, INVITATION_COOKIE, ARRIVAL_COOKIE)
_SIGNED_COOKIES = (NEWCOMER_COOKIE, ARRIVAL_COOKIE, PREVIEW_COOKIE)
_BY_CODE = Prepared(
    lambda digest: (
        Enrolment.objects.filter(codes__digest=digest)  # type: ignore[misc]
        .annotate(latest=FilteredRelation("respondent__cohort__study__consent_documents"))
        .select_related("invitation", "latest", "respondent__cohort__rules")
        .select_related("respondent__cohort__study__participant_rules")
        .defer("respondent__started_at")
        .order_by("-latest__version")[:1]
    )
)
_OWN_CODE = Prepared(
    lambda enrolment, digest: PrivateCode.objects.filter(
        enrolment=enrolment, digest=digest, resumes_only=False
    )
)
_BY_LINK = Prepared(
    lambda id: (
        Cohort.objects.filter(uuid=id)  # type: ignore[misc]
        .annotate(latest=FilteredRelation("study__consent_documents"))
        .select_related("rules", "latest", "study__participant_rules")
        .order_by("-latest__version")[:1]
    )
)


View = Callable[["Visit"], HttpResponse]


class Subject(Enum):
    """Whom the page at an address is about."""

    PARTICIPANT = auto()  # whoever is signed in, or else a newcomer
    INVITEE = auto()  # the same, but a newcomer comes with the invitation that they typed
    CHILD = auto()  # the child whose guardian's code was typed
    NOBODY = auto()  # its form acts only on the code that is typed into it


@dataclass
class Visit:
    request: HttpRequest
    cohort: Cohort
    preview: bool = False
    about: Subject = Subject.PARTICIPANT
    personal: bool = False  # whether a link to this page must name its subject, as a form does
    enrolment: Enrolment | None = None
    checked_token: str = ""  # the request's own CSRF token, if the next form may use it again
    _changed_cookies: dict[str, str] = field(default_factory=dict)

    @property
    def study(self) -> Study:
        return self.cohort.study

    @cached_property
    def rules(self) -> CohortRules:
        return cohort_rules(self.cohort)

    @cached_property
    def home(self) -> str:
        return _home(self.cohort.uuid, self.preview)

    @property
    def is_open(self) -> bool:
        return self.preview or self.study.state == Study.State.OPEN

    @cached_property
    def document(self) -> ConsentDocument | None:
        return current_consent(self.study)

    @cached_property
    def may_choose_language(self) -> bool:
        """Only before consent, so that one language describes everything that a person saw."""
        return self.rules.language == CohortRules.Language.ANY and self.enrolment is None

    @cached_property
    def language(self) -> str:
        if not self.may_choose_language:
            return self.enrolment.language if self.enrolment else self.rules.language
        wishes = [
            self.cookie(LANGUAGE_COOKIE),
            translation.get_language_from_request(self.request)[:2],
        ]
        return next((wish for wish in wishes if wish in LANGUAGES), "en")

    # Who is here

    @property
    def code(self) -> str:
        return tidy_code(self.cookie(CODE_COOKIE))

    @cached_property
    def owns_data(self) -> bool:
        """Whether this browser's code may download and erase, as well as go on."""
        person = self.enrolment
        return person is not None and bool(_OWN_CODE(person.pk, digest(self.cohort, self.code)))

    @cached_property
    def invitation(self) -> Invitation | None:
        """That of the page's subject. The class link never takes up one that was typed earlier."""
        if self.about is Subject.CHILD:
            return find_guardians_invitation(self.cohort, tidy_code(self.cookie(GUARDIAN_COOKIE)))
        if self.about is Subject.INVITEE:
            return find_invitation(self.cohort, tidy_code(self.cookie(INVITATION_COOKIE)))
        return None if self.about is Subject.NOBODY else getattr(self.enrolment, "invitation", None)

    @property
    def role(self) -> str:
        """Which consent text is theirs."""
        if self.about is Subject.CHILD:
            return GUARDIAN
        minor = self.enrolment.minor if self.enrolment else self.rules.minors
        return Consent.Role.ASSENT if minor else Consent.Role.SELF

    @property
    def arrival(self) -> Arrival | None:
        carried = self.cookie(ARRIVAL_COOKIE)
        return Arrival(**json.loads(carried)) if carried else None

    @property
    def subject(self) -> str:
        """The signature of whom this page is about, or "" if that is nobody."""
        if self.about is Subject.CHILD:
            return self._sign("ward", self.invitation.guardian_digest) if self.invitation else ""
        if self.enrolment:
            return self._sign("participant", self.enrolment.respondent.name)
        return self.newcomer

    @property
    def newcomer(self) -> str:
        """The signature of someone about to join, with all that they would be enrolled under."""
        if not self.code or self.cookie(NEWCOMER_COOKIE) != self.code:
            return ""
        invited = (
            self.invitation.digest if self.about is Subject.INVITEE and self.invitation else ""
        )
        return self._sign("newcomer", self.code, invited, self.cookie(ARRIVAL_COOKIE))

    @property
    def hidden_fields(self) -> str:
        """What every form must hold: the CSRF token and the page's subject."""
        return format_html(
            '<input type="hidden" name="csrfmiddlewaretoken" value="{}">'
            '<input type="hidden" name="subject" value="{}">',
            self.checked_token or get_token(self.request),
            self.subject,
        )

    def _sign(self, *parts: str) -> str:
        return _signature(settings.SECRET_KEY, self.cohort.uuid, "/".join(parts))

    # Changing who is here

    def sign_in(self, code: str) -> None:
        self.sign_out()
        self.remember(CODE_COOKIE, code)

    def sign_out(self) -> None:
        """Nobody stays in this browser, a guardian included."""
        self.forget(CODE_COOKIE, GUARDIAN_COOKIE, *JOINING_COOKIES)
        self.enrolment = None

    def become_newcomer(self) -> None:
        """The code is set before consent and stored only after it, so that a double click enrols
        one person. A code that was ever someone's, erased or not, is never used again."""
        if self.enrolment or not self.newcomer:
            code = new_code()
            self.remember(CODE_COOKIE, code)
            self.remember(NEWCOMER_COOKIE, code)
        self.enrolment = None

    def become_participant(self, enrolment: Enrolment) -> None:
        """The newcomer has just joined, and this same request may draw their first page."""
        self.enrolment, self.owns_data, self.may_choose_language = enrolment, True, False
        if enrolment.minor:  # who has been given a number, if they came without one
            self.invitation = getattr(enrolment, "invitation", None)

    def remember_arrival(self, arrival: Arrival) -> None:
        self.remember(ARRIVAL_COOKIE, json.dumps(asdict(arrival)))
        self.forget(INVITATION_COOKIE, GUARDIAN_COOKIE)

    # Cookies

    def cookie(self, name: str) -> str:
        """Its value as this request's response will leave it, or "" if there is none."""
        if name in self._changed_cookies:
            return self._changed_cookies[name]
        if name not in _SIGNED_COOKIES:
            return self.request.COOKIES.get(name, "")
        salt, age = str(self.cohort.uuid), _SHORTER_LIFETIMES.get(name, _YEAR)
        return self.request.get_signed_cookie(name, "", salt=salt, max_age=age) or ""

    def remember(self, name: str, value: str) -> None:
        self._changed_cookies[name] = value

    def forget(self, *names: str) -> None:
        self._changed_cookies |= dict.fromkeys(names, "")

    def with_cookies(self, response: HttpResponse) -> HttpResponse:
        """Each cookie is sent only to this cohort's pages."""
        for name, value in self._changed_cookies.items():
            options: dict[str, Any] = {
                "max_age": _SHORTER_LIFETIMES.get(name, _YEAR),
                "path": self.home,
                "secure": settings.SESSION_COOKIE_SECURE,
                "httponly": True,
                "samesite": "Lax",
            }
            if not value:
                response.delete_cookie(name, path=self.home, samesite="Lax")
            elif name in _SIGNED_COOKIES:
                response.set_signed_cookie(name, value, salt=str(self.cohort.uuid), **options)
            else:
                response.set_cookie(name, value, **options)
        return response

    # Responses

    def page(self, name: str, status: int = 200, **context: Any) -> HttpResponse:
        shared = {"visit": self, "study": self.study, "languages": LANGUAGES}
        text = draw(name, shared | {"request": self.request} | context)
        return HttpResponse(text, status=status)

    def notice(self, kind: str, status: int = 200, *, outcome: str = "") -> HttpResponse:
        return self.page("notice", status, kind=kind, way_out=self.way_out(outcome))

    def way_out(self, outcome: str) -> gate.WayOut | None:
        real = outcome and not self.preview
        return gate.way_out(self.cohort, outcome, self.enrolment) if real else None

    def redirect(self, page: str = "") -> HttpResponse:
        return HttpResponseRedirect(self.home + page, status=303)

    @property
    def first_query(self) -> str:
        """That of the page after consent. People may need their code to change device, so it must
        not wait for the instructions."""
        return "?welcome" if self.rules.screening or self.rules.demographics else ""

    def redirect_personal(self, page: str) -> HttpResponse:
        """Go to a personal page of the same subject."""
        return self.redirect(f"{page}?subject={self.subject}")

    @property
    def backups_cleared_on(self) -> str:
        return backups_cleared_on().isoformat()

    @property
    def here(self) -> str:
        return self.request.path + (f"?subject={self.subject}" if self.personal else "")


@lru_cache(maxsize=1024)
def _home(cohort_id: UUID, preview: bool) -> str:
    return reverse("preview" if preview else "take-part", args=[cohort_id])


@lru_cache(maxsize=4096)  # a step asks for the same one four times
def _signature(secret: str, cohort_id: UUID, text: str) -> str:
    return salted_hmac(f"subject/{cohort_id}", text, secret, algorithm="sha256").hexdigest()[:32]


def find_visit(
    request: HttpRequest,
    cohort_id: UUID,
    preview: bool = False,
    about: Subject = Subject.PARTICIPANT,
) -> Visit | None:
    # A guardian's page is never the child's, who may be signed in to this browser too.
    code = "" if about is Subject.CHILD else tidy_code(request.COOKIES.get(CODE_COOKIE, ""))
    known = _BY_CODE.first(digest_under(cohort_id, code)) if code else None
    cohort = known.respondent.cohort if known else _BY_LINK.first(cohort_id)
    if cohort is None or not cohort.has_link:
        return None
    visit = Visit(request, cohort, preview, about)
    visit.document = next(iter(vars(known or cohort)["latest"]), None)
    visit.enrolment = known if known and known.respondent.preview == preview else None
    return None if preview and not visit.cookie(PREVIEW_COOKIE) else visit


def cohort_page(
    about: Subject = Subject.PARTICIPANT, *, personal: bool = False
) -> Callable[[View], Callable[..., HttpResponse]]:
    """Make a view a page under a cohort's link. A `personal` one shows or changes stored data."""

    def decorate(view: View) -> Callable[..., HttpResponse]:
        def serve(request: HttpRequest, cohort_id: UUID, preview: bool = False) -> HttpResponse:
            visit = find_visit(request, cohort_id, preview, about)
            if visit is None:
                return render(request, "participants/notice.html", {"kind": "unknown"}, status=404)
            visit.personal = personal
            with translation.override(visit.language):
                try:
                    response = _refuse_if_stale(visit) or _choose_language(visit) or view(visit)
                except Exception:
                    # A page may fail at any point if its person is erased under it.
                    person = visit.enrolment
                    if person is None or Enrolment.objects.filter(pk=person.pk).exists():
                        raise
                    response = visit.redirect()
            return visit.with_cookies(response)

        @wraps(view)
        def page(request: HttpRequest, **route: Any) -> HttpResponse:
            response = serve(request, **route)
            response[HEADER], response["Cache-Control"] = _strict_policy(), _NEVER_KEPT
            return response

        return require_http_methods(["GET", "HEAD", "POST"])(page)

    return decorate


@cache
def _strict_policy() -> str:
    return build_policy(replace={"style-src": [SELF], "img-src": [SELF], "media-src": [SELF]})


def _refuse_if_stale(visit: Visit) -> HttpResponse | None:
    """Refuse a request from a page that was about somebody else."""
    request = visit.request
    named = (request.POST if request.method == "POST" else request.GET).get("subject")
    if not _must_name_subject(visit, named):
        return None
    if named and constant_time_compare(named, visit.subject):
        return None
    if named and constant_time_compare(named, visit.newcomer):
        return visit.redirect(visit.first_query)  # the second half of a double click on consent
    vacant = visit.enrolment is None  # or a link back to the study would lead into another's place
    visit.enrolment, visit.about, visit.may_choose_language = None, Subject.NOBODY, False
    return visit.page("code", 409, reason="stale", vacant=vacant)


def _must_name_subject(visit: Visit, named: str | None) -> bool:
    request = visit.request
    if request.method != "POST":
        # An address that was typed or bookmarked comes from no page, and is for whoever is here.
        from_a_page = named is not None or visit.home in request.headers.get("Referer", "")
        return visit.personal and from_a_page
    if named is None and visit.enrolment and request.path == visit.home:
        # A step's stamp names its person too, and is all that a page of version 0.1.0 carries.
        return stamped_step(visit.enrolment, request.POST) is None
    return visit.about is not Subject.NOBODY


def _choose_language(visit: Visit) -> HttpResponse | None:
    wish = visit.request.GET.get("language", "")
    if not (visit.may_choose_language and wish in LANGUAGES):
        return None
    visit.remember(LANGUAGE_COOKIE, wish)
    return HttpResponseRedirect(visit.here, status=303)


def start_preview(request: HttpRequest, cohort: Cohort) -> HttpResponse:
    """For staff only: the cookie that this sets opens the cohort's pages in any state."""
    visit = Visit(request, cohort, preview=True)
    visit.sign_out()
    visit.remember(PREVIEW_COOKIE, "yes")
    return visit.with_cookies(visit.redirect())
