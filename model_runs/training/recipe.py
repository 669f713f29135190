"""What a training is: the settings that a resumed run must share with its first part."""

import math
from dataclasses import dataclass, field
from typing import Any

from model_runs.training.problems import PROTOCOLS
from studies.rewards import Rule
from tablefiles.errors import InputError, option

LEARNING_RATE = 1e-6
WARM_UP_RATE = 5e-5
LORA_FACTOR = 10
"""Adapters need about this many times the rate of whole weights."""
GRPO_ONLY = ("group_size", "max_tokens", "temperature", "learning_rate", "trl")
"""The fields that a warm-up does not depend on."""


@dataclass(frozen=True)
class Recipe:
    model: str
    reward: Rule
    protocols: tuple[str, ...] = ()  # empty for those of the reward
    problems_per_step: int = 4  # in each process
    group_size: int = 8
    max_tokens: int = 512
    temperature: float = 1.0
    learning_rate: float | None = None
    lora_rank: int = 0
    warm_up_steps: int = 0
    seed: int = 0
    trl: dict[str, Any] = field(default_factory=dict)  # further fields of GRPOConfig

    def __post_init__(self) -> None:
        least = {
            "problems_per_step": 1,
            "group_size": 2,
            "max_tokens": 1,
            "lora_rank": 0,
            "warm_up_steps": 0,
            "seed": 0,
        }
        for name, value in least.items():
            if not value <= getattr(self, name) < 2**31:
                raise InputError(f"{option(name)} must be from {value} to {2**31 - 1:,}.")
        for name in ("temperature", "learning_rate"):
            if (number := getattr(self, name)) is not None and not 0 < number < math.inf:
                raise InputError(f"{option(name)} must be a number above 0.")
        if unfit := set(self.protocols) - set(PROTOCOLS[self.reward]):
            raise InputError(
                f"The {self.reward} reward cannot score replies under the {min(unfit)} protocol. "
                f"It takes {' and '.join(PROTOCOLS[self.reward])}."
            )

    @property
    def rate(self) -> float:
        return self.learning_rate or self._scaled(LEARNING_RATE)

    @property
    def warm_up_rate(self) -> float:
        return self._scaled(WARM_UP_RATE)

    def _scaled(self, rate: float) -> float:
        return rate * (LORA_FACTOR if self.lora_rank else 1)
