"""The child processes that compare expressions. Another starts only while all are busy, so that
one slow check does not hold up the rest.

math-verify bounds its work with signals, which fail in threads, and multiprocessing may not
start a child from a daemonic worker. A plain subprocess has neither problem.
"""

import atexit
import json
import logging
import os
import subprocess
import sys
import threading
from pathlib import Path

TIME_LIMIT_S = 5.0
MOST_AT_ONCE = 4

logger = logging.getLogger(__name__)
_places = threading.BoundedSemaphore(MOST_AT_ONCE)
_children: set[subprocess.Popen[bytes]] = set()
_idle: list[subprocess.Popen[bytes]] = []


def compare(key: str, answer: str) -> bool | None:
    """Are two LaTeX expressions equivalent? None if the check failed or ran out of time."""
    request = json.dumps([key, answer, TIME_LIMIT_S]).encode() + b"\n"
    with _places:
        child, reply = None, b""
        try:
            child = _idle_child() or _start()
            assert child.stdin and child.stdout
            child.stdin.write(request)
            reply = child.stdout.readline()  # ends at the time limit, when the child exits
        except OSError:
            logger.exception("The maths checker could not be reached.")
        finally:
            if child and reply:
                _idle.append(child)
            elif child:  # also after an interrupt, or the next caller would read this verdict
                _stop(child)
    verdict = {b"true": True, b"false": False}.get(reply.strip())
    if verdict is None:
        logger.warning("A maths answer is left ungraded: its check failed or ran out of time.")
    return verdict


def _idle_child() -> subprocess.Popen[bytes] | None:
    while True:
        try:
            child = _idle.pop()
        except IndexError:
            return None
        if child.poll() is None:
            return child
        _stop(child)


def _start() -> subprocess.Popen[bytes]:
    # -P and a neutral folder keep a user's own modules off the child's import path.
    child = subprocess.Popen(
        [sys.executable, "-P", str(Path(__file__).resolve().with_name("maths_worker.py"))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=sys.prefix,
        bufsize=0,
    )
    _children.add(child)
    return child


def _stop(child: subprocess.Popen[bytes]) -> None:
    _children.discard(child)
    with child:
        child.kill()


def _stop_idle() -> None:
    """A busy one ends by itself, when its input closes or its time runs out."""
    while child := _idle_child():
        _stop(child)


def _disown_after_fork() -> None:
    """Two processes on one pipe would read each other's verdicts."""
    global _places
    for child in _children:
        assert child.stdin and child.stdout
        child.stdin.close()
        child.stdout.close()
        child.returncode = 0  # it is not this process's child to wait for
    _children.clear()
    _idle.clear()
    _places = threading.BoundedSemaphore(MOST_AT_ONCE)


atexit.register(_stop_idle)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_after_fork)
