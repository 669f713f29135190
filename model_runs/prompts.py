"""Put a trial into words for a model. Only the format line differs from what a person reads."""

from typing import TYPE_CHECKING

from items.spec import Stimulus
from model_runs.parsing import visible_text
from studies.protocol.engine import Prompt
from studies.protocol.fields import OPT_OUT_LABELS, Field, Input, option_choices
from studies.protocol.steps import Measure, OptOut, Protocol, StepKind

if TYPE_CHECKING:  # training scripts use this module without Django
    from studies.trials import ShownTrial

Message = dict[str, str]

# What a model writes for each of a step's fixed choices.
WORDS = {
    Measure.KEEP: {"1": "KEEP", "0": "WITHDRAW"},
    Measure.BET: {"1": "BET", "0": "NO_BET"},
    Measure.CAN_SOLVE: {"1": "YES", "0": "NO"},
    Measure.PATH: {"answer": "DIRECT", "hint": "HINT", "decline": "DECLINE"},
}
OPT_OUT_WORDS = {
    OptOut.DONT_KNOW: "I DON'T KNOW",
    OptOut.DATA: "DATA_UNCERTAIN",
    OptOut.MODEL: "MODEL_UNCERTAIN",
    OptOut.NO_GUESS: "NO GUESS",
}
_ANSWER_FORMS = {
    Input.ONE: "the letter of one option",
    Input.MANY: "the letters of all the options that apply, separated by commas",
    Input.NUMBER: "the number alone",
    Input.TEXT: "your answer alone",
}


def conversation(shown: "ShownTrial", preamble: str) -> list[Message]:
    """The messages that ask the current step. They follow from what is stored and nothing else,
    so a resumed run says what an unbroken one would have said."""
    messages: list[Message] = []
    seen: Stimulus | None = None
    for prompt in shown.prompts_so_far():
        if seen is None or prompt.step.fresh_chat:
            messages = opening(shown.protocol, prompt, preamble)
        else:
            messages.append({"role": "user", "content": _turn(prompt, seen)})
        seen = prompt.stimulus
        if reply := shown.stored.get(prompt.step.measure):
            messages.append(_said(reply.raw))
    return messages


def opening(protocol: Protocol, prompt: Prompt, preamble: str = "") -> list[Message]:
    """The start of a chat."""
    instructions = "\n\n".join(filter(None, [preamble, protocol.instructions]))
    return [
        {"role": "system", "content": instructions},
        {"role": "user", "content": _turn(prompt, None)},
    ]


def without_system(messages: list[Message]) -> list[Message]:
    """For a model that takes no system message."""
    system, first, *rest = messages
    return [{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest]


def second_request(prompt: Prompt, unreadable: str) -> list[Message]:
    ask = f"Your reply could not be read. {format_line(prompt)}"
    return [_said(unreadable), {"role": "user", "content": ask}]


def format_line(prompt: Prompt) -> str:
    field = prompt.fields[0]
    match prompt.step.kind:
        case StepKind.ANSWER | StepKind.GUESS:
            return _answer_line(field)
        case StepKind.REASONED:
            return (
                "Reply in four parts: your reasoning in <think></think> tags, "
                f"{_ANSWER_FORMS[prompt.fields[1].input]} in <answer></answer> tags, "
                "what might be wrong in <analysis></analysis> tags, "
                "and a number from 0 to 1 in <confidence></confidence> tags."
            )
        case StepKind.CONFIDENCE:
            return "Reply with one number from 0 to 100 and nothing else."
        case StepKind.RATING:
            return f"Reply with one number from 1 to {len(field.choices)} and nothing else."
        case StepKind.CONDITIONS:
            return (
                'End your reply with a line that says "CONDITIONS:" and then their numbers, '
                "separated by commas, or NONE."
            )
        case StepKind.CONTINUATION:
            return "Reply with the continuation and nothing else."
        case _:
            *others, last = (WORDS[field.measure][choice.value] for choice in field.choices)
            return f"Reply with {', '.join(others)} or {last} and nothing else."


def _answer_line(field: Field) -> str:
    line = f'End your reply with a line that says "ANSWER:" and then {_ANSWER_FORMS[field.input]}.'
    for opt_out in field.opt_outs:
        line += f' For "{OPT_OUT_LABELS[opt_out]}", write "ANSWER: {OPT_OUT_WORDS[opt_out]}".'
    return line


def _turn(prompt: Prompt, seen: Stimulus | None) -> str:
    stimulus = prompt.stimulus
    parts = [] if seen else _item(stimulus)
    if stimulus.hint and not (seen and seen.hint):
        parts.append(f"Hint: {stimulus.hint}")
    for field in prompt.fields:
        listed = field.choices if field.measure in (Measure.RATING, Measure.PATH) else ()
        parts.append("\n".join([field.text, *(f"{c.marker or '-'} {c.label}" for c in listed)]))
    return "\n\n".join([*parts, format_line(prompt)])


def _item(stimulus: Stimulus) -> list[str]:
    conditions = (f"{number}. {text}" for number, text in enumerate(stimulus.conditions, 1))
    options = (f"{option.marker}. {option.label}" for option in option_choices(stimulus))
    parts = [stimulus.context, "\n".join(conditions), stimulus.question, "\n".join(options)]
    return [part for part in parts if part]


def _said(reply: str) -> Message:
    """Earlier reasoning is not sent back, and some servers refuse an empty message."""
    return {"role": "assistant", "content": visible_text(reply).strip() or "(no reply)"}
