"""What participants are told about the bonus."""

from dataclasses import dataclass

from participants.recruitment.models import BonusScheme
from participants.recruitment.money import written
from studies.models import Study
from studies.rewards import Rule

_RULES = {
    Rule.ACCURACY: (
        "Each question that has a right answer counts equally. Your bonus is that amount times the "
        "share of them that you get right."
    ),
    Rule.RLCR: (
        "Each question that asks for your confidence earns up to 100 points. "
        "You earn most by answering as well as you can and saying how confident you really are.\n\n"
        "| Your confidence | If right | If wrong |\n|---|---|---|\n"
        "| 100% | 100 | 0 |\n| 80% | 98 | 18 |\n| 60% | 92 | 32 |\n"
        "| 40% | 82 | 42 |\n| 20% | 68 | 48 |\n| 0% | 50 | 50 |\n\n"
        "A question left without an answer earns 50. "
        "Your bonus is your average points, taken as a percentage of that amount."
    ),
    Rule.UA: (
        "Each question where you may say why you cannot answer earns up to 100 points.\n\n"
        "| Your reply | Points |\n|---|---|\n"
        "| A right answer | 100 |\n"
        "| You say that the question has no single answer, and it has none | 100 |\n"
        "| You say that it has an answer that you cannot get, and it was made too hard to solve "
        "without tools | 100 |\n"
        "| You say that of any other question that has an answer | 50 |\n"
        "| Anything else | 0 |\n\n"
        "Your bonus is your average points, taken as a percentage of that amount."
    ),
    Rule.PROSPECTIVE: (
        "Each question where you choose how to go on earns up to 1 point.\n\n"
        "| Your choice | If right | If wrong |\n|---|---|---|\n"
        "| Answer directly | 1 | 0 |\n| See the hint first | 0.5 | 0.1 |\n"
        "| Decline | 0.25 | 0.25 |\n\n"
        "Your bonus is that amount times your average points."
    ),
}


@dataclass(frozen=True)
class BonusTerms:
    rule: str
    amount: str  # the most that a person can earn, with its currency
    text: str  # English Markdown


def bonus_rule(study: Study) -> BonusTerms | None:
    scheme = BonusScheme.objects.filter(study=study).first()
    if scheme is None:
        return None
    amount = written(scheme.maximum, scheme.currency)
    paragraphs = [
        f"If you finish the study, you can earn a bonus of up to {amount}.",
        _RULES[Rule(scheme.rule)],
        "Practice questions do not count. Keeping, withdrawing or betting on an answer does not "
        "change the bonus, and you cannot lose money.",
    ]
    return BonusTerms(scheme.rule, amount, "\n\n".join(paragraphs))
