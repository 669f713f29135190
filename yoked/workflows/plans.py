"""The analysis plan as a form, for its page and its command alike."""

import re
from typing import Any

from django import forms

from analysis.models import AnalysisPlan
from items.battery.functions import FUNCTIONS
from items.models import SetEntry

_ASSIGNMENT = re.compile(r"(.+?)\s*=\s*(\d*\.?\d+)")


class PlanForm(forms.ModelForm):  # type: ignore[type-arg]
    primary_metric = forms.ChoiceField(
        required=False, help_text="Comparisons on any other metric are marked as exploratory."
    )
    assigned_scores = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="Rarely needed: a score from 0 to 1 given to people on a function that they do "
        "not answer, one a line, as self-recognition = 1. It is shown apart and never tested.",
    )

    class Meta:
        model = AnalysisPlan
        fields = [
            "primary_metric",
            "margin",
            "max_failed_checks",
            "min_median_seconds",
            "min_items",
            "assigned_scores",
            "statement",
        ]
        widgets = {"statement": forms.Textarea({"rows": 4})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        from analysis.metrics import testable_metrics  # scipy is slow to import

        super().__init__(*args, **kwargs)
        field = self.fields["primary_metric"]
        assert isinstance(field, forms.ChoiceField)
        automatic = ("", "Score if items have functions, or else accuracy")
        titles = {metric.name: metric.title for metric in testable_metrics()}
        field.choices = [automatic, *titles.items()]
        field.error_messages["invalid_choice"] = f"Choose one of: {', '.join(titles)}."
        lines = (f"{function} = {score:g}" for _, function, score in self.instance.assigned)
        self.initial["assigned_scores"] = "\n".join(lines)

    def clean_margin(self) -> float | None:
        margin: float | None = self.cleaned_data["margin"]
        if margin is not None and not 0 < margin < 1:
            raise forms.ValidationError("Give a proportion above 0 and under 1: 0.05 for 5 points.")
        return margin

    def clean_assigned_scores(self) -> str:
        text: str = self.cleaned_data["assigned_scores"]
        entries = SetEntry.objects.filter(item_set__blocks__study=self.instance.study_id)
        own = entries.exclude(function="").order_by().values_list("function", "dimension")
        homes = {name: each.dimension for name, each in FUNCTIONS.items()} | dict(own.distinct())
        assigned = {}
        for line in filter(None, map(str.strip, text.splitlines())):
            found = _ASSIGNMENT.fullmatch(line)
            if not found or float(found[2]) > 1:
                raise forms.ValidationError(f"“{line}” is not FUNCTION = a score from 0 to 1.")
            if found[1] not in homes:
                raise forms.ValidationError(f"There is no function called “{found[1]}”.")
            assigned[found[1]] = [homes[found[1]], found[1], float(found[2])]
        self.instance.assigned = list(assigned.values())
        return text

    def summary(self) -> list[tuple[str, str]]:
        """The saved plan, field by field."""
        values = {name: self.initial.get(name) for name in self.fields}
        values["primary_metric"] = values["primary_metric"] or "score or accuracy, by the items"
        return [
            (str(self[name].label), "none" if value in (None, "") else str(value))
            for name, value in values.items()
        ]
