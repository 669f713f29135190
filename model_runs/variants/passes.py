"""The job that writes a bank's variants and checks them. Each reply is stored as it comes, so a
second start asks only for what is still lacking."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction

from items.banks import entries_of, specs_of
from items.models import Bank, ItemSet, ItemVersion, Rewrite
from items.spec import ItemSpec, Variant
from items.variants import (
    KINDS,
    add_originals,
    apply_rewrites,
    is_solvable,
    variant_bank,
    variant_id,
)
from model_runs.chat.completion import Completion, Exchange, Request, chat_request
from model_runs.chat.limits import check_limits
from model_runs.chat.pacing import Q
from model_runs.chat.sending import Questions, ask_model
from model_runs.models import CAPS, LIMITS, VariantPass
from model_runs.providers import find_provider
from model_runs.variants import prompts
from studies.jobs.kinds import job
from studies.jobs.models import Job
from studies.jobs.work import Work
from studies.setting_fields import assign, checked_values
from tablefiles.cells import storable
from tablefiles.errors import InputError


@dataclass(frozen=True)
class Order:
    """One variant that is to be written."""

    id: str
    original: ItemVersion
    kind: Variant


class VariantPlan:
    """The variants of one item set, in the bank called `slug`."""

    def __init__(self, source: ItemSet, slug: str, limit: int | None = None) -> None:
        self.source, self.slug, self.limit = source, slug, limit
        self.bank: Bank | None = variant_bank(slug, source)
        pairs = zip(specs_of(source), entries_of(source), strict=True)
        solvable = [(spec, entry.version) for spec, entry in pairs if is_solvable(spec)][:limit]
        if not solvable:
            raise InputError(f"{source} has no scored item with its text and an answer key.")
        self.originals: list[ItemSpec] = [spec for spec, _ in solvable]
        self._orders = [
            Order(variant_id(spec.id, kind), version, kind)
            for spec, version in solvable
            for kind in KINDS
        ]
        if taken := {order.id for order in self._orders} & {spec.id for spec in self.originals}:
            raise InputError(
                f"A variant needs the id “{min(taken)}”, which {source} has. Rename it."
            )

    def to_write(self, writer: VariantPass) -> list[Order]:
        """What one model could not write is put to another, and not to the same one again."""
        rewrites = Rewrite.objects.filter(bank__slug=self.slug)
        open_again = rewrites.filter(verdict=Rewrite.Verdict.UNUSABLE).exclude(writer=str(writer))
        done = set(rewrites.exclude(pk__in=open_again).values_list("external_id", flat=True))
        return [order for order in self._orders if order.id not in done]

    def to_check(self, checker: VariantPass) -> list[Rewrite]:
        waiting = Rewrite.objects.filter(bank__slug=self.slug, verdict=Rewrite.Verdict.UNCHECKED)
        return list(waiting.exclude(checker=str(checker)).select_related("original").order_by("pk"))

    def model_pass(self, role: str, provider: str, model: str, **limits: Any) -> VariantPass:
        """This model's pass, checked but not saved. A limit that is left out keeps its value, and
        a model that takes over from another is held to the same caps."""
        named = {"role": role, "provider": find_provider(provider).name, "model": model}
        passes = VariantPass.objects.filter(job=self._earlier_job())
        caps: dict[str, Any] = dict(passes.values(*CAPS).first() or {})
        planned = passes.filter(**named).first() or VariantPass(**named, **caps)
        assign(planned, checked_values(limits, LIMITS))
        check_limits(planned, model)
        return planned

    @transaction.atomic
    def start(self, writer: VariantPass, checker: VariantPass) -> Job:
        """For a command to work on."""
        job = self._earlier_job()
        if job is None:
            Job.objects.filter(kind=build_variants.name, key=self.slug).delete()
            job = Job.objects.create(kind=build_variants.name, key=self.slug)
        for each in (writer, checker):
            each.job = job
            each.save(update_fields=LIMITS if each.pk else None)
        caps = {cap: getattr(writer, cap) for cap in CAPS}
        VariantPass.objects.filter(job=job).update(**caps)
        return build_variants.enqueue(
            self.slug,
            background=False,
            source=self.source.pk,
            limit=self.limit,
            writer=writer.pk,
            checker=checker.pk,
        )

    def _earlier_job(self) -> Job | None:
        """What was spent on a deleted bank of the same name does not count against this one."""
        job = build_variants.find(self.slug)
        return job if job and (self.bank or job.active) else None


@job("variants", finish_at_exit=True)
def build_variants(work: Work) -> None:
    given = work.arguments
    plan = VariantPlan(ItemSet.objects.get(pk=given["source"]), work.key, given["limit"])
    writer, checker = (VariantPass.objects.get(pk=given[role]) for role in ("writer", "checker"))
    # What was written is checked even if some of it failed.
    writing = _problem_of(work, writer, _Writing(plan, writer))
    checking = _problem_of(work, checker, _Checking(plan, checker))
    if bank := variant_bank(plan.slug, plan.source):
        apply_rewrites(bank)
    if checking or writing:
        raise InputError(checking or writing)


def _problem_of(work: Work, model_pass: VariantPass, questions: Questions[Q]) -> str:
    try:
        ask_model(work, model_pass, model_pass.provider, questions)
    except InputError as error:
        return str(error)
    return ""


class _Pass(Questions[Q]):
    def __init__(self, model_pass: VariantPass, questions: Sequence[Q]) -> None:
        super().__init__()
        self.model, self.name, self.questions = model_pass.model, str(model_pass), questions
        self.taken = self.done = 0
        self.usable: list[bool] = []  # for each of the replies that were stored last

    @abstractmethod
    def store_one(self, question: Q, completion: Completion) -> bool:
        """Returns whether the reply could be used."""

    def take(self, count: int) -> list[Q] | None:
        taken = list(self.questions[self.taken : self.taken + count])
        self.taken += len(taken)
        return taken or None

    def store(self, answered: list[tuple[Q, Exchange]]) -> None:
        replies = ((question, exchange.completion) for question, exchange in answered)
        self.usable = [
            self.store_one(question, replace(completion, text=storable(completion.text)))
            for question, completion in replies
        ]

    def read(self, answered: list[tuple[Q, Exchange]]) -> list[Q]:
        self.done += len(answered)
        for usable in self.usable:
            self.check_readable(usable, self.name)
        return []

    def progress(self) -> tuple[int, int]:
        return self.done, len(self.questions)


class _Writing(_Pass[Order]):
    def __init__(self, plan: VariantPlan, writer: VariantPass) -> None:
        super().__init__(writer, plan.to_write(writer))
        self.plan = plan

    def request(self, question: Order, refused: Collection[str]) -> Request:
        messages = prompts.writing_messages(question.original.stimulus, question.kind)
        return chat_request(self.model, messages, refused)

    def store(self, answered: list[tuple[Order, Exchange]]) -> None:
        if not self.done:  # only now, so that a mistyped model leaves no bank
            self.plan.bank = add_originals(self.plan.slug, self.plan.source, self.plan.originals)
        super().store(answered)

    def store_one(self, question: Order, completion: Completion) -> bool:
        try:
            wording = prompts.read_wording(question.original.stimulus, completion)
            outcome = {"wording": wording, "verdict": Rewrite.Verdict.UNCHECKED, "reason": ""}
        except prompts.Unreadable as error:
            outcome = {"verdict": Rewrite.Verdict.UNUSABLE, "reason": str(error)}
        Rewrite.objects.update_or_create(
            bank=self.plan.bank,
            external_id=question.id,
            defaults={
                "original": question.original,
                "kind": question.kind,
                "writer": self.name,
                "writer_reply": completion.text,
                **outcome,
            },
        )
        return "wording" in outcome


class _Checking(_Pass[Rewrite]):
    def __init__(self, plan: VariantPlan, checker: VariantPass) -> None:
        super().__init__(checker, plan.to_check(checker))

    def request(self, question: Rewrite, refused: Collection[str]) -> Request:
        return chat_request(self.model, prompts.checking_messages(question.stimulus), refused)

    def store_one(self, question: Rewrite, completion: Completion) -> bool:
        question.checker, question.checker_reply = self.name, completion.text
        try:
            found, reason = prompts.read_class(completion)
        except prompts.Unreadable as error:
            question.reason = str(error)
        else:
            passed = found == question.kind
            question.verdict = Rewrite.Verdict.PASSED if passed else Rewrite.Verdict.DOUBTFUL
            question.reason = f"Classed as {found or 'unsure'}. {reason}".strip()
        question.save(update_fields=["checker", "checker_reply", "verdict", "reason"])
        return question.verdict != Rewrite.Verdict.UNCHECKED
