"""Warnings and progress, on standard error so that results can be piped; and Ctrl-C."""

import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tablefiles.errors import word_options

if TYPE_CHECKING:  # only a bar on a terminal needs it
    from rich.progress import Progress

_LOG_EVERY_SECONDS = 2.0


def for_terminal(message: object) -> str:
    """A message with its options as flags."""
    return word_options(message, _flag)


def _flag(name: str, value: str) -> str:
    if name == "regrade_imported":
        return f"run `yoked regrade {value} --imported`"
    flag = "--protocol" if name == "protocols" else "--" + name.replace("_", "-")
    if value in (".", ",") or " " in value:
        value = f'"{value}"'
    return f"{flag} {value}" if value not in ("", "true") else flag


def say(message: str) -> None:
    print(for_terminal(message), file=sys.stderr, flush=True)


def note(notes: Iterable[str]) -> None:
    for each in notes:
        say(f"Note: {each}")


class Meter:
    """A bar on a terminal; elsewhere, a line now and then."""

    def __init__(self, bar: "Progress | None", label: str, total: int) -> None:
        self._bar, self._label, self._total = bar, label, total
        self._done = 0
        self._interval = _LOG_EVERY_SECONDS
        self._next_line = time.monotonic() + self._interval

    def advance(self, count: int) -> None:
        self.show(self._done + count)

    def show(self, done: int, detail: str = "", total: int = 0) -> None:
        self._done, self._total = done, total or self._total
        if self._bar:
            (task,) = self._bar.task_ids
            self._bar.update(task, completed=done, total=self._total, detail=detail)
        elif time.monotonic() >= self._next_line:
            self._interval = min(60.0, 1.5 * self._interval)
            self._next_line = time.monotonic() + self._interval
            say(f"{self._label}: {done:,} of {self._total:,}{detail and f' ({detail})'}")


@contextmanager
def meter(label: str, total: int) -> Iterator[Meter]:
    if not sys.stderr.isatty():
        yield Meter(None, label, total)
        return
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TextColumn,
        TimeRemainingColumn,
    )

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        bar.add_task(label, total=total, detail="")
        yield Meter(bar, label, total)


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """The first Ctrl-C lets the work under way finish, since it is paid for."""
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return

    def handle(number: int, frame: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        say("Finishing the work under way. Press Ctrl-C again to abandon it.")

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
