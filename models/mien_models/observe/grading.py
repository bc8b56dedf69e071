"""How either input turns what is wrong with a reading into its quality and warnings."""

import math

_WARN_BELOW = 0.6


def ramp(value: float, useless: float, good: float) -> float:
    """A grade from 0 to 1."""
    return float(min(max((value - useless) / (good - useless), 0.0), 1.0))


def verdict(grades: dict[str, float]) -> tuple[float, tuple[str, ...]]:
    """The product of the grades, and the names of the poor ones."""
    return math.prod(grades.values()), tuple(name for name, grade in grades.items() if grade < _WARN_BELOW)
