"""What keeps a test's result from depending on luck or on the hour."""

import random
import sys
import time

DAY_SECONDS = 24 * 60 * 60
LAST_SECONDS = 60


def seeded_bytes(seed):
    """A stand-in for the system's source of random bytes. Each function that draws has a stream of
    its own, so an import or a cache that only a process's first test meets shifts no other draw."""
    streams = {}

    def draw(count):
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") in ("random", "secrets"):
            frame = frame.f_back
        caller = f"{seed}/{frame.f_globals.get('__name__')}/{frame.f_code.co_name}"
        return streams.setdefault(caller, random.Random(caller)).randbytes(count)

    return draw


def wait_out_midnight():
    """In the last minute of a day in UTC, which is the site's time zone, wait for the next day."""
    if (left := -time.time() % DAY_SECONDS) < LAST_SECONDS:
        time.sleep(left + 0.1)
