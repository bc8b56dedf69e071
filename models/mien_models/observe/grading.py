"""How either input turns what is wrong with a reading into its quality and warnings."""

import math

_WARN_BELOW = 0.6


def ramp(value: float, useless: float, good: float) -> float:
    """Grade a value, from 0 at `useless` to 1 at `good`."""
    return float(min(max((value - useless) / (good - useless), 0.0), 1.0))


def verdict(grades: dict[str, float]) -> tuple[float, tuple[str, ...]]:
    """Multiply the grades into a quality, and name the poor ones as warnings."""
    return math.prod(grades.values()), tuple(name for name, grade in grades.items() if grade < _WARN_BELOW)
