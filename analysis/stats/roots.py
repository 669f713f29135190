"""Solve an equation in one unknown."""

import math
from collections.abc import Callable


def falling_root(excess: Callable[[float], float], low: float, high: float) -> float:
    """Where a function that falls between these limits is 0, by Ridders's method. It takes less
    time than importing SciPy's root finders."""
    at_low, at_high, root = excess(low), excess(high), math.inf
    if at_low <= 0 or at_high >= 0:
        return low if at_low <= 0 else high
    for _ in range(60):  # each round halves the gap at least
        at_middle = excess(middle := (low + high) / 2)
        step = (middle - low) * at_middle / math.sqrt(at_middle**2 - at_low * at_high)
        last, root = root, middle + step
        if abs(root - last) < 1e-13 or not (at_root := excess(root)):
            return root
        for point, value in ((middle, at_middle), (root, at_root)):
            if value > 0 and point > low:
                low, at_low = point, value
            elif value < 0 and point < high:
                high, at_high = point, value
    return root
