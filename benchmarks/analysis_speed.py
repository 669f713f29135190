"""Time and memory of `yoked analyze` on a study of the published size, with simulated answers.

    python -m benchmarks.analysis_speed [--models N] [--items N]

The peer, in the same run, is a plain pandas script that reads the same trials from CSV and gives
each cohort's accuracy and Brier score per function with a 200-draw bootstrap over items.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from items.battery.functions import FUNCTIONS
from studies.trial_table.table import TrialTable
from tests.analysis.made_up import battery

PEER = """
import sys, numpy as np, pandas as pd
trials = pd.read_csv(sys.argv[1], low_memory=False)
trials["brier"] = (trials.confidence - trials.correct) ** 2
rng = np.random.default_rng(0)
for _, own in trials.groupby(["cohort", "function"]):
    by_item = own.groupby("item")[["correct", "brier"]].mean()
    draws = [by_item.sample(frac=1, replace=True, random_state=rng).mean() for _ in range(200)]
    pd.DataFrame(draws).quantile([0.025, 0.975])
"""


def measured(*command: str | Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[:3]} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def write_trials(file: Path, models: int, items: int) -> None:
    rows = battery(n_models=models, model_items=-(-items // len(FUNCTIONS)))
    # The published set asks each item once; repeats would add to its size.
    with file.open("w", encoding="utf-8", newline="") as out:
        out.write(TrialTable.of(row for row in rows if row.repeat == 1).csv())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=18)
    parser.add_argument("--items", type=int, default=14_381)
    options = parser.parse_args()
    yoked = Path(sys.executable).with_name("yoked")
    with TemporaryDirectory() as folder:
        os.environ["YOKED_DATA_DIR"] = folder
        file = Path(folder, "trials.csv")
        # In a child, because a process's peak memory is inherited by those that it starts.
        if not (child := os.fork()):
            write_trials(file, options.models, options.items)
            os._exit(0)
        os.waitpid(child, 0)
        print(f"{len(file.read_bytes().splitlines()) - 1:,} simulated trials")
        steps: dict[str, tuple[str | Path, ...]] = {
            "import-results": (yoked, "import-results", file, "--study", "large"),
            "analyze": (yoked, "analyze", "large", "--out", Path(folder, "out")),
            "pandas bootstrap": (sys.executable, "-c", PEER, file),
        }
        for name, command in steps.items():
            seconds, megabytes = measured(*command)
            print(f"{name:17} {seconds:6.1f} s {megabytes:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
