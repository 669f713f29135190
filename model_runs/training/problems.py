"""Items as rows of a TRL dataset, asked in the words that a study would use."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter

from items.spec import OWN_TEXT, Grader, ItemSpec, Role, Variant
from model_runs.prompts import Message, opening
from studies.protocol.engine import Prompt, next_step
from studies.protocol.option_order import arrange, draw_order
from studies.protocol.presets import preset
from studies.rewards import Rule

REASONED, ATTRIBUTION = "reasoned-confidence", "attribution"
PROTOCOLS = {
    Rule.RLCR: (REASONED,),
    Rule.UA: (ATTRIBUTION,),
    Rule.ACCURACY: (REASONED, ATTRIBUTION),  # one baseline for both
}


@dataclass(frozen=True)
class Problem:
    item: ItemSpec
    protocol: str
    option_order: str = ""

    @property
    def prompt(self) -> Prompt:
        """The protocol's first step, which is all that is trained."""
        stimulus = arrange(self.item.stimulus, self.option_order)
        prompt = next_step(preset(self.protocol), stimulus, {})
        assert prompt is not None
        return prompt

    @property
    def messages(self) -> list[Message]:
        return opening(preset(self.protocol), self.prompt)

    def row(self) -> dict[str, Any]:
        """TRL hands the column `problem` back to the reward function."""
        return {"prompt": self.messages, "problem": _JSON.dump_json(self).decode()}


_JSON = TypeAdapter(Problem)


@lru_cache(maxsize=1024)
def read_problem(column: str) -> Problem:
    return _JSON.validate_json(column)


def can_reward(rule: Rule, item: ItemSpec) -> bool:
    """Whether the rule can score every reply to the item."""
    if item.role is not Role.SCORED or OWN_TEXT in item.stimulus.options:
        return False
    if item.key.answerable and item.key.grader is not Grader.NONE:
        return True
    return rule is Rule.UA and (not item.key.answerable or item.level == Variant.TOO_HARD)


def problems_of(
    items: Iterable[ItemSpec], rule: Rule, protocols: Iterable[str] = (), seed: int = 0
) -> list[Problem]:
    """Each item that the rule can score, under each protocol."""
    chosen = tuple(protocols) or PROTOCOLS[rule]
    return [
        Problem(
            item,
            protocol,
            draw_order(len(item.stimulus.options), item.stimulus.shuffle, f"{seed}/{item.id}"),
        )
        for item in items
        if can_reward(rule, item)
        for protocol in chosen
    ]
