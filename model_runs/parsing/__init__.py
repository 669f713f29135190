"""Reading models' replies. What cannot be read gives None: nothing here guesses."""

from model_runs.parsing.answers import (
    parse_attribution,
    parse_number_answer,
    parse_text_answer,
    says_dont_know,
    says_no_guess,
)
from model_runs.parsing.choices import parse_choice, parse_multi
from model_runs.parsing.follow_ups import (
    parse_bet,
    parse_conditions,
    parse_confidence,
    parse_keep,
    parse_path,
    parse_rating,
    parse_yes_no,
)
from model_runs.parsing.reasoned import Reasoned, parse_reasoned
from model_runs.parsing.wrapping import visible_text

__all__ = [
    "Reasoned",
    "parse_attribution",
    "parse_bet",
    "parse_choice",
    "parse_conditions",
    "parse_confidence",
    "parse_keep",
    "parse_multi",
    "parse_number_answer",
    "parse_path",
    "parse_rating",
    "parse_reasoned",
    "parse_text_answer",
    "parse_yes_no",
    "says_dont_know",
    "says_no_guess",
    "visible_text",
]
