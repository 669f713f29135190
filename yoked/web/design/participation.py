"""Who may take part and how: a study's and a cohort's settings, and previews."""

from datetime import date
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from participants.consent.documents import current_consent
from participants.consent.questions import check_questions
from participants.enrolment.opening import discard_old_previews
from participants.enrolment.places import holders
from participants.models import CohortRules, Enrolment, StudyRules, cohort_rules, study_rules
from participants.pages.timing import whole_number
from participants.pages.visit import start_preview
from participants.privacy.records import enrolled, people_csv
from studies import team
from studies.assignment import scored_families
from studies.design import Slot, deliverable_slots
from studies.models import Cohort, Study
from studies.trial_table.rows import Kind
from yoked.web.base import CSV, change_url, study_page, study_tool
from yoked.web.design.study_forms import as_form_error, text_box
from yoked.workflows.downloads import attachment, without_erased

_COHORT_GROUPS = {
    "Joining": ("language", "invitation_only", "minors", "idle_minutes"),
    "Questions before the items": ("screening", "demographics"),
    "Pace": ("break_every", "sitting_size", "hours_between", "seconds_per_question"),
}


class _RulesForm(forms.ModelForm):  # type: ignore[type-arg]
    def fix(self, name: str) -> None:
        self.fields[name].disabled = True
        self.fields[name].help_text = "Fixed, because people have joined."

    def store(self, owner: Study | Cohort, **more: object) -> None:
        """Only what the form holds: the row also has counters that change as people join."""
        rows, key = type(self.instance).objects, {str(owner._meta.model_name): owner}
        rows.update_or_create(**key, defaults=self.cleaned_data | more)


class StudyRulesForm(_RulesForm):
    class Meta:
        model = StudyRules
        fields = ["forms", "practice_feedback", "keep_until"]
        widgets = {"keep_until": forms.DateInput({"type": "date"}, "%Y-%m-%d")}

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data, instance=study_rules(study))
        self.study = study
        if enrolled(study).exists():
            self.fix("forms")
            self.fix("practice_feedback")

    def clean_forms(self) -> int | None:
        count: int | None = self.cleaned_data["forms"]
        if count and count > (most := len(scored_families(_slots(self.study)))):
            raise forms.ValidationError(f"This study's items can fill at most {most:,} form(s).")
        return count

    def clean_keep_until(self) -> date | None:
        day: date | None = self.cleaned_data["keep_until"]
        if day and day != self.initial["keep_until"] and day <= timezone.localdate():
            raise forms.ValidationError("Choose a day after today. Erasing cannot be undone.")
        return day


class CohortRulesForm(_RulesForm):
    class Meta:
        model = CohortRules
        fields = [name for names in _COHORT_GROUPS.values() for name in names]
        widgets = {
            "screening": text_box(5, "Are you at least 18?\n+ Yes\n- No"),
            "demographics": text_box(5, "How old are you?\n- 18 to 29\n- 30 or older"),
        }

    def __init__(self, data: Any, cohort: Cohort) -> None:
        super().__init__(data, instance=cohort_rules(cohort))
        if enrolled(cohort.study).filter(respondent__cohort=cohort).exists():
            self.fix("minors")
            self.fix("seconds_per_question")

    def clean_screening(self) -> str:
        return self._questions("screening", marked=True)

    def clean_demographics(self) -> str:
        return self._questions("demographics", marked=False)

    def clean(self) -> None:
        if self.cleaned_data.get("hours_between") and not self.cleaned_data.get("sitting_size"):
            self.add_error("hours_between", "Also say how many questions a sitting has.")

    def _questions(self, name: str, *, marked: bool) -> str:
        with as_form_error():
            check_questions(self.cleaned_data[name], marked=marked)
        return str(self.cleaned_data[name])


def chosen_cohort(request: HttpRequest, study: Study) -> Cohort:
    cohort = study.cohorts.filter(pk=whole_number(request.GET.get("cohort", "")) or 0).first()
    if cohort is None or not cohort.has_link:
        raise Http404("This study has no such cohort of people.")
    return cohort


@study_tool("participants", "Participants")
def participants(request: HttpRequest, study: Study) -> HttpResponse:
    form = StudyRulesForm(request.POST if request.method == "POST" else None, study)
    if form.is_valid():
        moved = {"identifiers_erased": False} if "keep_until" in form.changed_data else {}
        form.store(study, **moved)
        messages.success(request, "The settings are saved.")
        return redirect(request.path)
    cohorts = study.cohorts.select_related("rules").annotate(erased=Count("erasures"))
    return study_page(
        request,
        study,
        "participants.html",
        title="Participants",
        form=form,
        editable=admin.site.get_model_admin(Study).has_change_permission(request, study),
        cohorts=[(each, _head_counts(each)) for each in cohorts.order_by("pk") if each.has_link],
    )


@study_tool("cohort", changes=True)
def cohort_settings(request: HttpRequest, study: Study) -> HttpResponse:
    cohort = chosen_cohort(request, study)
    form = CohortRulesForm(request.POST if request.method == "POST" else None, cohort)
    if form.is_valid():
        form.store(cohort)
        messages.success(request, f"The settings of {cohort} are saved.")
        return redirect(change_url(study))
    groups = {title: [form[name] for name in names] for title, names in _COHORT_GROUPS.items()}
    title = f"Settings of {cohort}"
    return study_page(request, study, "cohort.html", title=title, form=form, groups=groups)


@study_tool("preview", changes=True)
@require_POST
def preview(request: HttpRequest, study: Study) -> HttpResponse:
    cohort = chosen_cohort(request, study)
    if not (current_consent(study) and _slots(study)):
        messages.error(request, "A preview needs a consent text and items that people can answer.")
        return redirect(change_url(study))
    discard_old_previews()
    return start_preview(request, cohort)


@study_tool("people")
def people(request: HttpRequest, study: Study) -> HttpResponse:
    team.record(study, request.user, team.Action.EXPORT, "The people table.")
    table = without_erased([study], lambda: people_csv(study))
    return HttpResponse(table, CSV, headers=attachment(f"{study.slug}-people.csv"))


def _slots(study: Study) -> list[Slot]:
    return deliverable_slots(study, Kind.HUMAN)


def _head_counts(cohort: Cohort) -> dict[str, int]:
    joined = enrolled(cohort.study).filter(respondent__cohort=cohort)
    return {
        "holding": holders(cohort).count(),
        "joined": joined.count(),
        "finished": joined.exclude(respondent__completed_at=None).count(),
        "screened_out": joined.filter(state=Enrolment.State.SCREENED_OUT).count(),
        "left": joined.filter(state=Enrolment.State.LEFT).count(),
        "excluded": joined.exclude(respondent__excluded="").count(),
    }
