"""Decide the next step of a trial. Nothing here ever sees an answer key."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from items.spec import Stimulus
from studies.protocol.fields import (
    ANSWER,
    ITEM_INPUTS,
    Field,
    Input,
    Response,
    measure_name,
    numbered,
    option_choices,
)
from studies.protocol.steps import Protocol, Step
from studies.trial_table.values import Status

Replies = Mapping[str, Response]
"""By measure."""


@dataclass(frozen=True)
class Prompt:
    """A step fitted to one item, ready to put to a person or a model."""

    step: Step
    stimulus: Stimulus  # only as much of the item as may be seen at this step
    fields: tuple[Field, ...]


def next_step(protocol: Protocol, item: Stimulus, replies: Replies) -> Prompt | None:
    """What to ask now, or None when the trial is complete."""
    for step, shown in _steps_so_far(protocol, item, replies):
        if step.measure not in replies:
            return _prompt(step, item, shown)
    return None


def prompts_so_far(protocol: Protocol, item: Stimulus, replies: Replies) -> Iterator[Prompt]:
    """The steps already answered, each as it was shown, and then the current one."""
    return (_prompt(step, item, shown) for step, shown in _steps_so_far(protocol, item, replies))


def fields_of(step: Step, item: Stimulus, shown: Stimulus | None = None) -> tuple[Field, ...]:
    """A step's fields with the choices that this item gives them. `shown` is the item as earlier
    steps have changed it."""
    return tuple(_fitted(field, item, shown or item) for field in step.fields)


def with_consequences(step: Step, responses: Sequence[Response]) -> list[Response]:
    """Add the answer's status where the reply to this step means that none will be asked for."""
    ends_as = step.definition.ends_as
    reply = next(each for each in responses if each.measure == step.measure)
    if ends_as and (status := ends_as(reply)):
        return [*responses, Response(measure_name(step.id, ANSWER), status=status)]
    return list(responses)


def on_offer(protocol: Protocol, item: Stimulus) -> Iterator[str]:
    """Each measure that a trial could come to, followed by its opt-outs, as "answer:dont-know"."""
    for step in protocol.steps:
        for field in () if _is_skipped(step, item) else step.fields:
            yield field.measure
            yield from (f"{field.measure}:{opt_out}" for opt_out in field.opt_outs)


def _is_skipped(step: Step, item: Stimulus) -> bool:
    need = step.definition.need
    return bool(need and need.skips_step and not need.met(item))


def _steps_so_far(
    protocol: Protocol, item: Stimulus, replies: Replies
) -> Iterator[tuple[Step, Stimulus]]:
    """Each with the item as the steps before it have left it."""
    shown = replace(item, hint="") if item.hint else item
    for step in protocol.steps:
        if not _applies(step, item, replies):
            continue
        yield step, shown
        if step.measure not in replies:
            return
        if changes_item := step.definition.changes_item:
            shown = changes_item(shown, item, replies[step.measure].value)


def _prompt(step: Step, item: Stimulus, shown: Stimulus) -> Prompt:
    shows = step.definition.shows
    return Prompt(step, shows(shown) if shows else shown, fields_of(step, item, shown))


def _applies(step: Step, item: Stimulus, replies: Replies) -> bool:
    if _is_skipped(step, item):
        return False
    if step.when is None:
        return True
    earlier = replies.get(step.when.measure)
    if earlier is None or earlier.status is not Status.GIVEN:
        return False
    return step.when.value in (None, earlier.value)


def _fitted(field: Field, item: Stimulus, shown: Stimulus) -> Field:
    if field.input is Input.ITEM:
        return replace(field, input=ITEM_INPUTS[item.format], choices=option_choices(shown))
    if field.input is Input.CONDITIONS:
        return replace(field, choices=numbered(shown.conditions))
    offered = tuple(each for each in field.choices if not each.needs or getattr(item, each.needs))
    return field if offered == field.choices else replace(field, choices=offered)
