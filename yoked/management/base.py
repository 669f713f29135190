"""What Yoked's commands share."""

from argparse import SUPPRESS
from collections.abc import Mapping
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from tablefiles.errors import InputError
from tablefiles.mapping import parse_mapping
from tablefiles.table import NUMERIC_ANSWERS, ReadOptions
from yoked.management.terminal import for_terminal

_DJANGO_OPTIONS = {"version", "verbosity", "settings", "pythonpath", "traceback"}
_DJANGO_OPTIONS |= {"no_color", "force_color"}


class YokedCommand(BaseCommand):
    requires_system_checks = []  # they would load the admin for every command; CI runs them

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand.replace("_", "-"), **kwargs)
        for action in parser._actions:
            if action.dest in _DJANGO_OPTIONS:
                action.help = SUPPRESS
        return parser

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except InputError as error:
            error.args = (for_terminal(error),)
            raise


def add_reading_options(parser: CommandParser) -> None:
    parser.add_argument(
        "--map",
        action="extend",
        nargs="+",
        default=[],
        metavar="FIELD=COLUMN",
        help="take a field from this column; FIELD= leaves it out",
    )
    parser.add_argument("--dry-run", action="store_true", help="check the file and store nothing")
    group = parser.add_argument_group("if the file is misread")
    group.add_argument("--encoding", default="", help="such as cp1252 or shift_jis")
    group.add_argument("--delimiter", default="", help="such as ; or tab")
    group.add_argument("--decimal", default="", choices=[".", ","], metavar="MARK", help=". or ,")
    group.add_argument("--sheet", default="", help="the sheet of a workbook")


def add_numeric_answers(parser: CommandParser) -> None:
    parser.add_argument(
        "--numeric-answers",
        default="",
        choices=NUMERIC_ANSWERS,
        help="what a number means as the answer to a choice item",
    )


def reading_options(options: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions(
        encoding=options["encoding"],
        delimiter=options["delimiter"],
        decimal=options["decimal"],
        sheet=options["sheet"],
        numeric_answers=options.get("numeric_answers", ""),
    )


def column_mapping(options: Mapping[str, Any]) -> dict[str, str]:
    return parse_mapping(options["map"])
