"""A study's consent: its text beside the page that people get, its permissions and its versions."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import translation

from participants.consent.documents import (
    CONSENT,
    TRANSLATIONS,
    current_consent,
    next_version,
    own_terms,
    template_text,
)
from participants.consent.questions import check_questions
from participants.models import (
    CohortRules,
    ConsentDocument,
    cohort_rules,
    cohorts_with_link,
    study_rules,
)
from participants.pages.joining import ConsentForm
from participants.pages.visit import Subject
from participants.privacy.records import consent_csv, enrolled
from studies.models import Study
from studies.rights import Right
from studies.setting_fields import Values, values_of
from tablefiles.errors import InputError
from yoked.web.base import CSV, changes_in, for_page, refusals_shown, study_tool, study_url
from yoked.web.design.editor import Editor, values_in
from yoked.web.design.sides import made_up_visit, phone_page
from yoked.workflows.design.checks import judge_warning
from yoked.workflows.design.participation import (
    PARTICIPANTS,
    ask_for_judge,
    set_consent,
    set_participant_rules,
)
from yoked.workflows.downloads import attachment, export_text

_KEEPING = {"keep_until": PARTICIPANTS["keep_until"]}
_FOLDED = {
    "Comprehension check": ("quiz",),
    "Minors and their guardians": ("guardian_text", "assent_text"),
    "Translations": TRANSLATIONS,
}
_READERS = {
    "text": "Adult",
    "assent_text": "Minor",
    "guardian_text": "Guardian",
    "text_ja": "Japanese",
    "text_ko": "Korean",
}


@study_tool("consent", "Consent")
def consent(request: HttpRequest, study: Study) -> HttpResponse:
    before, rules = current_consent(study), study_rules(study)
    terms = own_terms(before) if before else {"text": template_text()}
    editor = Editor(request, (before and before.version, rules.keep_until))
    form = editor.settings(CONSENT, terms)
    keeping = editor.settings(_KEEPING, values_of(rules, _KEEPING))
    form.fields["correction"] = forms.BooleanField(
        label="This is only a correction, such as of a typing error",
        required=False,
        help_text="Otherwise everyone who has not finished must agree again, and so must their "
        "guardians. Asking for a new permission, or counting more, always asks again.",
    )
    given = values_in(form)
    correction = bool(given.pop("correction"))
    if editor.ready_to_save():
        given["asks_judge"] |= "ask_judge" in request.POST
        with editor.saving():
            set_participant_rules(request.user, study, changes_in(keeping, _KEEPING))
            follows = before.version if before else 0
            document = set_consent(
                request.user, study, given, follows=follows, correction=correction
            )
            _say_saved(request, study, document, before)
            return redirect(request.path)
    context = _preview(request, study, given)
    if not editor.previews:
        real = Q(consents__enrolment__respondent__preview=False)
        versions = study.consent_documents.annotate(people=Count("consents", filter=real))
        context |= _sections(study, form)
        context |= {"versions": versions.order_by("-version"), "joined": enrolled(study).exists()}
        context |= {"judge": judge_warning(study), "erased": rules.identifiers_erased}
        context["is_template"] = terms["text"] == template_text()
    return editor.render(
        study, "consent.html", title="Consent", form=form, keeping=keeping, **context
    )


def _say_saved(
    request: HttpRequest, study: Study, document: ConsentDocument, before: ConsentDocument | None
) -> None:
    if document == before:
        messages.success(request, f"Saved. The consent is still version {document.version}.")
        return
    again = document.binding_from == document.version and enrolled(study).exists()
    effect = " Whoever has not finished will be asked again." if again else ""
    messages.success(request, f"Saved as version {document.version}.{effect}")


def _sections(study: Study, form: forms.Form) -> dict[str, Any]:
    """A folded section is open if it is filled in, or if some group needs it."""
    groups = [cohort_rules(cohort) for cohort in cohorts_with_link(study)]
    needed = {f"text_{each.language}" for each in groups}
    needed |= {"guardian_text" for each in groups if each.minors}
    fields = {name: form[name] for name in CONSENT if name != "text"}
    folded = [
        (
            title,
            [fields.pop(name) for name in names],
            any(name in needed or form[name].value() or form[name].errors for name in names),
        )
        for title, names in _FOLDED.items()
    ]
    return {"folded": folded, "switches": list(fields.values())}


def _preview(request: HttpRequest, study: Study, terms: Values) -> dict[str, Any]:
    asked = request.POST or request.GET
    reader = asked.get("focus") or asked.get("screen", "")
    reader = reader if reader in _READERS else "text"
    context: dict[str, Any] = {"screens": _READERS.items(), "screen": reader, "phone_only": True}
    try:
        check_questions(terms["quiz"] or "", marked=True)
    except InputError as error:
        return context | {"problem": for_page(error)}
    language = reader.removeprefix("text_") if reader in TRANSLATIONS else "en"
    visit = made_up_visit(study, CohortRules(language=language, minors=reader == "assent_text"))
    visit.about = Subject.CHILD if reader == "guardian_text" else Subject.PARTICIPANT
    document = next_version(
        study, **{name: value for name, value in terms.items() if value is not None}
    )
    with translation.override(language):
        return context | {"phone": phone_page(visit, "consent", form=ConsentForm(visit, document))}


@study_tool("ask-judge", needs=Right.CHANGE, acts=True)
def ask_judge(request: HttpRequest, study: Study) -> HttpResponse:
    before = current_consent(study)
    with refusals_shown(request):
        document = ask_for_judge(request.user, study)
        messages.success(request, "The consent now asks whether a model may judge typed answers.")
        if enrolled(study).exists():
            _say_saved(request, study, document, before)
    return redirect(study_url(study))


@study_tool("consent-record", needs=Right.CHANGE)
def consent_record(request: HttpRequest, study: Study) -> HttpResponse:
    table = export_text(request.user, study, "The consent record.", lambda: consent_csv(study))
    return HttpResponse(table, CSV, headers=attachment(f"{study.slug}-consent.csv"))
