"""What each side would be asked about one item, step by step. It needs no database."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from items.spec import Stimulus
from model_runs.prompts import Message, conversation
from studies.assignment.advice import as_shown
from studies.models import Reply, Trial
from studies.protocol.conditions import When, checked_measure
from studies.protocol.engine import Particulars, Prompt, with_consequences
from studies.protocol.fields import (
    ATTRIBUTION,
    SEEN,
    Field,
    Input,
    OptOut,
    Response,
    measure_name,
    opted_out,
    spread_responses,
)
from studies.protocol.placeholders import ADVICE
from studies.protocol.steps import Protocol
from studies.replies import ShownTrial


@dataclass(frozen=True)
class PreviewStep:
    shown: ShownTrial  # as it stood before this step
    prompt: Prompt
    messages: list[Message]  # those that a model has not had before


def preview_steps(
    protocol: Protocol,
    stimulus: Stimulus,
    preamble: str,
    values: Mapping[str, str] | None = None,
    towards: int | None = None,
) -> Iterator[PreviewStep]:
    """Play one trial through with made-up replies. They meet the conditions of as many steps as
    they can, and first of all that of the step at the position `towards`, from 0.
    A name that is not among the item's `values` is shown as it is written."""
    own = {name: (values or {}).get(name) or f"{{{name}}}" for name in protocol.names}
    if ADVICE in own:
        own[ADVICE] = as_shown(own[ADVICE], stimulus, "")
    shown = ShownTrial(Trial(position=1), protocol, stimulus, {}, Particulars(own))
    wishes = _wishes(protocol, towards)
    while prompt := shown.prompt():
        chat = conversation(shown, preamble) if prompt.fields else []
        yield PreviewStep(shown, prompt, chat if len(chat) == 2 else chat[-1:])
        given = [each for field in prompt.fields for each in _made_up(field, wishes)]
        given = with_consequences(protocol, prompt.step, given or [Response(SEEN)])
        for column in (protocol.checked.get(each.measure) for each in list(given)):
            if column:
                right = _wished(column, ["1", "0"], wishes)
                given.append(Response(checked_measure(column), right))
        replies = {
            r.measure: Reply(measure=r.measure, status=r.status, value=r.value) for r in given
        }
        shown = replace(shown, stored=shown.stored | replies)


def every_preview_step(protocol: Protocol, stimulus: Stimulus, preamble: str) -> list[PreviewStep]:
    """Each different turn once, from as many trials as it takes to reach every step."""
    found: dict[object, PreviewStep] = {}
    for towards in (None, *(at for at, step in enumerate(protocol.steps) if step.when)):
        for each in preview_steps(protocol, stimulus, preamble, towards=towards):
            found.setdefault((each.prompt.step, each.prompt.notes), each)
    return list(found.values())


def _wishes(protocol: Protocol, towards: int | None) -> list[When]:
    """The conditions to meet. A step's own comes with those of the steps that it depends on."""
    first: list[When] = []
    step = None if towards is None else protocol.steps[towards]
    while step and step.when:
        first.append(step.when)
        named = {step.when.measure, checked_measure(step.when.measure)}
        step = next((each for each in protocol.steps if named & protocol.measures_from(each)), None)
    return [*first, *(each.when for each in protocol.steps if each.when)]


def _wished(measure: str, candidates: Sequence[str], wishes: Sequence[When]) -> str:
    for when in (each for each in wishes if each.measure == measure):
        candidates = [v for v in candidates if when.holds(Response(measure, v))] or candidates
    return candidates[0]


def _made_up(field: Field, wishes: Sequence[When]) -> list[Response]:
    reason = measure_name(field.step_id, ATTRIBUTION)
    reasons = [each for each in field.opt_outs if each in (OptOut.DATA, OptOut.MODEL)]
    first = next((when for when in wishes if when.measure in (reason, field.measure)), None)
    if reasons and first and first.measure == reason:
        return opted_out(field, OptOut(_wished(reason, reasons, wishes)))
    if field.input is Input.POINTS:
        return spread_responses(field, {field.choices[0].value: 100})
    values = [choice.value for choice in sorted(field.choices, key=lambda each: not each.needs)]
    if field.input is Input.RANGE:
        values = [str(point) for point in range(field.ends[0], field.ends[1] + 1)]
    if not values:
        sure = field.input is Input.CONFIDENCE
        values = ["0.5", "0.0", "1.0"] if sure else ["(the respondent's own words)"]
        values += [w.value for w in wishes if w.measure == field.measure and w.value]
    return [Response(field.measure, _wished(field.measure, values, wishes))]
