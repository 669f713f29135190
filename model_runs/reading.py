"""Turn a model's reply to a step into responses. What cannot be read is marked, never guessed."""

from collections.abc import Callable

from model_runs import parsing
from model_runs.chat.completion import Completion
from model_runs.structured import unwrap
from studies.protocol.engine import Prompt
from studies.protocol.fields import Field, Input, confidence_response, opted_out
from studies.protocol.option_order import join_letters
from studies.protocol.steps import Measure, OptOut, Response, StepKind
from studies.trial_row import Status

_TWO_WAY: dict[Measure, Callable[[str], bool | None]] = {
    Measure.KEEP: parsing.parse_keep,
    Measure.BET: parsing.parse_bet,
    Measure.CAN_SOLVE: parsing.parse_yes_no,
}


def read_reply(prompt: Prompt, completion: Completion) -> list[Response]:
    measure = prompt.step.measure
    if completion.refused:
        return [Response(measure, status=Status.REFUSED)]
    if completion.truncated:  # what it did say may be a draft, or half a number
        return [Response(measure, status=Status.TRUNCATED)]
    if prompt.step.kind is StepKind.REASONED:
        return _reasoned(prompt, completion)
    field, text = prompt.fields[0], unwrap(prompt, completion.text)
    if measure is Measure.CONFIDENCE:
        return [_confidence(parsing.parse_confidence(text, field.scale))]
    if measure in (Measure.ANSWER, Measure.GUESS):
        return _answer(field, text)
    return [_response(measure, _follow_up(field, text))]


def _answer(field: Field, text: str) -> list[Response]:
    if opt_out := _opt_out(text):
        if opt_out in field.opt_outs:
            return opted_out(field, opt_out)
        if opt_out is OptOut.DONT_KNOW and OptOut.NO_GUESS in field.opt_outs:
            return opted_out(field, OptOut.NO_GUESS)
        if not field.choices:  # among options, "I don't know" may be the text of one
            return [_response(field.measure, None)]
    options = [choice.label for choice in field.choices]
    match field.input:
        case Input.ONE:
            value = parsing.parse_choice(text, options)
        case Input.MANY:
            value = join_letters(parsing.parse_multi(text, options) or ()) or None
        case Input.NUMBER:
            value = parsing.parse_number_answer(text)
        case _:
            value = parsing.parse_text_answer(text)
    return [_response(field.measure, value)]


def _opt_out(text: str) -> OptOut | None:
    if attribution := parsing.parse_attribution(text):
        return OptOut(attribution)
    if parsing.says_no_guess(text):
        return OptOut.NO_GUESS
    return OptOut.DONT_KNOW if parsing.says_dont_know(text) else None


def _follow_up(field: Field, text: str) -> str | None:
    match field.measure:
        case Measure.CONTINUATION:
            return parsing.visible_text(text).strip() or None
        case Measure.CONDITIONS:
            numbers = parsing.parse_conditions(text, len(field.choices))
            return None if numbers is None else ",".join(map(str, sorted(set(numbers))))
        case Measure.RATING:
            rating = parsing.parse_rating(text, [choice.label for choice in field.choices])
            return None if rating is None else str(rating)
        case Measure.PATH:
            path = parsing.parse_path(text)
            return path if any(choice.value == path for choice in field.choices) else None
        case _:
            said = _TWO_WAY[field.measure](text)
            return None if said is None else str(int(said))


def _reasoned(prompt: Prompt, completion: Completion) -> list[Response]:
    parts = parsing.parse_reasoned(completion.text)
    field = next(field for field in prompt.fields if field.measure is Measure.ANSWER)
    # Without its tag, the answer is whatever an ordinary reading finds marked as one.
    tagged = f"<answer>{parts.answer}</answer>" if parts.answer else completion.text
    responses = _answer(field, tagged)
    if responses[0].status is Status.GIVEN:
        responses.append(_confidence(parts.confidence))
    essays = {
        Measure.REASONING: completion.reasoning.strip() or parts.reasoning,
        Measure.DOUBTS: parts.doubts,
    }
    return responses + [Response(measure, text) for measure, text in essays.items() if text]


def _confidence(probability: float | None) -> Response:
    if probability is None:
        return _response(Measure.CONFIDENCE, None)
    return confidence_response(probability)


def _response(measure: Measure, value: str | None) -> Response:
    return Response(measure, status=Status.UNPARSED) if value is None else Response(measure, value)
