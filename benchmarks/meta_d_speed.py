"""Time per meta-d' fit for Yoked and for metadpy, on the same simulated observers in one process.

    python -m benchmarks.meta_d_speed [--fits N] [--seed N]

metadpy is no dependency of Yoked: install it in a separate environment and run this there, from
the repository's root. Both get the same padded counts. Each one's first fit, in which metadpy
compiles, is left out, and no table is fitted twice, so Yoked's cache plays no part.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from importlib.metadata import version

import numpy as np

from analysis.stats import meta_d
from analysis.stats.arrays import Floats

SIZES = ((153, 2), (153, 4), (400, 4), (1000, 6))  # trials, confidence levels
COLUMNS = ("Trials", "Levels", "Yoked, ms", "metadpy, ms", "Times faster", "Largest gap", "Failed")
Fit = Callable[[Floats], float]


def observers(rng: np.random.Generator, number: int, trials: int, levels: int) -> list[Floats]:
    """Distinct tables of counts that pass Yoked's guards by a wide margin."""
    tables: dict[bytes, Floats] = {}
    while len(tables) < number:
        stimulus = rng.integers(0, 2, trials)
        evidence = rng.normal(rng.uniform(1.0, 1.8) * (stimulus - 0.5)) - rng.normal(0, 0.15)
        felt = np.abs(evidence) + rng.normal(0, rng.uniform(0, 0.7), trials)
        rating = np.digitize(felt, np.quantile(felt, np.arange(1, levels) / levels))
        if 0.6 * trials < np.sum(stimulus == (evidence > 0)) < 0.9 * trials:
            values = np.column_stack([stimulus, evidence > 0, rating]).astype(np.float64)
            table = meta_d.count_trials(values, np.ones(trials))
            tables[table.tobytes()] = table
    return list(tables.values())


def with_yoked(table: Floats) -> float:
    return meta_d.fit(table).meta_d


def with_metadpy(table: Floats) -> float:
    """Through its inner function, which skips the building of a DataFrame."""
    from metadpy.mle import fit_metad

    levels = table.shape[1] // 2
    try:
        return float(fit_metad(*(table + 1 / (2 * levels)), nRatings=levels)["meta_d"])
    except ZeroDivisionError:
        return np.nan


def timed(fit: Fit, table: Floats) -> tuple[float, float]:
    start = time.process_time()
    found = fit(table)
    return time.process_time() - start, found


def main() -> None:
    parser = argparse.ArgumentParser(description="Time meta-d' fits against metadpy's.")
    parser.add_argument("--fits", type=int, default=25, help="for each size")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.fits < 1:
        parser.error("--fits must be at least 1")
    try:
        import metadpy  # noqa: F401
    except ImportError as error:
        parser.error(f"{error}. Install the peer with: pip install metadpy 'arviz<1'")
    warnings.filterwarnings("ignore", "delta_grad == 0.0")  # from metadpy's optimiser
    rng = np.random.default_rng(options.seed)
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for trials, levels in SIZES:
        tables = observers(rng, options.fits + 1, trials, levels)
        runs = np.array([[timed(fit, t) for fit in (with_yoked, with_metadpy)] for t in tables])[1:]
        failed = np.isnan(runs[..., 1])
        seconds, fits = runs[~failed.any(axis=1)].T
        lost = failed.sum(axis=0)
        ours, theirs = 1000 * np.median(seconds, axis=1)
        print(
            f"| {trials:,} | {levels} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.0f} "
            f"| {np.abs(fits[0] - fits[1]).max():.1g} | {lost[0]}, {lost[1]} |",
            flush=True,
        )
    print(
        f"\nMedian CPU time over those of {options.fits} tables per line that both could fit, "
        f"with metadpy {version('metadpy')}."
    )


if __name__ == "__main__":
    main()
