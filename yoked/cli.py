"""The `yoked` command: Django's command line, with hyphens and with errors of one message."""

import ast
import atexit
import gc
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NoReturn

import django
from django.conf import settings
from django.core.management import execute_from_command_line, get_commands
from django.db import DatabaseError, OperationalError

from tablefiles.errors import InputError
from yoked.management.terminal import for_terminal
from yoked.ops.data_dir import data_dir, holds_site, use_own_temporary_folder

GC_THRESHOLD = 50_000  # at the default of 700, collection takes a fifth of a large analysis
_AS_IT_IS = {"backup", "restore", "doctor", "recompute", "prepare"}  # not to be migrated first
# These need only the database, and neither the site's secret nor its data folder.
_FROM_ANY_MACHINE = {"analyze", "export", "export_items", "dump_study", "power", "train"}
_FROM_ANY_MACHINE |= {"run_model", "run_batch", "runs", "people", "judge", "build_variants"}
_ACCOUNT_COMMANDS = {
    "createsuperuser": "Make an administrator's account.",
    "changepassword": "Change an account's password.",
    "axes_reset": "Let in every account that wrong passwords have locked.",
}
_HELP = {"help", "-h", "--help"}


def main(arguments: Sequence[str] | None = None) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "yoked.settings"
    gc.set_threshold(GC_THRESHOLD)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on arrays this small, more only spin
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # as the settings do
    try:
        _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
        atexit.register(gc.freeze)  # or Python searches every object for garbage as it leaves
    except InputError as error:
        _fail(for_terminal(error))
    except DatabaseError as error:
        if type(error) not in (DatabaseError, OperationalError):  # the first is a damaged file
            raise
        _fail(f"The database cannot be used: {str(error).strip().splitlines()[0]}")
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(130)


def _dispatch(arguments: list[str]) -> None:
    if arguments[:1] == ["--version"]:
        from importlib.metadata import version

        print(version("yoked"))
        return
    if not arguments or (arguments[0] in _HELP and len(arguments) == 1):
        print(_overview())
        return
    if arguments[:1] == ["analyze"] and _analyzed_without_site(arguments[1:]):
        return
    django.setup()
    if arguments[0] in _HELP:
        arguments = [arguments[1], "--help"]

    name = arguments[0].replace("-", "_")
    commands = get_commands()
    if name not in commands:
        close = get_close_matches(name, commands, n=1)
        advice = f"Did you mean {_hyphenated(close[0])}?" if close else "`yoked help` lists them."
        raise InputError(f"There is no command “{arguments[0]}”. {advice}")
    ours = commands[name] == "yoked" or name in _ACCOUNT_COMMANDS
    if ours:
        use_own_temporary_folder(settings.DATA_DIR)
    if ours and name not in _AS_IT_IS and not _HELP & {*arguments[1:2]}:
        open_database(from_any_machine=name in _FROM_ANY_MACHINE)
    execute_from_command_line(["yoked", name, *arguments[1:]])


def _analyzed_without_site(arguments: list[str]) -> bool:
    """Django's settings make the data folder, so a file is analysed before they are read."""
    from yoked.management import analyzing

    parser = ArgumentParser("yoked analyze")
    analyzing.add_arguments(parser)
    options = vars(parser.parse_known_args(arguments)[0])
    if not analyzing.names_file(options["source"], may_be_study=holds_site(data_dir())):
        return False
    print(*analyzing.analyse_file(vars(parser.parse_args(arguments))), sep="\n")
    return True


def open_database(*, from_any_machine: bool) -> None:
    from yoked.ops.database import ensure_migrated, open_site
    from yoked.ops.housekeeping import delete_expired_backups

    if from_any_machine:
        ensure_migrated()
    else:
        open_site()
    delete_expired_backups()  # on a laptop, no server may ever run


def _overview() -> str:
    """From the commands' source, since importing them all would load most of Yoked."""
    summaries = dict(_ACCOUNT_COMMANDS)
    for file in Path(__file__).with_name("management").glob("commands/[!_]*.py"):
        for node in ast.parse(file.read_bytes()).body:
            for line in node.body if isinstance(node, ast.ClassDef) else ():
                if isinstance(line, ast.Assign) and ast.unparse(line.targets[0]) == "help":
                    summaries[file.stem] = ast.literal_eval(line.value)
    lines = ["Usage: yoked COMMAND [options]", ""]
    lines += [f"  {_hyphenated(name):16} {summary}" for name, summary in sorted(summaries.items())]
    lines += ["", "`yoked COMMAND --help` lists a command's options."]
    return "\n".join(lines)


def _hyphenated(name: str) -> str:
    return name.replace("_", "-")


def _fail(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(1)
