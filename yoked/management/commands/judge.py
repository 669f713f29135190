from typing import Any

from django.core.management.base import CommandParser

from items.errors import InputError
from model_runs.judging.answers import appointment_of, free_items
from model_runs.judging.appointments import appoint, check_choice, dismiss, estimate
from model_runs.judging.models import DEFAULT_CONCURRENCY, Appointment
from model_runs.judging.notes import left_out, report_notes
from studies.design import find_study
from studies.models import Study
from yoked.management.base import YokedCommand
from yoked.terminal import meter, note, say, stop_on_signal


class Command(YokedCommand):
    help = "Have a model grade a study's free answers. The same command again resumes it."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("study")
        add("--provider", default="", metavar="NAME", help="from YOKED_PROVIDER_<NAME>_URL")
        add("--model", default="", metavar="ID", help="default: the study's present judge")
        add("--concurrency", type=int, metavar="N", help="requests at once (default: 8)")
        add("--dry-run", action="store_true", help="estimate the calls, and send nothing")
        add("--off", action="store_true", help="grade by rule again; the verdicts are kept")

    def handle(self, study: str, provider: str, model: str, **options: Any) -> None:
        found = find_study(study)
        if not options["off"]:
            self._judge(found, provider, model, options["concurrency"], options["dry_run"])
        elif options["dry_run"]:
            raise InputError("--off sends nothing, so it has no dry run. Give one or the other.")
        else:
            dismiss(found)
            self.stdout.write(f"Study {found.slug} uses no judge. Stored verdicts are kept.")

    def _judge(
        self, study: Study, provider: str, model: str, concurrency: int | None, dry_run: bool
    ) -> None:
        before = appointment_of(study)
        if before and not provider and not model:
            provider, model = before.judge.provider, before.judge.model
        if not (provider and model):
            raise InputError("Name the judge with --provider and --model.")
        if concurrency is None:
            concurrency = before.concurrency if before else DEFAULT_CONCURRENCY
        judge = check_choice(study, provider, model, concurrency)
        items = list(free_items(study, judge if judge.pk else None))
        work = estimate(items)
        (self.stdout.write if dry_run else say)(work.summary())
        note(filter(None, [left_out(items)]))
        if dry_run:
            return

        appointment = appoint(study, judge, concurrency)
        problem = _judge_to_end(appointment, work.calls)
        if problem and not appointment.judge.calls.exists():
            # A mistyped name must not take the place of a judge that works.
            if before:
                appoint(study, before.judge, before.concurrency, background=before.background)
            else:
                dismiss(study)
            raise InputError(problem)
        if problem:
            raise InputError(
                f"{problem} The verdicts so far are kept. The same command resumes it."
            )
        self.stdout.write("\n".join(report_notes(study)))


def _judge_to_end(appointment: Appointment, total: int) -> str:
    """Returns what kept it from finishing, or ""."""
    from model_runs.judging.sitting import sit  # openai is slow to import

    with stop_on_signal() as stop, meter("Judging", total) as bar:
        if not sit(appointment, stop, bar.show):
            say(f"Another process is asking {appointment.judge}. Waiting for it to finish.")
            while not stop.wait(0.5) and not sit(appointment, stop, bar.show):
                pass
    if stop.is_set():
        return "Judging was interrupted."
    if not Appointment.objects.filter(pk=appointment.pk, judge=appointment.judge).exists():
        return "The study's judge was changed meanwhile."
    return appointment.problem
