from contextlib import closing
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from analysis.exports import FORMATS
from studies.design import find_study
from studies.models import Study
from tablefiles.errors import InputError, option
from tablefiles.writing import write_bytes
from yoked.management.analyzing import add_further_studies
from yoked.management.base import YokedCommand, add_options
from yoked.management.terminal import note, say
from yoked.workflows.downloads import export_table, make_release
from yoked.workflows.options import ReleaseForm, TableForm

_BY_SUFFIX = {".csv": "csv", ".xlsx": "xlsx", ".parquet": "parquet"}


class Command(YokedCommand):
    help = "Write a study's trial table, or a release that is ready to publish."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--out", required=True, type=Path, metavar="PATH")
        add_further_studies(table := parser.add_argument_group("for a table"))
        add_options(
            table,
            TableForm,
            format={
                "metavar": "|".join([*FORMATS, "release"]),
                "help": "Default: by PATH's ending, or csv.",
            },
            wide={"nargs": "?", "const": "correct", "help": "Items by respondents, of this value."},
        )
        add_options(parser.add_argument_group("for a release, a folder or a .zip"), ReleaseForm)

    def handle(self, study: str, out: Path, **options: Any) -> None:
        found, *others = map(find_study, dict.fromkeys([study, *options["others"]]))
        implied = _BY_SUFFIX.get(out.suffix.lower())
        format = options.pop("format") or implied or "csv"
        if implied and not format.startswith(implied):
            raise InputError(f"The format is {format}, which the name {out.name} would disguise.")
        of_tables = [*TableForm.base_fields, "with", "trust_ids"]
        unused = of_tables if format == "release" else ReleaseForm.base_fields
        if stray := next(filter({**options, "with": others}.get, unused), None):
            raise InputError(f"{option(stray)} does not apply to the {format} format.")
        if format == "release":
            _write_release(found, out, ReleaseForm(options))
        else:
            table = TableForm({**options, "format": format})
            with closing(export_table(None, found, table, others, options["trust_ids"])) as file:
                write_bytes(out, file)
        say(f"Wrote {out}.")


def _write_release(study: Study, path: Path, options: ReleaseForm) -> None:
    from yoked.workflows.release.building import save_release  # pandas is slow to import

    zipped = path.suffix.lower() == ".zip"
    if not zipped and path.exists() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} is not an empty folder. Name a new one for the release.")
    release = make_release(None, study, options)
    save_release(release, path)
    note(release.notes)
