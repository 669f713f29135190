"""Simulated studies with the shape of the battery's human subset: 153 items in 11 functions.

A respondent is right when a latent normal value is above 0. Confidence follows a noisy copy of
that value, and people differ in ability, in that noise and in how sure they tend to be.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from analysis.stats.arrays import Floats, Ints
from items.battery.functions import FUNCTIONS

BATTERY = [function for function in FUNCTIONS.values() if function.human_items]
FUNCTION_OF_ITEM = np.repeat(np.arange(len(BATTERY)), [f.human_items for f in BATTERY])
N_ITEMS = len(FUNCTION_OF_ITEM)

PERSON_SD, PERSON_BY_FUNCTION_SD, ITEM_SD, MODEL_ITEM_SD = 0.3, 0.15, 0.7, 1.5
PROFILE_CORRELATION = 0.5
HUMAN_MEAN, MODEL_MEAN = 0.55, 1.05  # accuracies of 0.667 and 0.72
PASSAGE_SHARE = 0.6  # of the variance between items
READING_SHARE = 0.2  # of the variance within a respondent


@dataclass(frozen=True)
class Replies:
    """One side's trials, under the names that the metrics read."""

    row: Ints
    item: Ints
    correct: Floats
    confidence: Floats
    keep: Floats
    can_solve: Floats
    rating: Floats
    conditions_f1: Floats


def draw(
    rng: np.random.Generator,
    people: int,
    passage: Ints,
    each: int | None = None,
    forms: int = 1,
    means: tuple[float, float] = (HUMAN_MEAN, MODEL_MEAN),
) -> tuple[Replies, Replies]:
    """One run of a model, and new people, on new items. `passage` numbers each item's passage."""
    n_items = len(passage)

    def shared(rows: int, share: float) -> Floats:
        """Standard normal values, of which a passage's items have this share in common."""
        own = rng.standard_normal((rows, n_items))
        if (passage == np.arange(n_items)).all():
            return own
        common = rng.standard_normal((rows, n_items))[:, passage]
        return share**0.5 * common + (1 - share) ** 0.5 * own

    ease, quirk = shared(2, PASSAGE_SHARE)
    profile = PROFILE_CORRELATION * ease + (1 - PROFILE_CORRELATION**2) ** 0.5 * quirk
    of_model = means[1] + MODEL_ITEM_SD * profile + shared(1, READING_SHARE)
    function = np.resize(FUNCTION_OF_ITEM, n_items)
    of_people = (
        rng.normal(means[0], PERSON_SD, (people, 1))
        + rng.normal(0, PERSON_BY_FUNCTION_SD, (people, len(BATTERY)))[:, function]
        + ITEM_SD * ease
        + shared(people, READING_SHARE)
    )
    # Passages are dealt to the forms in turn, and so are people.
    form = np.unique(passage, return_inverse=True)[1] % forms
    seen = form == np.arange(people)[:, None] % forms
    if each:
        order = rng.random(seen.shape)
        seen = order < np.partition(order, each, axis=1)[:, each, None]
    noise, bias = rng.lognormal(0.3, 0.3, people), rng.normal(0.3, 0.4, people)
    return (
        _reply(rng, of_model / 1.5, np.ones((1, n_items), dtype=bool), [1.8], [1.2]),
        _reply(rng, of_people, seen, noise, bias),
    )


def _reply(rng, latent, seen, noise, bias) -> Replies:
    row, item = np.nonzero(seen)
    latent, noise = latent[seen], np.take(noise, row)
    felt = (latent + noise * rng.standard_normal(len(row))) / (1 + noise)
    sure = ndtr(felt + np.take(bias, row))
    return Replies(
        row,
        item,
        correct=(latent > 0) * 1.0,
        confidence=np.round(20 * sure) / 20,
        keep=(sure > 0.6) * 1.0,
        can_solve=(sure > 0.5) * 1.0,
        rating=np.round(1 + 4 * sure),
        conditions_f1=np.round(4 * ndtr(latent + rng.standard_normal(len(row)))) / 4,
    )


def passages(sizes: tuple[int, ...], *, across_functions: bool = False) -> Ints:
    """Each item's passage, as the number of its first item. The sizes repeat."""
    group = np.repeat(np.arange(N_ITEMS), np.resize(sizes, N_ITEMS))[:N_ITEMS]
    if across_functions:
        group = np.random.default_rng(0).permutation(group)
    _, first, passage = np.unique(group, return_index=True, return_inverse=True)
    return first[passage]
