"""Media time from a clock that can't be trusted."""

import math


class Timeline:
    """Turns a device's timestamps into times that start at 0 and always rise.

    Where the clock stands still, runs back or leaps further than `longest_step_s`, one frame period passes.
    """

    def __init__(self, fps: float, longest_step_s: float = math.inf) -> None:
        self._period_s = 1 / fps
        self._longest_step_s = longest_step_s
        self._time_s = -self._period_s
        self._origin_s: float | None = None

    def place(self, clock_s: float | None) -> float:
        if clock_s is None:
            self._time_s += self._period_s
            return self._time_s
        if self._origin_s is not None and 0 < clock_s - self._origin_s - self._time_s <= self._longest_step_s:
            self._time_s = clock_s - self._origin_s
        else:
            self._time_s += self._period_s
            self._origin_s = clock_s - self._time_s
        return self._time_s

    def fill_in(self) -> float:
        """A time for a frame that was lost with its timestamp. It shifts none of the frames that follow."""
        self._time_s = 0.0 if self._time_s < 0 else self._time_s + self._period_s / 100
        return self._time_s
