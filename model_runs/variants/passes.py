"""The writing pass and the checking pass. Each reply is stored as it comes, so a second call asks
only for what is still lacking."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from threading import Event
from typing import TypeVar

from django.db import transaction

from items.errors import InputError
from items.models import Bank, ItemSet, ItemVersion, Rewrite
from items.sets import entries_of, specs_of
from items.spec import ItemSpec, Variant
from items.variants import KINDS, add_originals, is_solvable, variant_bank, variant_id
from model_runs.chat.client import ChatClient
from model_runs.chat.completion import Completion, read_completion
from model_runs.chat.pacing import Sender
from model_runs.prompts import Message
from model_runs.providers import Provider
from model_runs.runner import TICK_SECONDS
from model_runs.turns import chat_request
from model_runs.variants import prompts
from studies.replies import storable

UNREADABLE_IN_A_ROW = 20
Job = TypeVar("Job")


@dataclass(frozen=True)
class Author:
    provider: Provider
    model: str
    concurrency: int

    def __str__(self) -> str:
        return f"{self.model} at {self.provider.name}"


@dataclass(frozen=True)
class Order:
    """One variant that is to be written."""

    id: str
    original: ItemVersion
    kind: Variant


class Workshop:
    """The variants of one item set, in the bank called `slug`."""

    def __init__(self, source: ItemSet, slug: str, limit: int | None = None) -> None:
        self.source, self.slug = source, slug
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
        self._has_originals = False

    def to_write(self, writer: Author) -> list[Order]:
        """What one model could not write is put to another, and not to the same one again."""
        rewrites = Rewrite.objects.filter(bank__slug=self.slug)
        open_again = rewrites.filter(verdict=Rewrite.Verdict.UNUSABLE).exclude(writer=str(writer))
        done = set(rewrites.exclude(pk__in=open_again).values_list("external_id", flat=True))
        return [order for order in self._orders if order.id not in done]

    def to_check(self, checker: Author) -> list[Rewrite]:
        waiting = Rewrite.objects.filter(bank__slug=self.slug, verdict=Rewrite.Verdict.UNCHECKED)
        return list(waiting.exclude(checker=str(checker)).select_related("original").order_by("pk"))

    def write(self, writer: Author, stop: Event, advance: Callable[[int], None]) -> str:
        """Like `check`, it returns what kept it from finishing, or ""."""

        @transaction.atomic
        def store(order: Order, completion: Completion) -> bool:
            if not self._has_originals:  # only now, so that a mistyped model leaves no bank
                self.bank = add_originals(self.slug, self.source, self.originals)
                self._has_originals = True
            values = {"original": order.original, "kind": order.kind, "writer": str(writer)}
            try:
                wording = prompts.read_wording(order.original.stimulus, completion)
                outcome = {"wording": wording, "verdict": Rewrite.Verdict.UNCHECKED, "reason": ""}
            except prompts.Unreadable as error:
                outcome = {"verdict": Rewrite.Verdict.UNUSABLE, "reason": str(error)}
            place = {"bank": self.bank, "external_id": order.id}
            # Another process may have written it meanwhile; its text then stands.
            Rewrite.objects.filter(**place, verdict=Rewrite.Verdict.UNUSABLE).delete()
            Rewrite.objects.get_or_create(
                **place, defaults={**values, **outcome, "writer_reply": completion.text}
            )
            return "wording" in outcome

        def messages(order: Order) -> list[Message]:
            return prompts.writing_messages(order.original.stimulus, order.kind)

        return _ask(writer, self.to_write(writer), messages, store, stop, advance)

    def check(self, checker: Author, stop: Event, advance: Callable[[int], None]) -> str:
        def store(rewrite: Rewrite, completion: Completion) -> bool:
            rewrite.checker, rewrite.checker_reply = str(checker), completion.text
            try:
                found, reason = prompts.read_class(completion)
            except prompts.Unreadable as error:
                rewrite.reason = str(error)
            else:
                passed = found == rewrite.kind
                rewrite.verdict = Rewrite.Verdict.PASSED if passed else Rewrite.Verdict.DOUBTFUL
                rewrite.reason = f"Classed as {found or 'unsure'}. {reason}".strip()
            rewrite.save(update_fields=["checker", "checker_reply", "verdict", "reason"])
            return rewrite.verdict != Rewrite.Verdict.UNCHECKED

        def messages(rewrite: Rewrite) -> list[Message]:
            return prompts.checking_messages(rewrite.stimulus)

        return _ask(checker, self.to_check(checker), messages, store, stop, advance)


def _ask(
    author: Author,
    jobs: Sequence[Job],
    messages: Callable[[Job], list[Message]],
    store: Callable[[Job, Completion], bool],
    stop: Event,
    advance: Callable[[int], None],
) -> str:
    """`store` returns whether the reply could be read."""
    slots = min(author.concurrency, author.provider.concurrency or author.concurrency)
    failures: list[str] = []
    unreadable = 0
    with ChatClient(author.provider) as client:
        sender: Sender[Job] = Sender(
            client, lambda job: chat_request(author.model, messages(job), sender.refused)
        )
        for job in jobs:
            sender.add(job)
        try:
            while sender.in_flight or (sender.held and not (stop.is_set() or sender.fatal)):
                if not stop.is_set():
                    sender.send(slots)
                answered, given_up = sender.collect(TICK_SECONDS)
                for job, exchange in answered:
                    completion = read_completion(exchange.response)
                    assert completion is not None, "only completions are answers"
                    read = store(job, replace(completion, text=storable(completion.text)))
                    unreadable = 0 if read else unreadable + 1
                    if unreadable >= UNREADABLE_IN_A_ROW:
                        sender.fatal = (
                            f"{UNREADABLE_IN_A_ROW} replies in a row from {author} could not be "
                            "used. Choose a model that follows instructions better."
                        )
                failures += [problem for _, problem in given_up]
                advance(len(answered))
        finally:
            sender.close()
    if sender.fatal or not (failures or stop.is_set()):
        return sender.fatal
    if stop.is_set():
        return "It was interrupted."
    return f"{len(failures):,} request(s) failed. {failures[-1]}"
