"""Rule graders: does an answer match its key? The same rules serve people and models."""

from items.graders.marks import Mark, check_key, f1_score, grade, infer_grader
from items.graders.numbers import parse_number

__all__ = ["Mark", "check_key", "f1_score", "grade", "infer_grader", "parse_number"]
