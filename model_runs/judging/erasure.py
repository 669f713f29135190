"""Delete calls and verdicts on texts that nobody has given any more."""

from collections.abc import Collection, Iterable
from functools import partial

from django.db import transaction

from items.batches import batches
from items.models import AnswerKey
from model_runs.judging.answers import FREE_ANSWERS, ITEMS_AT_ONCE, digest_of
from model_runs.judging.models import JudgeCall, ManualVerdict
from studies.models import Reply, Study


def forget_erased(study: Study, **signal: object) -> None:
    """Now, so that it is part of the erasure; and after it, when the replies are surely gone."""
    _forget(study)
    transaction.on_commit(partial(_forget, study))


def forget_calls(key_ids: Iterable[int]) -> None:
    """A call holds the answer's text. It stays only while a stored reply holds that text too."""
    for batch in batches(key_ids, ITEMS_AT_ONCE):
        _delete_orphans(JudgeCall, batch)


def _forget(study: Study) -> None:
    keys = AnswerKey.objects.filter(version__entries__item_set__blocks__study=study)
    forget_calls(set(JudgeCall.objects.filter(key__in=keys).values_list("key", flat=True)))
    graded = set(ManualVerdict.objects.filter(study=study).values_list("key", flat=True))
    for batch in batches(graded, ITEMS_AT_ONCE):
        _delete_orphans(ManualVerdict, batch, study)


def _delete_orphans(
    table: type[JudgeCall | ManualVerdict], key_ids: list[int], study: Study | None = None
) -> None:
    rows = table.objects.filter(key__in=key_ids, **({"study": study} if study else {}))
    verdicts = list(rows.values_list("pk", "key", "digest"))
    given = texts_given(key_ids, study)
    for batch in batches(pk for pk, key_id, digest in verdicts if (key_id, digest) not in given):
        table.objects.filter(pk__in=batch).delete()


def texts_given(key_ids: Collection[int], study: Study | None = None) -> set[tuple[int, str]]:
    """The stored answers to these keys' items, by key and digest."""
    replies = Reply.objects.filter(
        FREE_ANSWERS, trial__entry__version__keys__in=key_ids
    ).values_list("trial__entry__version__keys", "value", "trial__block__study")
    return {
        (key_id, digest_of(text))
        for key_id, text, study_id in replies.distinct()
        if study is None or study_id == study.pk
    }
