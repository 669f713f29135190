"""One trial played through with made-up replies, to show what each side would be asked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from items.spec import Stimulus
from model_runs.prompts import Message, conversation
from studies.models import Reply, Trial
from studies.protocol.engine import Prompt
from studies.protocol.fields import Field, Input, OptOut, Response, opted_out
from studies.protocol.steps import Protocol
from studies.replies import ShownTrial


@dataclass(frozen=True)
class Scene:
    shown: ShownTrial  # as it stood before this step
    prompt: Prompt
    messages: list[Message]  # those that a model has not had before


def rehearse(protocol: Protocol, stimulus: Stimulus, preamble: str) -> Iterator[Scene]:
    """The replies take the longest way, so that every step appears."""
    shown = ShownTrial(Trial(position=1), protocol, stimulus, {})
    while prompt := shown.prompt():
        chat = conversation(shown, preamble)
        yield Scene(shown, prompt, chat if len(chat) == 2 else chat[-1:])
        replies = {
            each.measure: Reply(measure=each.measure, status=each.status, value=each.value)
            for field in prompt.fields
            for each in _made_up(field, protocol)
        }
        shown = replace(shown, stored=shown.stored | replies)


def _made_up(field: Field, protocol: Protocol) -> list[Response]:
    if OptOut.MODEL in field.opt_outs and protocol.asks("guess"):
        return opted_out(field, OptOut.MODEL)
    values = [choice.value for choice in sorted(field.choices, key=lambda each: not each.needs)]
    typed = "0.5" if field.input is Input.CONFIDENCE else "(the respondent's own words)"
    return [Response(field.measure, values[0] if values else typed)]
