"""A study's consent text, its versions, and the record of who agreed."""

from dataclasses import asdict, dataclass
from importlib.resources import files
from typing import Any

from django.db import transaction
from django.utils import translation

from participants.models import Agreement, Consent, ConsentDocument, Enrolment, GuardianConsent
from participants.privacy.refusals import PERMISSIONS, note_change
from studies.design import lock_study
from studies.models import Respondent, Study
from studies.setting_fields import settings_of, values_of
from studies.sql import Prepared, save_unless_taken

GUARDIAN = "guardian"
TRANSLATIONS = ("text_ja", "text_ko")
SWITCHES = ("asks_publish", "asks_judge", "records_events", "records_signs")
CONSENT = settings_of(ConsentDocument, "version", "binding_from")

_LATEST = Prepared(lambda id: ConsentDocument.objects.filter(study=id).order_by("-version")[:1])


@dataclass(frozen=True)
class Permissions:
    """None where the consent text does not ask."""

    may_publish: bool | None = None
    may_judge: bool | None = None

    @classmethod
    def ticked(cls, document: ConsentDocument, form: Any) -> "Permissions":
        return cls(
            bool(form.get("may_publish")) if document.asks_publish else None,
            bool(form.get("may_judge")) if document.asks_judge else None,
        )


NOT_ASKED = Permissions()


def template_text(language: str = "en") -> str:
    template = files("participants.consent").joinpath("templates", f"{language}.md")
    return template.read_text(encoding="utf-8").strip()


def own_terms(document: ConsentDocument) -> dict[str, Any]:
    """What the researchers set, without the translations that come with the template."""
    terms = values_of(document, CONSENT)
    return terms | {name: "" for name, text in _template_translations() if terms[name] == text}


def current_consent(study: Study) -> ConsentDocument | None:
    return _LATEST.first(study.pk)


@transaction.atomic
def publish_consent(
    study: Study, text: str, *, material: bool = True, **changes: str | bool
) -> ConsentDocument:
    """Make this the version that people agree to. Earlier versions stay on record, and terms that
    are not named carry over. After a material change, whoever has not finished is asked again."""
    document = next_version(lock_study(study), text, material=material, **changes)
    if document.pk is None:
        document.save()
    return document


def next_version(
    study: Study, text: str, *, material: bool = True, **changes: str | bool
) -> ConsentDocument:
    """What publishing would store, unsaved; or the current version, if nothing differs."""
    current = current_consent(study)
    old = own_terms(current or ConsentDocument())
    new = {name: _tidy(value) for name, value in {"text": text, **changes}.items()}
    # A translation of the old text would tell its readers something that no longer holds.
    outdated = dict.fromkeys(TRANSLATIONS, "") if material and new["text"] != old["text"] else {}
    terms: dict[str, Any] = old | outdated | new
    if current and terms == old:
        return current
    if terms["text"] == template_text():
        terms |= {name: text for name, text in _template_translations() if not terms[name]}
    version = current.version + 1 if current else 1
    material = material or any(terms[name] and not old[name] for name in SWITCHES)
    binding_from = current.binding_from if current and not material else version
    return ConsentDocument(study=study, version=version, binding_from=binding_from, **terms)


def text_for(document: ConsentDocument, role: str, language: str) -> str:
    """The whole text that someone in this role reads, in Markdown."""
    own = {GUARDIAN: document.guardian_text, Consent.Role.ASSENT: document.assent_text}
    text = own.get(role) or getattr(document, f"text_{language}", "") or document.text
    if not document.records_events:
        return text
    with translation.override(language):
        return f"{text}\n\n{_disclosure(document)}"


def _disclosure(document: ConsentDocument) -> str:
    """People have agreed to these words, so neither paragraph may ever change."""
    if not document.records_signs:
        return translation.gettext(
            "This study counts how often the participant leaves its tab or window, and how often "
            "they paste text, while a question is open. It does not record what else is on the "
            "screen or the clipboard."
        )
    return translation.gettext(
        "To help tell people's own answers from a chatbot's, this study counts how often, while a "
        "question is open, the participant leaves its tab or window, pastes text, copies the "
        "question and then leaves, or enters text without typing it, and whether a program is "
        "controlling the browser. It also compares the participant's wrong answers with those of "
        "language models. Only counts are stored: it does not record which keys are pressed, or "
        "what else is on the screen or the clipboard."
    )


def has_agreed(enrolment: Enrolment, document: ConsentDocument) -> bool:
    return enrolment.agreed_version >= document.binding_from


@transaction.atomic
def record_consent(
    enrolment: Enrolment, document: ConsentDocument, permissions: Permissions
) -> None:
    details = _details(enrolment, permissions)
    _, new = enrolment.consents.get_or_create(document=document, defaults=details)
    enrolment.agreed_version = max(enrolment.agreed_version, document.version)
    Enrolment.objects.filter(pk=enrolment.pk, agreed_version__lt=document.version).update(
        agreed_version=document.version
    )
    if new:
        settle_permissions(enrolment, document)


def record_first_consent(
    enrolment: Enrolment, document: ConsentDocument, permissions: Permissions
) -> None:
    """In the transaction that makes the enrolment, with this document's version."""
    details = _details(enrolment, permissions)
    save_unless_taken(Consent(enrolment=enrolment, document=document, **details))
    if enrolment.minor or permissions != NOT_ASKED:
        settle_permissions(enrolment, document, enrolling=True)


def _details(enrolment: Enrolment, permissions: Permissions) -> dict[str, Any]:
    role = Consent.Role.ASSENT if enrolment.minor else Consent.Role.SELF
    return {"role": role, "language": enrolment.language, **asdict(permissions)}


def settle_permissions(
    enrolment: Enrolment, just_agreed: ConsentDocument | None, *, enrolling: bool = False
) -> None:
    """Each party's latest answer counts, and a minor's yes needs their guardian's too.

    A refusal need not be among their answers: a file can bring it, and a restore can lose it. So
    it ends only when an agreement completes a yes from everyone to the text that now binds.
    """
    row = Respondent.objects.filter(pk=enrolment.respondent_id)
    person = row.select_for_update(no_key=True).get()
    own = list(enrolment.consents.order_by("-pk"))
    guardians = GuardianConsent.objects.filter(invitation__enrolment=enrolment).order_by("-pk")
    parties: list[list[Any]] = [own, list(guardians)] if enrolment.minor else [own]
    joining = enrolling or (enrolment.state == Enrolment.State.JOINING and len(own) == 1)
    for name in PERMISSIONS:
        latest = [_latest_answer(party, name) for party in parties]
        answers = [getattr(each, name, None) for each in latest]
        before, now = getattr(person, name), all(answers) if set(answers) != {None} else None
        renewed = just_agreed and all(
            each and each.document.version >= just_agreed.binding_from for each in latest
        )
        if now == before or (before is False and not renewed):
            continue
        row.update(**{name: now})
        # No backup has an earlier answer of someone who is only just joining.
        if not (joining and before is None):
            note_change([person], name, refused=now is False)


def _latest_answer(newest_first: list[Agreement], permission: str) -> Agreement | None:
    return next((each for each in newest_first if getattr(each, permission) is not None), None)


def _template_translations() -> list[tuple[str, str]]:
    return [(name, template_text(name.removeprefix("text_"))) for name in TRANSLATIONS]


def _tidy(value: str | bool) -> str | bool:
    return value.replace("\r\n", "\n").strip() if isinstance(value, str) else value
