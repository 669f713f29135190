"""A study's consent text: write a new version, and see who agreed to each."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from participants.consent.documents import (
    TERMS,
    TRANSLATIONS,
    current_consent,
    own_terms,
    publish_consent,
    template_text,
)
from participants.consent.questions import check_questions
from participants.models import ConsentDocument
from participants.privacy.records import consent_csv
from studies import team
from studies.design import lock_study
from studies.models import Study
from yoked.web.base import CSV, study_page, study_tool
from yoked.web.design.study_forms import as_form_error, text_box
from yoked.workflows.downloads import attachment, without_erased

_QUIZ = "Can you stop part of the way through?\n+ Yes, at any time\n- No"


class TermsForm(forms.ModelForm):  # type: ignore[type-arg]
    follows = forms.IntegerField(widget=forms.HiddenInput)
    correction = forms.BooleanField(
        label="This is only a correction, such as of a typing error",
        required=False,
        help_text="Otherwise everyone who has not finished must agree again, and so must their "
        "guardians. Asking for a new permission, or counting tab changes, always asks again.",
    )

    class Meta:
        model = ConsentDocument
        fields = TERMS
        widgets = {name: text_box(5) for name in TERMS if "text" in name} | {
            "text": text_box(14),
            "quiz": text_box(5, _QUIZ),
        }

    def __init__(self, data: Any, current: ConsentDocument | None) -> None:
        terms = own_terms(current) if current else {"text": template_text()}
        super().__init__(data, initial=terms | {"follows": current.version if current else 0})

    def clean_quiz(self) -> str:
        with as_form_error():
            check_questions(self.cleaned_data["quiz"], marked=True)
        return str(self.cleaned_data["quiz"])

    def clean(self) -> None:
        given, version = self.cleaned_data, self.initial["follows"]
        if given.get("follows") != version:
            self.data = {**{name: self.data[name] for name in self.data}, "follows": version}
            raise forms.ValidationError(
                f"Version {version} was saved while you were editing. Read it below, then save "
                "again if yours should replace it."
            )
        if self._differs("text") and not given.get("correction"):
            for name in TRANSLATIONS:
                if given.get(name) and not self._differs(name):
                    self.add_error(name, "The consent text changed. Change this too, or empty it.")

    def _differs(self, name: str) -> bool:
        return bool(self.cleaned_data.get(name, "").split() != self.initial.get(name, "").split())


@study_tool("consent", "Consent", changes=True)
def consent(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method != "POST":
        return _page(request, study, TermsForm(None, current_consent(study)))
    with transaction.atomic():
        lock_study(study)
        before = current_consent(study)
        form = TermsForm(request.POST, before)
        if not form.is_valid():
            return _page(request, study, form)
        terms = {name: form.cleaned_data[name] for name in TERMS}
        document = publish_consent(study, material=not form.cleaned_data["correction"], **terms)
    if document == before:
        messages.info(request, "Nothing changed, so there is no new version.")
    else:
        again = before and document.binding_from == document.version
        effect = " Whoever has not finished will be asked again." if again else ""
        messages.success(request, f"Saved as version {document.version}.{effect}")
    return redirect(request.path)


@study_tool("consent-record", changes=True)
def consent_record(request: HttpRequest, study: Study) -> HttpResponse:
    team.record(study, request.user, team.Action.EXPORT, "The consent record.")
    return HttpResponse(
        without_erased([study], lambda: consent_csv(study)),
        CSV,
        headers=attachment(f"{study.slug}-consent.csv"),
    )


def _page(request: HttpRequest, study: Study, form: TermsForm) -> HttpResponse:
    real = Q(consents__enrolment__respondent__preview=False)
    versions = study.consent_documents.order_by("-version").annotate(
        people=Count("consents", filter=real)
    )
    folded = {"Translations": TRANSLATIONS, "Minors": ("guardian_text", "assent_text")}
    options = ("quiz", "asks_publish", "asks_judge", "records_events")
    return study_page(
        request,
        study,
        "consent.html",
        title="Consent",
        form=form,
        text=[form["text"]],
        folded=[
            (title, [form[name] for name in names], any(form[name].value() for name in names))
            for title, names in folded.items()
        ],
        options=[form[name] for name in (*options, *(["correction"] if versions else []))],
        versions=versions,
    )
