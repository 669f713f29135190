"""A study's model judge: choose it, see the estimate, start it and follow it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.forms.models import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from items.spec import MAX_NAME_LENGTH
from model_runs.chat.limits import usage_of
from model_runs.judging import appointments
from model_runs.judging.answers import appointment_of, free_items
from model_runs.judging.models import Appointment
from model_runs.judging.notes import left_out, notes_on
from model_runs.models import LIMITS
from model_runs.providers import provider_names
from studies.models import Study
from yoked.admin.base import study_page, study_tool
from yoked.admin.study_forms import as_form_error


class JudgeForm(forms.Form):
    provider = forms.ChoiceField(
        help_text="Whoever runs this site adds a provider, with a YOKED_PROVIDER_NAME_URL variable."
    )
    model = forms.CharField(max_length=MAX_NAME_LENGTH, help_text="Its id at the provider.")

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.study = study
        self.fields.update(forms.fields_for_model(Appointment, LIMITS))
        field = self.fields["provider"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [(name, name) for name in provider_names()] or [("", "None is set up")]

    def clean(self) -> None:
        if not self.errors:
            with as_form_error():
                self.appointment = appointments.plan_appointment(self.study, **self.cleaned_data)


@study_tool("judge", "Model judge", changes=True)
def judge(request: HttpRequest, study: Study) -> HttpResponse:
    action = request.POST.get("action")
    if action == "pause":
        if appointment := appointment_of(study):
            appointment.job.pause()
        messages.success(request, "The judge is paused. The calls under way will still be stored.")
        return redirect(request.path)
    if action == "off":
        appointments.dismiss(study)
        messages.success(request, "The study uses no judge now. Stored verdicts are kept.")
        return redirect(request.path)
    if request.method == "POST":
        return _choose(request, study, action)

    appointment = appointment_of(study)
    context: dict[str, Any] = {"form": JudgeForm(study), "appointment": appointment}
    if appointment:
        items = list(free_items(study, appointment.judge))
        chosen = {"provider": appointment.judge.provider, "model": appointment.judge.model}
        context["form"] = JudgeForm(study, initial=chosen | model_to_dict(appointment, LIMITS))
        context["usage"] = usage_of(appointment)
        context["notes"] = notes_on(study, appointment.judge, items)
        context["estimate"] = appointments.estimate(appointment, items)
    return study_page(request, study, "judge.html", title="Model judge", **context)


@study_tool("judge-panel", changes=True)
def judge_panel(request: HttpRequest, study: Study) -> HttpResponse:
    """The page's script fetches this while the judge is at work."""
    appointment = appointment_of(study)
    usage = usage_of(appointment) if appointment else ""
    context = {"study": study, "appointment": appointment, "usage": usage}
    return render(request, "admin/yoked/judge_progress.html", context)


def _choose(request: HttpRequest, study: Study, action: str | None) -> HttpResponse:
    form = JudgeForm(study, request.POST)
    if not form.is_valid():
        return study_page(request, study, "judge.html", title="Model judge", form=form)
    appointment = form.appointment
    # Another judge than the present one shows its estimate first.
    if action == "start" or (action == "resume" and appointment.pk):
        appointments.appoint(appointment, background=True)
        return redirect(reverse("admin:study-judge", args=[study.pk]))
    items = list(free_items(study, appointment.judge if appointment.judge.pk else None))
    estimate = appointments.estimate(appointment, items)
    context = {"form": form, "estimate": estimate, "left": left_out(items)}
    return study_page(request, study, "judge_estimate.html", title="Model judge", **context)
