"""Media time from a clock that can't be trusted."""

import math


class MediaClock:
    """Turns a device's timestamps into times that start at 0 and always rise.

    Where the clock stands still, runs back or gains more than `leap_s` at once, the frame rate stands in.
    """

    def __init__(self, fps: float, leap_s: float = math.inf) -> None:
        self._period_s = 1 / fps
        self._leap_s = leap_s
        self._time_s = -self._period_s
        self._origin_s: float | None = None

    def place(self, clock_s: float | None, frames_passed: int = 1) -> float:
        """Return the media time of the next frame, whose timestamp is `clock_s`."""
        nominal_s = self._time_s + frames_passed * self._period_s
        if clock_s is None:
            self._time_s = nominal_s
        elif (
            self._origin_s is not None and self._time_s < clock_s - self._origin_s <= nominal_s + self._leap_s
        ):
            self._time_s = clock_s - self._origin_s
        else:
            self._time_s, self._origin_s = nominal_s, clock_s - nominal_s
        return self._time_s

    def fill_in(self) -> float:
        """Return a time for a frame that was lost with its timestamp. It shifts none of those that follow."""
        self._time_s = 0.0 if self._time_s < 0 else self._time_s + self._period_s / 100
        return self._time_s
