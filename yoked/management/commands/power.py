from textwrap import fill
from typing import Any

from django.core.management.base import CommandParser

from analysis.metrics import plannable_metrics
from analysis.power.advice import COLUMNS, advise
from analysis.power.design import Goal, PowerDesign
from analysis.power.precision import Basis, assumed
from studies.design import find_study
from studies.models import Study
from tablefiles.errors import InputError
from yoked.management.base import YokedCommand
from yoked.workflows.design.readiness import assumed_for, pilot_of

WIDTH = 100


class Command(YokedCommand):
    help = "Say what a study can detect, and how many people and items a target needs."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("--people", type=int, default=PowerDesign.people, help="in one group (default: 12)")
        add("--arms", type=int, help="that a group is split among (default: the study's, or 1)")
        add("--items", type=int, help="that both sides answer (default: the study's, or 153)")
        add("--runs", type=int, default=1, help="of the model (default: 1)")
        add(
            "--share",
            type=float,
            metavar="PERCENT",
            help="of the items that each person answers (default: the pilot's, or 100)",
        )
        add("--comparisons", type=int, default=1, help="models times groups (default: 1)")
        add("--power", type=float, default=80, metavar="PERCENT", help="default: 80")
        add("--target", type=float, metavar="POINTS", help="find the people needed for this figure")
        add(
            "--goal",
            choices=[goal.value for goal in Goal],
            default=Goal.DIFFERENCE.value,
            help="what the target is: a difference to detect (default), an equivalence margin "
            "or the interval's half-width",
        )
        source = parser.add_mutually_exclusive_group()
        source.add_argument("--study", help="take the items and their weights from this study")
        source.add_argument("--pilot", metavar="STUDY", help="take the variances from its data")
        add = parser.add_argument_group("with --pilot").add_argument
        add(
            "--metric",
            choices=plannable_metrics(),
            metavar="NAME",
            help=f"{', '.join(plannable_metrics())} (default: score)",
        )
        add("--model", default="", help="default: the mean over its models")
        add("--group", default="", help="default: all its people")

    def handle(self, **options: Any) -> None:
        slug = options["study"] if options["pilot"] is None else options["pilot"]
        study = None if slug is None else find_study(slug)
        basis, arms = _basis(study, options), study.arms.count() if study else 0
        design = PowerDesign(
            people=options["people"],
            items=(basis.items or PowerDesign.items)
            if options["items"] is None
            else options["items"],
            runs=options["runs"],
            share=basis.share if options["share"] is None else options["share"] / 100,
            comparisons=options["comparisons"],
            power=options["power"] / 100,
            arms=(arms or 1) if options["arms"] is None else options["arms"],
        )
        target = None if options["target"] is None else options["target"] / 100
        advice = advise(design, basis, Goal(options["goal"]), target)
        paragraphs = [
            _wrapped(advice.findings),
            _wrapped(advice.target),
            _aligned([COLUMNS, *advice.table]),
            _wrapped(advice.notes),
        ]
        self.stdout.write("\n\n".join(filter(None, paragraphs)))


def _basis(study: Study | None, options: dict[str, Any]) -> Basis:
    if study and options["pilot"] is not None:
        return pilot_of(study, options["metric"] or "score", options["model"], options["group"])
    if options["metric"] or options["model"] or options["group"]:
        raise InputError("--metric, --model and --group choose from a pilot: add --pilot STUDY.")
    return assumed_for(study) if study else assumed()


def _wrapped(sentences: list[str]) -> str:
    return "\n".join(fill(sentence, WIDTH) for sentence in sentences)


def _aligned(table: list[tuple[str, ...]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in table
    )
