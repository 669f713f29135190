from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from model_runs.batch.files import read_output, request_lines
from model_runs.models import BATCH, Run
from model_runs.runner import close_if_finished
from model_runs.status import estimate, outcomes_of
from studies.design import find_study
from studies.jobs.models import Job
from tablefiles.errors import InputError
from tablefiles.formats.delimited import decode
from tablefiles.table import read_file
from tablefiles.writing import write_text
from yoked.management.base import YokedCommand, given_settings
from yoked.management.model_jobs import add_run_options
from yoked.management.terminal import note, say
from yoked.workflows.runs import RUN, plan_run


class Command(YokedCommand):
    help = "Run a model through OpenAI Batch files: read one round's output, write the next."

    def add_arguments(self, parser: CommandParser) -> None:
        add_run_options(parser, "provider", "concurrency", "batch")
        parser.add_argument(
            "--read",
            type=Path,
            nargs="+",
            default=[],
            metavar="FILE",
            help="the output and error files of the last round",
        )
        parser.add_argument("--out", type=Path, metavar="FILE", help="the next round's requests")

    def handle(self, study: str, **options: Any) -> None:
        sources, out = options["read"], options["out"]
        if not (sources or out):
            raise InputError("Give --out for the requests to send, --read for replies, or both.")
        if out and out.resolve() in [path.resolve() for path in sources]:
            raise InputError("--out would overwrite a file of replies. Choose another name.")
        with transaction.atomic():
            run = plan_run(None, find_study(study), BATCH, **given_settings(options, RUN))
            if run.state == Job.State.CANCELLED:
                raise InputError(f"The run of {run.cohort} was cancelled.")
            notes: list[str] = []
            texts = {path: decode(read_file(path), path.name, "", notes) for path in sources}
            note(notes)
            summaries = [
                read_output(run, text, path.name).summary() for path, text in texts.items()
            ]
            close_if_finished(run)
            if out and not sources:  # a mistake then leaves no new run behind
                self._write_requests(run, out)
        if sources:
            self.stdout.write("\n".join(summaries))
            if out:  # after the commit, so that a cap that is reached loses no replies
                self._write_requests(run, out)
        if run.state == Job.State.DONE:
            self.stdout.write("\n  ".join([f"{run.cohort} is done.", *outcomes_of(run)]))
        else:
            say(estimate(run).summary())

    def _write_requests(self, run: Run, out: Path) -> None:
        if run.state != Job.State.DONE:
            notes: list[str] = []
            write_text(out, request_lines(run, notes))
            note(notes)
            self.stdout.write(f"Wrote {out}. Send it once, then give its output to --read.")
