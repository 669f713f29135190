"""A study's groups of people: their names, places and links, and each one's rules."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from participants.consent.documents import current_consent
from participants.consent.questions import read_questions
from participants.enrolment.opening import discard_old_previews
from participants.models import cohort_rules
from participants.pages.timing import whole_number
from participants.pages.visit import start_preview
from studies.design import deliverable_slots
from studies.models import Cohort, Study
from studies.rights import Right
from studies.setting_fields import Values
from studies.trial_table.values import Kind
from tablefiles.wording import counted
from yoked.web.base import changes_in, study_tool, study_url
from yoked.web.design.editor import Editor
from yoked.web.design.study_forms import setting_field
from yoked.workflows.design.checks import group_warnings
from yoked.workflows.design.participation import (
    COHORT,
    change_cohort,
    cohort_settings,
    fixed_in_cohort,
    set_cohorts,
)
from yoked.workflows.links import participant_link

_SECTION_FROM = {
    "name": "The group",
    "invitation_only": "Who may join",
    "screening": "Questions before the items",
    "break_every": "Pace",
}
# A new group takes these from the first, so that the two answer under the same conditions.
_PACE = ("idle_minutes", "break_every", "sitting_size", "hours_between", "seconds_per_question")


def chosen_cohort(given: QueryDict, study: Study) -> Cohort:
    cohort = study.cohorts.filter(pk=whole_number(given.get("cohort", "")) or 0).first()
    if cohort is None or not cohort.has_link:
        raise Http404("This study has no such group of people.")
    return cohort


@study_tool("groups", "Groups")
def groups(request: HttpRequest, study: Study) -> HttpResponse:
    people = study.cohorts.filter(kind=Kind.HUMAN).select_related("rules").order_by("pk")
    joined = Count("respondents", filter=Q(respondents__preview=False))
    cohorts = {str(cohort.pk): cohort for cohort in people.annotate(joined=joined)}
    stored = {key: _in_list(cohort) for key, cohort in cohorts.items()}

    def group_form(data: Any, prefix: str, initial: Values) -> forms.Form:
        form = forms.Form(data, prefix=prefix, initial=dict(initial))
        cohort = cohorts.get(prefix.removeprefix("groups-"))
        for name in initial or ("name", "places", "language"):
            form.fields[name] = setting_field(name, COHORT[name])
            form.fields[name].help_text = ""
        if "places" in form.fields:
            form.fields["places"].widget.attrs["placeholder"] = "No limit"
            form.fields["language"].label = "Language"
        form.fields["name"].disabled = bool(cohort and cohort.imported)
        return form

    editor = Editor(request, stored)
    rows = editor.rows("groups", stored, group_form)
    if editor.ready_to_save():
        first = next((cohort for cohort in cohorts.values() if cohort.has_link), None)
        pace = {name: cohort_settings(first)[name] for name in _PACE} if first else {}
        wanted = [
            (cohorts[row.key], changes_in(row.form, COHORT))
            if row.key in cohorts
            else (None, pace | row.values)
            for row in rows
        ]
        with editor.saving():
            set_cohorts(request.user, study, wanted)
            messages.success(request, "The groups are saved.")
            return redirect(request.path)
    site, document = request.build_absolute_uri("/"), current_consent(study)
    cards = []
    for row in rows:
        card: dict[str, Any] = {"row": row, "cohort": (cohort := cohorts.get(row.key))}
        if cohort and cohort.has_link:
            card |= {"link": participant_link(cohort, site), "rules": _rules_in_words(cohort)}
            card["warnings"] = list(group_warnings(cohort, document))
        cards.append(card)
    return editor.render(study, "groups.html", title="Groups", rows=rows, cards=cards)


def _in_list(cohort: Cohort) -> dict[str, Any]:
    if not cohort.has_link:
        return {"name": cohort.name}
    return {"name": cohort.name, "places": cohort.places, "language": cohort_rules(cohort).language}


def _rules_in_words(cohort: Cohort) -> list[str]:
    rules = cohort_rules(cohort)
    screening, about = len(read_questions(rules.screening)), len(read_questions(rules.demographics))
    said = {
        "Minors, with a guardian's consent": rules.minors,
        "By invitation only": rules.invitation_only,
        counted(screening, "screening question"): screening,
        f"{counted(about, 'question')} about the person": about,
        f"A break every {counted(rules.break_every or 0, 'question')}": rules.break_every,
        f"{counted(rules.sitting_size or 0, 'question')} a sitting": rules.sitting_size,
        f"{rules.seconds_per_question} seconds a question": rules.seconds_per_question,
    }
    return [words for words, applies in said.items() if applies]


@study_tool("cohort", under="Groups")
def group(request: HttpRequest, study: Study) -> HttpResponse:
    cohort = chosen_cohort(request.GET, study)
    stored = cohort_settings(cohort)
    editor = Editor(request, stored)
    form = editor.settings(COHORT, stored, fixed_in_cohort(cohort))
    if editor.ready_to_save():
        with editor.saving():
            change_cohort(request.user, cohort, form.cleaned_data)
            messages.success(request, f"The rules of {form.cleaned_data['name']} are saved.")
            return redirect(study_url(study, "groups"))
    sections: dict[str, list[forms.BoundField]] = {}
    heading = ""
    for field in form:
        heading = _SECTION_FROM.get(field.name, heading)
        sections.setdefault(heading, []).append(field)
    return editor.render(study, "group.html", title=str(cohort), cohort=cohort, sections=sections)


@study_tool("preview", needs=Right.CHANGE, acts=True)
def try_as_participant(request: HttpRequest, study: Study) -> HttpResponse:
    cohort = chosen_cohort(request.GET, study)
    if not current_consent(study):
        messages.error(request, "Save a consent text first, and then try the study.")
        return redirect(study_url(study, "consent"))
    if not deliverable_slots(study, Kind.HUMAN):
        messages.error(request, "Add items that people can answer, and then try the study.")
        return redirect(study_url(study, "items"))
    discard_old_previews()
    return start_preview(request, cohort)
