"""The folder of one training: its record, its checkpoints and its models."""

import hashlib
import json
import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from model_runs.training.problems import Problem
from model_runs.training.recipe import GRPO_ONLY, Recipe
from tablefiles.errors import InputError, option

FORMAT = 1
Log = list[dict[str, Any]]
Watcher = Callable[[int, Log], bool]
"""Is told of each finished step, with the log so far. Returns whether to stop."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    step: int
    log: Log


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def record(self) -> Path:
        return self.path / "training.json"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def warm_up(self) -> Path:
        return self.path / "warm-up"

    @property
    def model(self) -> Path:
        return self.path / "model"

    def check(self, record: dict[str, Any]) -> None:
        """Refuse a folder that holds anything but this same training."""
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Name a folder for {option('out')}.")
        if not self.record.exists():
            if any(not each.name.startswith(".") for each in self.path.iterdir()):
                raise InputError(f"{self.path} holds other files. Name a new or empty folder.")
        elif self.model.exists() or self.last_checkpoint():
            self._compare(record)
        elif self.warm_up.exists():
            self._compare(record, free=GRPO_ONLY)

    def _compare(self, record: dict[str, Any], free: Collection[str] = ()) -> None:
        try:
            stored = json.loads(self.record.read_bytes())
            readable = stored["format"] == FORMAT and isinstance(stored["recipe"], dict)
        except (ValueError, LookupError, TypeError):
            readable = False
        if not readable:
            raise InputError(f"{self.record} is damaged, or from a later version of Yoked.")
        now = json.loads(json.dumps(record["recipe"]))
        changed = [
            f"{option(name)} was {json.dumps(value)}"
            for name, value in stored["recipe"].items()
            if name not in free and now.get(name) != value
        ]
        if not changed and stored.get("problems") != record["problems"]:
            changed.append("its items or keys were not the same")
        if changed:
            raise InputError(
                f"{self.path} holds another training: {'; '.join(changed)}. "
                "Give the same settings to resume it, or name another folder."
            )

    def last_checkpoint(self) -> Checkpoint | None:
        """The trainer writes its state last, so a checkpoint cut short has none that reads."""
        found = []
        for path in self.checkpoints.glob("checkpoint-*/trainer_state.json"):
            try:
                state = json.loads(path.read_bytes())
                found.append(Checkpoint(path.parent, state["global_step"], state["log_history"]))
            except (ValueError, LookupError, TypeError):
                continue
        return max(found, key=lambda checkpoint: checkpoint.step, default=None)


def record_of(recipe: Recipe, item_set: str, problems: Sequence[Problem]) -> dict[str, Any]:
    digest = hashlib.sha256()
    for problem in problems:
        digest.update(json.dumps(problem.row()).encode())
    return {
        "format": FORMAT,
        "recipe": asdict(recipe),
        "item_set": item_set,
        "problems": digest.hexdigest(),
        "items": list(dict.fromkeys(problem.item.id for problem in problems)),
    }


def save_whole(target: Path, save: Callable[[Path], None]) -> None:
    """Have `save` fill a folder, which takes the target's place only when it is complete."""
    partial = target.with_name(f".{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    save(partial)
    shutil.rmtree(target, ignore_errors=True)
    partial.rename(target)
