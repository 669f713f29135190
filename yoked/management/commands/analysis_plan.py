from typing import Any

from django.core.management.base import CommandParser

from analysis.database.plans import save_plan, saved_plan
from studies.design import find_study
from tablefiles.errors import InputError
from yoked.management.base import YokedCommand
from yoked.workflows.plans import PlanForm

_OPTIONS = {
    "primary_metric": ("NAME", "such as score, accuracy, brier or withdraw_delta"),
    "margin": ("X", "for equivalence, as a proportion"),
    "max_failed_checks": ("N", "exclude people who fail more attention checks"),
    "min_median_seconds": ("X", "exclude people whose median time is shorter"),
    "min_items": ("N", "exclude people who answered fewer scored items"),
    "assigned_scores": ("FUNCTION=X", "for people, on functions that they do not answer"),
    "statement": ("TEXT", "hypotheses and notes"),
}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


class Command(YokedCommand):
    help = "Show, change or freeze a study's analysis plan. An empty value clears a setting."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        for name, (metavar, meaning) in _OPTIONS.items():
            nargs = "+" if name == "assigned_scores" else None
            parser.add_argument(_flag(name), metavar=metavar, help=meaning, nargs=nargs)
        parser.add_argument("--freeze", action="store_true", help="it can never be changed again")

    def handle(self, study: str, freeze: bool, **options: Any) -> None:
        found = find_study(study)
        given = {name: options[name] for name in _OPTIONS if options[name] is not None}
        if "assigned_scores" in given:
            given["assigned_scores"] = "\n".join(given["assigned_scores"])
        if given or freeze:
            plan = saved_plan(found)
            form = PlanForm({**PlanForm(instance=plan).initial, **given}, instance=plan)
            if not form.is_valid():
                faults = (f"{_flag(name)}: {each[0]}" for name, each in form.errors.items())
                raise InputError(" ".join(faults))
            save_plan(form.instance, freeze=freeze)
        plan = saved_plan(found)
        self.stdout.write(f"Frozen on {plan.frozen_at:%Y-%m-%d}" if plan.frozen_at else "Draft")
        for label, value in PlanForm(instance=plan).summary():
            self.stdout.write(f"{label}: {value}")
