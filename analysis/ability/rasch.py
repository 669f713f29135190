"""The Rasch model, fitted to people by marginal maximum likelihood.

A person of ability a is right on an item of difficulty d with probability expit(a - d). Abilities
are normal with mean 0, so the scale is in logits from the average person.

No slopes are fitted. They need hundreds of people, and where noisy evidence makes one negative, a
model would gain ability by being wrong.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, log_expit, logit, softmax

from analysis.stats.arrays import Floats, Ints

NODES = np.linspace(-5, 5, 51)
"""The abilities that are integrated over, in standard deviations."""
TOLERANCE = 1e-4
MAX_STEPS = 200


class Answers(NamedTuple):
    """One entry for each person and item that they answered. Both are numbered from 0."""

    person: Ints
    item: Ints
    right: Floats  # the share of their repeats


@dataclass(frozen=True)
class RaschFit:
    difficulty: Floats  # by item
    spread: float  # the standard deviation of people's abilities
    ability: Floats  # by person: the posterior mean
    uncertainty: Floats  # by person: the posterior variance


def fit_rasch(answers: Answers) -> RaschFit:
    """Each item also gets half a right and half a wrong answer from an average person, so one
    that everyone got right, or wrong, has a finite difficulty."""
    person, item, right = answers
    asked = csr_array((np.ones(len(item)), (person, item)))
    scores, solved = np.bincount(person, right), np.bincount(item, right) + 0.5
    difficulty, spread = -logit(solved / (np.bincount(item) + 1)), 1.0
    for _ in range(MAX_STEPS):
        abilities = spread * NODES
        odds = abilities - difficulty[:, None]
        likelihood = asked @ log_expit(-odds) + np.outer(scores, abilities)
        posterior = softmax(likelihood - NODES**2 / 2, axis=1)
        mean, square = posterior @ NODES, posterior @ NODES**2

        # One Newton step on the difficulties and the spread together.
        chance, of_average = expit(odds), expit(-difficulty)
        expected = (asked.T @ posterior) * chance
        weight = expected * (1 - chance)
        excess = expected.sum(axis=1) + of_average - solved
        information = weight.sum(axis=1) + of_average * (1 - of_average)
        centre = weight @ NODES / information
        widening = (scores @ mean - expected.sum(axis=0) @ NODES + centre @ excess) / (
            weight.sum(axis=0) @ NODES**2 - centre**2 @ information
        )
        step = np.clip(excess / information + centre * widening, -1, 1)

        # Standardising the abilities anew (parameter-expanded EM) saves hundreds of steps.
        step -= (spread + widening) * mean.mean()
        wider = abs(spread + widening) * np.sqrt(square.mean() - mean.mean() ** 2)
        if max(np.abs(step).max(), abs(wider - spread)) < TOLERANCE:
            break
        difficulty, spread = difficulty + step, float(wider)
    average = spread * mean.mean()  # not quite 0, because of the added halves
    uncertainty = spread**2 * (square - mean**2)
    return RaschFit(difficulty - average, spread, spread * mean - average, uncertainty)
