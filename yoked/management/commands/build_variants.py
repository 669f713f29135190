from collections import Counter
from typing import Any

from django.core.management.base import CommandParser

from items.builtin import find_set
from items.errors import InputError
from items.models import Bank, Rewrite
from items.variants import KINDS, apply_rewrites
from model_runs.providers import find_provider
from yoked.management.base import YokedCommand
from yoked.terminal import meter, say, stop_on_signal


class Command(YokedCommand):
    help = "Have a model write unanswerable and too hard variants of a bank's problems."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("bank", help="a bank or item set of solvable problems")
        add("--name", required=True, help="of the new bank; the same command again resumes it")
        add("--provider", required=True, metavar="NAME", help="from YOKED_PROVIDER_<NAME>_URL")
        add("--model", required=True, metavar="ID", help="the writer")
        add("--checker-provider", metavar="NAME", help="default: the writer's")
        add("--checker-model", metavar="ID", help="default: the writer")
        add("--limit", type=int, metavar="N", help="only the first N problems")
        add("--concurrency", type=int, default=8, metavar="N", help="requests at once (default: 8)")
        add("--dry-run", action="store_true", help="count the calls, and send nothing")

    def handle(self, bank: str, name: str, provider: str, model: str, **options: Any) -> None:
        from model_runs.variants.passes import Author, Workshop  # openai is slow to import

        limit, concurrency = options["limit"], options["concurrency"]
        if concurrency < 1 or (limit is not None and limit < 1):
            raise InputError("--concurrency and --limit must be 1 or more.")
        writer = Author(find_provider(provider), model, concurrency)
        checker = Author(
            find_provider(options["checker_provider"] or provider),
            options["checker_model"] or model,
            concurrency,
        )
        workshop = Workshop(find_set(bank), name, limit)
        orders = len(workshop.to_write(writer))
        (self.stdout.write if options["dry_run"] else say)(
            f"{len(workshop.originals):,} problems: {orders:,} calls to write, and up to "
            f"{orders + len(workshop.to_check(checker)):,} to check."
        )
        if options["dry_run"]:
            return

        with stop_on_signal() as stop:
            with meter("Writing", orders) as bar:
                problem = workshop.write(writer, stop, bar.advance)
            # What was written is checked even if some of it failed.
            with meter("Checking", len(workshop.to_check(checker))) as bar:
                problem = workshop.check(checker, stop, bar.advance) or problem
        if workshop.bank is None:
            raise InputError(problem)
        apply_rewrites(workshop.bank)
        self.stdout.write(_summary(workshop.bank))
        if problem:
            raise InputError(f"{problem} The replies so far are kept. The same command resumes it.")


def _summary(bank: Bank) -> str:
    bank.refresh_from_db()
    assert bank.current_set is not None
    lines = [f"Bank {bank} holds {bank.current_set.entries.count():,} items with the originals."]
    for kind in KINDS:
        counts = Counter(bank.rewrites.filter(kind=kind).values_list("verdict", flat=True))
        found = (f"{counts[each]:,} {each}" for each in Rewrite.Verdict.values if counts[each])
        lines.append(f"{kind}: {', '.join(found) or 'none'}")
    lines.append("The variants are model-labelled. Review them from the bank's page in the admin.")
    return "\n".join(lines)
