from collections import Counter
from typing import Any

from django.core.management.base import CommandParser

from items.builtin import find_set
from items.models import Bank, Rewrite
from items.variants import KINDS
from model_runs.chat.limits import usage_of
from model_runs.models import CAPS, LIMITS, VariantPass
from model_runs.providers import find_provider
from model_runs.variants.passes import VariantPlan
from tablefiles.errors import InputError
from yoked.management.base import YokedCommand
from yoked.management.model_jobs import add_cost_options, follow, given_limits, why_unfinished
from yoked.management.terminal import say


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
        add("--concurrency", type=int, metavar="N", help="requests at once (default: 8)")
        add_cost_options(parser)
        for side in ("input", "output"):
            add(f"--checker-{side}-price", type=float, metavar="PRICE", help="for another model")
        add("--dry-run", action="store_true", help="count the calls, and send nothing")

    def handle(self, bank: str, name: str, provider: str, model: str, **options: Any) -> None:
        if any(
            options[each] is not None and options[each] < 1 for each in ("concurrency", "limit")
        ):
            raise InputError("--concurrency and --limit must be 1 or more.")
        plan = VariantPlan(find_set(bank), name, options["limit"])
        writer = plan.model_pass(VariantPass.Role.WRITER, provider, model, **given_limits(options))
        checker = _checker(plan, writer, options)
        orders = len(plan.to_write(writer))
        (self.stdout.write if options["dry_run"] else say)(
            f"{len(plan.originals):,} problems: {orders:,} calls to write, and up to "
            f"{orders + len(plan.to_check(checker)):,} to check."
        )
        if options["dry_run"]:
            return

        plan.start(writer, checker)
        follow(writer, "Writing, then checking")
        problem, written = why_unfinished(writer.job), Bank.objects.filter(slug=name).first()
        if written is None:
            writer.job.delete()
            raise InputError(problem)
        say(f"Spent on this bank: {usage_of(writer)}.")
        self.stdout.write(_summary(written))
        if problem:
            raise InputError(f"{problem} The replies so far are kept. The same command resumes it.")


def _checker(plan: VariantPlan, writer: VariantPass, options: dict[str, Any]) -> VariantPass:
    """It is held to the writer's caps, and has the writer's prices if it is the same model."""
    provider = options["checker_provider"] or writer.provider
    model = options["checker_model"] or writer.model
    same_model = (find_provider(provider).name, model) == (writer.provider, writer.model)
    inherited = LIMITS if same_model else ("concurrency", *CAPS)
    limits = {name: getattr(writer, name) for name in inherited}
    for price in ("input_price", "output_price"):
        if options[f"checker_{price}"] is not None:
            limits[price] = options[f"checker_{price}"]
    try:
        return plan.model_pass(VariantPass.Role.CHECKER, provider, model, **limits)
    except InputError as error:
        raise InputError(
            f"The checker: {error} Its prices are --checker-input-price and --checker-output-price."
        ) from error


def _summary(bank: Bank) -> str:
    assert bank.current_set is not None
    lines = [f"Bank {bank} holds {bank.current_set.entries.count():,} items with the originals."]
    for kind in KINDS:
        counts = Counter(bank.rewrites.filter(kind=kind).values_list("verdict", flat=True))
        found = (f"{counts[each]:,} {each}" for each in Rewrite.Verdict.values if counts[each])
        lines.append(f"{kind}: {', '.join(found) or 'none'}")
    lines.append("The variants are model-labelled. Review them from the bank's page in the admin.")
    return "\n".join(lines)
