"""How many people and items a study needs."""

from typing import TYPE_CHECKING, Any

from django import forms
from django.http import HttpRequest, HttpResponse

from analysis.power.design import MAX_PEOPLE, MIN_ITEMS, MIN_PEOPLE, Goal, PowerDesign
from participants.models import cohorts_with_link
from studies.models import Study
from studies.trial_table.values import Kind
from tablefiles.errors import InputError
from yoked.web.base import site_page, site_tool, study_tool
from yoked.workflows.design.readiness import assumed_for, pilot_of, share_per_person

if TYPE_CHECKING:
    from analysis.power.precision import Basis

TITLE = "Power"
PILOT, ASSUMPTIONS = "pilot", "assumptions"


def _metric_choices() -> list[tuple[str, str]]:
    from analysis.metrics import plannable_metrics  # scipy is slow to import

    return list(plannable_metrics().items())


class SourceForm(forms.Form):
    source = forms.ChoiceField(
        label="Plan from",
        choices=[(PILOT, "This study’s answers"), (ASSUMPTIONS, "General assumptions")],
        required=False,
    )
    metric = forms.ChoiceField(label="Measure", choices=_metric_choices, required=False)
    model = forms.ChoiceField(required=False)
    group = forms.ChoiceField(required=False)

    def __init__(self, request: HttpRequest, study: Study) -> None:
        super().__init__(request.GET)
        cohorts = study.cohorts.order_by("name")
        for name, kind, every in (
            ("model", Kind.MODEL, "All models"),
            ("group", Kind.HUMAN, "All people"),
        ):
            field = self.fields[name]
            assert isinstance(field, forms.ChoiceField)
            field.choices = [("", every), *cohorts.filter(kind=kind).values_list("name", "name")]


class DesignForm(forms.Form):
    people = forms.IntegerField(
        min_value=MIN_PEOPLE, help_text="In one group, counting only those you expect to keep."
    )
    arms = forms.IntegerField(min_value=1, help_text="Among which a group's people are split.")
    items = forms.IntegerField(min_value=MIN_ITEMS, help_text="Scored items that both sides get.")
    share = forms.FloatField(
        label="Share of items, %", help_text="Under 100 if each person gets only some of them."
    )
    runs = forms.IntegerField(min_value=1, help_text="How often the model answers every item.")
    comparisons = forms.IntegerField(min_value=1, help_text="Models times groups of people.")
    power = forms.FloatField(
        label="Power, %", help_text="The chance you want of finding what is there."
    )
    goal = forms.ChoiceField(
        label="I want to",
        choices=[
            (Goal.DIFFERENCE.value, "detect a difference"),
            (Goal.MARGIN.value, "show equivalence"),
            (Goal.HALF_WIDTH.value, "narrow the interval"),
        ],
    )
    target = forms.FloatField(
        label="Target, points",
        required=False,
        help_text="Optional: the difference, margin or half-width, such as 10 for 70% against 60%.",
    )

    def design(self) -> PowerDesign:
        given = self.cleaned_data
        counts = {name: given[name] for name in ("people", "arms", "items", "runs", "comparisons")}
        return PowerDesign(**counts, share=given["share"] / 100, power=given["power"] / 100)


@site_tool("power", under="Studies")
def planning_page(request: HttpRequest) -> HttpResponse:
    from analysis.power.precision import assumed

    return _page(request, assumed())


@study_tool("power", TITLE)
def study_planning_page(request: HttpRequest, study: Study) -> HttpResponse:
    source, no_pilot = SourceForm(request, study), ""
    if not source.is_valid():
        return _page(request, None, study=study, source=source)
    chosen = source.cleaned_data
    if chosen["source"] != ASSUMPTIONS:
        try:
            basis = pilot_of(study, chosen["metric"] or "score", chosen["model"], chosen["group"])
        except InputError as error:
            no_pilot = str(error)
        else:
            return _page(request, basis, study=study, source=source)
    if chosen["metric"] not in ("", "score", "accuracy"):
        source.add_error("metric", no_pilot or "The assumptions cover accuracy and scores only.")
        return _page(request, None, study=study, source=source)
    basis = assumed_for(study, weighted=chosen["metric"] != "accuracy")
    return _page(request, basis, study=study, source=source, no_pilot=no_pilot)


def _page(request: HttpRequest, basis: "Basis | None", **context: Any) -> HttpResponse:
    """Without a basis there is only the form, with its errors."""
    from analysis.power.advice import COLUMNS, advise

    usual = {
        **vars(PowerDesign()),
        "items": (basis and basis.items) or PowerDesign.items,
        "share": f"{100 * basis.share:.3g}" if basis else 100,
        "power": 80,
        "goal": Goal.DIFFERENCE.value,
    }
    form = DesignForm(usual | _planned(context.get("study")) | request.GET.dict())
    if form.is_valid() and basis:
        goal, points = Goal(form.cleaned_data["goal"]), form.cleaned_data["target"]
        try:
            target = None if points is None else points / 100
            context["advice"] = advise(form.design(), basis, goal, target)
        except InputError as error:
            form.add_error(None, str(error))
    context |= {"title": TITLE, "form": form, "columns": COLUMNS}
    return site_page(request, "design/power.html", **context)


def _planned(study: Study | None) -> dict[str, object]:
    """The figures that a study's blocks, groups and runs already give."""
    if study is None:
        return {}
    groups, repeats = cohorts_with_link(study), study.runs.values_list("repeats", flat=True)
    places = [each.places for each in groups if each.places and each.places >= MIN_PEOPLE]
    share = share_per_person(study)
    planned = {
        "share": f"{100 * share:.3g}" if share < 1 else "",
        "people": min(*places, MAX_PEOPLE) if places else 0,
        "arms": study.arms.count(),
        "runs": min(repeats, default=0),
        "comparisons": len(groups) * len(repeats),
    }
    return {name: number for name, number in planned.items() if number}
