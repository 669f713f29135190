from contextlib import closing
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from analysis.exports.formats import FORMATS
from analysis.exports.selection import WIDE_VALUES, Selection
from studies import team
from studies.design import find_study
from studies.models import Study
from tablefiles.errors import InputError
from tablefiles.writing import write_bytes
from yoked.management.base import YokedCommand
from yoked.management.terminal import note, say
from yoked.workflows.downloads import export_file, without_erased
from yoked.workflows.release.options import (
    DEFAULT_LICENCE,
    LICENCES,
    STATEMENT,
    ReleaseOptions,
)

_BY_SUFFIX = {".csv": "csv", ".xlsx": "xlsx", ".parquet": "parquet"}
_OF_RELEASE = ("licence", "creator", "url", "free_text", "consent_covers_publication")


class Command(YokedCommand):
    help = "Write a study's trial table, or a release that is ready to publish."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--out", required=True, type=Path, metavar="PATH")
        parser.add_argument(
            "--format", choices=[*FORMATS, "release"], help="default: by PATH's ending, or csv"
        )
        table = parser.add_argument_group("for a table").add_argument
        table("--all", action="store_true", help="with practice, checks and excluded respondents")
        table("--matched", action="store_true", help="only items that both sides answered")
        table(
            "--wide",
            nargs="?",
            const="correct",
            choices=WIDE_VALUES,
            metavar="VALUE",
            help=f"one line per item and one column per respondent: {', '.join(WIDE_VALUES)}",
        )
        release = parser.add_argument_group("for a release, a folder or a .zip").add_argument
        release("--licence", choices=list(LICENCES), help=f"default: {DEFAULT_LICENCE}")
        release("--creator", action="append", metavar="NAME", help="may be repeated")
        release("--url", help="where it will be published")
        release("--free-text", action="store_true", help="include what participants typed")
        release(
            "--consent-covers-publication",
            action="store_true",
            help=f"state that the {STATEMENT}; without this they are left out",
        )

    def handle(self, study: str, out: Path, **options: Any) -> None:
        path, found = Path(out), find_study(study)
        implied = _BY_SUFFIX.get(path.suffix.lower())
        format = options["format"] or implied or "csv"
        if implied and not format.startswith(implied):
            raise InputError(f"The format is {format}, which the name {path.name} would disguise.")
        unused = ("all", "matched", "wide") if format == "release" else _OF_RELEASE
        if stray := next((name for name in unused if options[name]), None):
            raise InputError(f"--{stray.replace('_', '-')} does not apply to the {format} format.")
        if format == "release":
            detail = _release(found, path, options)
        else:
            selection = Selection(options["all"], options["matched"], options["wide"] or "")
            with closing(export_file(found, format, selection)) as file:
                write_bytes(path, file)
            detail = f"{FORMATS[format].title}: {selection.describe()}."
        team.record(found, None, team.Action.EXPORT, detail)
        say(f"Wrote {out}.")


def _release(study: Study, path: Path, given: dict[str, Any]) -> str:
    from yoked.workflows.release.building import (
        build_release,  # pandas is slow to import
        save_release,  # pandas is slow to import
    )

    options = ReleaseOptions(
        given["licence"] or DEFAULT_LICENCE,
        tuple(given["creator"] or ()),
        given["url"] or "",
        given["free_text"],
        given["consent_covers_publication"],
    )
    zipped = path.suffix.lower() == ".zip"
    if not zipped and path.exists() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} is not an empty folder. Name a new one for the release.")
    release = without_erased([study], lambda: build_release(study, options))
    save_release(release, path)
    note(release.notes)
    return options.describe()
