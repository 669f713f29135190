"""Time and memory of importing, analysing and exporting a simulated study of the published size.

    python -m benchmarks.analysis_speed [--peer CHECKOUT] [--people N] [--models N] [--items N]
        [--families] [--only STEP] [--rounds N]

The peer is another checkout of Yoked with its own `.venv`. It gets the same file in the same run,
and its figures and its export are compared with ours. In each round both have a new SQLite
database, and they take turns. Each figure is the median of the rounds.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from itertools import product, zip_longest
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

STEPS = ("import-results", "analyze", "export")
FAMILY_SIZE = 2


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float

    def __str__(self) -> str:
        times = f"{self.processor_seconds:6.1f} s ({self.seconds:5.1f} s by the clock)"
        return f"{times} {self.megabytes:5.0f} MB"


def measured(*command: str | Path) -> Cost:
    """A process inherits the peak memory of the one that starts it, so keep this one small."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[:3]} failed.")
    seconds = time.perf_counter() - start
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write_trials(file: Path, people: int, models: int, items: int, families: bool) -> None:
    from items.battery.functions import FUNCTIONS
    from studies.trial_table.table import TrialTable
    from tests.analysis.made_up import battery

    rows = battery(people, models, model_items=-(-items // len(FUNCTIONS)))
    for row in rows if families else ():
        row.family = f"{row.function}-{int(row.item.rpartition('-')[2]) // FAMILY_SIZE}"
    # The published set asks each item once; repeats would add to its size.
    with file.open("w", encoding="utf-8", newline="") as out:
        out.write(TrialTable.of(row for row in rows if row.repeat == 1).csv())


def run_step(step: str, yoked: Path, site: Path, trials: Path) -> Cost:
    os.environ["YOKED_DATA_DIR"] = str(site)
    arguments: dict[str, tuple[str | Path, ...]] = {
        "import-results": (trials, "--study", "large"),
        "analyze": ("large", "--out", site / "results"),
        "export": ("large", "--out", site / "export.csv"),
    }
    if not site.exists():
        measured(yoked, "prepare")  # creates the database, which is no part of an import's cost
    return measured(yoked, step, *arguments[step])


def times_as_fast(ours: list[Cost], peers: list[Cost]) -> str:
    rounds = list(zip(ours, peers, strict=True))
    ratios = sorted(peer.processor_seconds / own.processor_seconds for own, peer in rounds)
    by_clock = median(peer.seconds / own.seconds for own, peer in rounds)
    spread = f"{ratios[0]:.1f} to {ratios[-1]:.1f}; {by_clock:.1f} by the clock"
    return f"{median(ratios):.1f} times as fast as the peer ({spread})"


def compare_figures(ours: Path, peers: Path, file: Path) -> None:
    """A cell that differs is put down to the corrections that can touch it in these trials."""
    from analysis.corrections import CORRECTIONS
    from studies.imports.trial_file import read_trial_file
    from studies.trial_table.table import TrialTable
    from yoked.workflows.release.differences import RESULTS, differences

    trials = TrialTable.of(read_trial_file(file, file.name).rows)
    corrections = [each for each in CORRECTIONS if each.applies(trials)]
    before = {RESULTS + file.name: file.read_bytes() for file in peers.glob("*.csv")}
    found = differences(before, {file.name: file.read_bytes() for file in ours.glob("*.csv")})
    for table, cells in sorted(found.items()):
        others = [cell for cell in cells if not any(map(cell.moved_by, corrections))]
        named = ", ".join(c.name for c in corrections if any(cell.moved_by(c) for cell in cells))
        counts = f"{len(cells) - len(others):,} cells corrected ({named}), {len(others):,} others"
        print(f"{table}: {counts if cells else 'the same'}")
        for cell in others[:3]:
            print(f"  {cell}")


def compare_exports(ours: Path, peers: Path) -> None:
    """In the columns that the peer has."""
    differing: Counter[str] = Counter()
    with ours.open(newline="") as new, peers.open(newline="") as old:
        for now, before in zip_longest(csv.DictReader(new), csv.DictReader(old)):
            if now is None or before is None:
                differing["rows"] += 1
            else:
                differing.update(name for name, cell in before.items() if now.get(name) != cell)
    print(f"export: {f'differs in {dict(differing)}' if differing else 'the same'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, metavar="CHECKOUT")
    parser.add_argument("--people", type=int, default=12, help="in each of three groups")
    parser.add_argument("--models", type=int, default=18)
    parser.add_argument("--items", type=int, default=14_381, help="0 for only the people's")
    parser.add_argument("--families", action="store_true", help="items come in related pairs")
    parser.add_argument("--only", choices=STEPS, action="append", help="besides the import")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    steps = [step for step in STEPS if step in (STEPS[0], *(options.only or STEPS))]
    programs = {"ours": Path(sys.executable).with_name("yoked")}
    if options.peer:
        programs["peer"] = options.peer.resolve() / ".venv" / "bin" / "yoked"
    with TemporaryDirectory() as name:
        folder, trials = Path(name), Path(name, "trials.csv")
        if not (child := os.fork()):
            write_trials(trials, options.people, options.models, options.items, options.families)
            os._exit(0)
        os.waitpid(child, 0)
        with trials.open("rb") as lines:
            print(f"{sum(1 for _ in lines) - 1:,} simulated trials; processor time and peak memory")
        costs: defaultdict[tuple[str, str], list[Cost]] = defaultdict(list)
        for _ in range(options.rounds):
            for who in programs:
                shutil.rmtree(folder / who, ignore_errors=True)
            for step, (who, yoked) in product(steps, programs.items()):
                costs[step, who].append(run_step(step, yoked, folder / who, trials))
        for step in steps:
            for who in programs:
                print(f"{step:15} {who} {Cost(*map(median, zip(*costs[step, who], strict=True)))}")
            if options.peer:
                print(f"{step:15} {times_as_fast(costs[step, 'ours'], costs[step, 'peer'])}")
        if options.peer and "analyze" in steps:
            compare_figures(folder / "ours" / "results", folder / "peer" / "results", trials)
        if options.peer and "export" in steps:
            compare_exports(folder / "ours" / "export.csv", folder / "peer" / "export.csv")


if __name__ == "__main__":
    main()
