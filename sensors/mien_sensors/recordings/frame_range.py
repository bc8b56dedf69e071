"""`SOURCE@A:B`: frames A to B of a recording, counted from 0, without B."""

import re
from dataclasses import dataclass

from mien_sensors.errors import InputError, SourceError


@dataclass(frozen=True, slots=True)
class FrameRange:
    """The frames of a recording to read: from `start` up to, and without, `stop`."""

    start: int = 0
    stop: int | None = None

    def within(self, frame_count: int, recording: object) -> range:
        """Return the chosen positions in a recording of this length. A range may run past the end."""
        if self.start >= frame_count:
            raise SourceError(
                f"{recording} has frames 0 to {frame_count - 1}, so a range can't start at {self.start}"
            )
        return range(frame_count)[self.start : self.stop]

    def ends_before(self, index: int) -> bool:
        return self.stop is not None and index >= self.stop


EVERY_FRAME = FrameRange()


def split_range(text: str) -> tuple[str, FrameRange]:
    """Take a trailing `@A:B` off the text. Either number may be left out."""
    match = re.fullmatch(r"(.+)@(-?[0-9]{0,12})(:?)(-?[0-9]{0,12})", text)
    if not match:
        return text, EVERY_FRAME
    name, start, colon, stop = match.groups()
    if not colon or "-" in start + stop or (stop and int(stop) <= int(start or 0)):
        raise InputError(
            f"@{start}{colon}{stop} is no frame range. Write @A:B for frames A to B, counted from 0 and "
            "without B: @5:6 is frame 5 alone"
        )
    return name, FrameRange(int(start or 0), int(stop) if stop else None)
