"""The reward curve of a training, as a table and as a figure."""

import io
from dataclasses import astuple, dataclass, fields

import pandas as pd

from model_runs.training.folder import Log
from tablefiles.writing import csv_text

WINDOW = 10


@dataclass(frozen=True)
class Point:
    """Means over the replies that were sampled for one step."""

    step: int
    reward: float | None
    reward_sd: float | None
    in_format: float | None
    reply_tokens: float | None
    groups_without_signal: float | None  # all their replies scored alike


_LOGGED = ("reward", "reward_std", "in_format", "completions/mean_length", "frac_reward_zero_std")


def points_of(log: Log) -> list[Point]:
    return [Point(entry["step"], *map(entry.get, _LOGGED)) for entry in log if "reward" in entry]


def mean_reward(points: list[Point]) -> float:
    return float(pd.Series([point.reward for point in points], dtype=float).mean())


def as_csv(points: list[Point]) -> bytes:
    return csv_text([[field.name for field in fields(Point)], *map(astuple, points)]).encode()


def as_svg(points: list[Point], rule: str) -> bytes:
    from matplotlib.figure import Figure  # slow to import
    from matplotlib.ticker import MaxNLocator

    steps = [point.step for point in points]
    rewards = pd.Series([point.reward for point in points], dtype=float)
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(steps, rewards, ".", color="#9aa4ad", label="one step")
    smooth = rewards.rolling(WINDOW, min_periods=1).mean()
    axes.plot(steps, smooth, color="#0072b2", label=f"mean of the last {WINDOW}")
    axes.set(xlabel="Step", ylabel=f"Mean {rule} reward on training items")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()
