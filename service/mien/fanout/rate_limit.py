"""Thinning frames to a given rate."""

import math


class RateLimit:
    """Admits `per_second` on average. One may come half a period early, so that jitter costs no frames."""

    def __init__(self, per_second: float) -> None:
        self._period_s = 1 / per_second
        self._due_s = -math.inf

    def admits(self, now_s: float) -> bool:
        if now_s + self._period_s / 2 < self._due_s:
            return False
        self._due_s = max(self._due_s, now_s) + self._period_s
        return True
