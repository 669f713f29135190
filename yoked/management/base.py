"""What Yoked's commands share."""

from argparse import SUPPRESS, Action, _ActionsContainer
from collections.abc import Mapping
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from studies.setting_fields import Settings, type_of
from tablefiles.errors import InputError
from yoked.management.terminal import for_terminal
from yoked.workflows.options import Flag, Lines, Options, description

_DJANGO_OPTIONS = {"version", "verbosity", "settings", "pythonpath", "traceback"}
_DJANGO_OPTIONS |= {"no_color", "force_color"}
_METAVARS: dict[type, str] = {int: "N", float: "X"}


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


def add_settings(parser: _ActionsContainer, settings: Settings) -> dict[str, Action]:
    """Give a command a flag for each setting. One that is left out arrives as None."""
    flags = {}
    for name, field in settings.items():
        kind, meaning = type_of(field), str(field.help_text or field.verbose_name)
        if field.choices:
            meaning += f" One of: {', '.join(value for value, _ in field.flatchoices)}."
        if field.has_default() and kind is not bool:
            meaning += f" The default is {field.get_default()}."
        how: dict[str, Any] = {"action": "store_true", "default": None}
        if kind is not bool:
            how = {"type": kind, "metavar": _METAVARS.get(kind, "TEXT")}
        flags[name] = parser.add_argument(
            f"--{name.replace('_', '-')}",
            required=not (field.blank or field.has_default()),
            help=meaning.replace("%", "%%"),
            **how,
        )
    return flags


def given_settings(options: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    return {name: options[name] for name in settings if options.get(name) is not None}


def add_options(
    parser: _ActionsContainer,
    form: type[Options],
    positional: str = "",
    **changes: Mapping[str, Any],
) -> None:
    """Add a flag for each field of a form, which checks the values. `changes` has further
    arguments of `add_argument`, by field."""
    for name, field in form().fields.items():
        choices = [str(value) for value, _ in getattr(field, "choices", ()) if value]
        told: dict[str, Any] = {"help": description(field).replace("%", "%%")}
        if isinstance(field, Flag):
            told["action"] = "store_true"
        elif name == "map":
            told |= {"action": "extend", "nargs": "+", "metavar": "FIELD=COLUMN"}
        elif isinstance(field, Lines):
            told["action"] = "append"
        elif choices:
            told["metavar"] = "|".join(choices)
        told |= changes.get(name, {})
        if name == positional:
            parser.add_argument(name, **told)
        else:
            parser.add_argument("--" + name.replace("_", "-"), required=field.required, **told)


def add_dry_run(parser: CommandParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="check the file and store nothing")
