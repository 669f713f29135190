"""A trial as its respondent sees it: options in the order shown, and the replies so far."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import QuerySet

from items.spec import Stimulus
from studies.models import Reply, Trial
from studies.prepared import Prepared
from studies.protocol.engine import Prompt, next_step, prompts_so_far
from studies.protocol.fields import Response
from studies.protocol.option_order import arrange, in_shown_letters
from studies.protocol.steps import Protocol

_RELATED = ("block", "entry__version", "protocol")
_AT_POSITION = Prepared(
    lambda respondent, position: Trial.objects.select_related(*_RELATED).filter(
        respondent=respondent, position=position
    )
)
_FIRST_UNDONE = Prepared(
    lambda respondent: (
        Trial.objects.select_related(*_RELATED)
        .filter(respondent=respondent, done=False)
        .order_by("position")[:1]
    )
)
_REPLIES = Prepared(lambda trial: Reply.objects.filter(trial=trial))


@dataclass
class ShownTrial:
    trial: Trial
    protocol: Protocol
    stimulus: Stimulus
    stored: dict[str, Reply]

    @property
    def replies(self) -> dict[str, Response]:
        order = self.trial.option_order
        return {
            measure: in_shown_letters(reply.response, order)
            for measure, reply in self.stored.items()
        }

    def prompt(self) -> Prompt | None:
        return next_step(self.protocol, self.stimulus, self.replies)

    def prompts_so_far(self) -> list[Prompt]:
        return list(prompts_so_far(self.protocol, self.stimulus, self.replies))


def shown_trials(trials: QuerySet[Trial]) -> list[ShownTrial]:
    loaded = trials.select_related(*_RELATED).prefetch_related("replies")
    return [_shown(trial, trial.replies.all()) for trial in loaded]


def trial_at(respondent_id: int, position: int) -> ShownTrial | None:
    trial = _AT_POSITION.first(respondent_id, position)
    return _shown(trial, _REPLIES(trial.pk)) if trial else None


def current_trial(respondent_id: int) -> ShownTrial | None:
    trial = _FIRST_UNDONE.first(respondent_id)
    return _shown(trial, _REPLIES(trial.pk)) if trial else None


def _shown(trial: Trial, replies: Iterable[Reply]) -> ShownTrial:
    assert trial.protocol is not None, "an imported stub is never delivered"
    stimulus = arrange(trial.entry.version.stimulus, trial.option_order)
    stored = {reply.measure: reply for reply in replies}
    return ShownTrial(trial, trial.protocol.rules, stimulus, stored)
