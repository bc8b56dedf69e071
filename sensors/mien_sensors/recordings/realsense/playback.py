"""A RealSense recording, `.bag` or `.db3`.

Depth and colour are played apart and paired here by time. Played together, the first runs on while the SDK
starts the second, and on a busy machine dozens of frames are lost that way.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Self

from mien_sensors.cameras.realsense import streams
from mien_sensors.cameras.realsense.sdk import explained, load_sdk
from mien_sensors.errors import SourceError
from mien_sensors.frame import BadFrame, Frame
from mien_sensors.recordings.frame_range import EVERY_FRAME, FrameRange
from mien_sensors.recordings.realsense.recorded_stream import RecordedStream, TimedImage, open_recording
from mien_sensors.source import SourceInfo

# Streams that begin further apart than this are taken to be on different clocks.
_START_APART_S = 10.0
# In colour periods: enough for any phase between the sensors, too little to stand in for a lost image.
_PAIR_APART = 0.75


class RealSenseRecording:
    """Reads a frame for each depth image, with the colour image that is nearest in time."""

    info: SourceInfo

    def __init__(self, path: Path, frames: FrameRange = EVERY_FRAME) -> None:
        self._path = path
        self._frames = frames

    def __enter__(self) -> Self:
        sdk, path = load_sdk(), self._path
        if path.suffix != ".db3" and path.suffix.lower() == ".db3":
            raise SourceError(f"{path}: the RealSense SDK needs the suffix in lower case. Rename it .db3")
        with explained(path), ExitStack() as stack:
            pipeline, config = open_recording(sdk, path)
            device = config.resolve(pipeline).get_device()
            profiles = [next(iter(modes), None) for modes in streams.usable_profiles(sdk, device)]
            recorded = [
                profile and stack.enter_context(RecordedStream(sdk, path, profile)) for profile in profiles
            ]
            self._depth, self._color = (stream if stream and stream.current else None for stream in recorded)
            leading = self._depth or self._color
            if leading is None:
                raise SourceError(
                    f"{path} holds no Z16 depth or colour images. Record it again with these on"
                )
            self._depth_to_color = streams.depth_to_color(*profiles)
            self._color_start_s = self._color_start_after_depth_s()
            frames = self._read(leading)
            self._remaining = chain([next(frames)], frames)
            self._open_streams = stack.pop_all()
        self.info = SourceInfo(
            str(path), live=False, has_depth=bool(self._depth), has_color=bool(self._color), fps=leading.fps
        )
        return self

    def __exit__(self, *exc_info: object) -> None:
        with explained(self._path):
            self._open_streams.close()

    def __iter__(self) -> Iterator[Frame | BadFrame]:
        return self._remaining

    def _color_start_after_depth_s(self) -> float:
        if not (self._depth and self._depth.current and self._color and self._color.current):
            return 0.0
        apart_s: float = (self._color.current.image.timestamp - self._depth.current.image.timestamp) / 1000
        return apart_s if abs(apart_s) < _START_APART_S else 0.0

    def _read(self, leading: RecordedStream) -> Iterator[Frame | BadFrame]:
        index, time_s, had_color = 0, 0.0, False
        with explained(self._path):
            while timed := leading.current:
                if self._frames.ends_before(index):
                    return
                time_s, color = timed.time_s, self._color_at(timed.time_s) if self._depth else timed
                if had_color and not color and not leading.following:
                    break  # the recorder stopped between the two images of this frame
                if index >= self._frames.start:
                    yield self._frame(index, timed, color)
                index, had_color = index + 1, bool(color)
                leading.advance()
            self._frames.within(index, self._path)
            early_ends = (stream.early_end() for stream in (self._depth, self._color) if stream)
            if (error := next(filter(None, early_ends), None)) and not self._frames.ends_before(index):
                yield BadFrame(index, time_s + 1 / leading.fps, error)

    def _color_at(self, depth_time_s: float) -> TimedImage | None:
        stream, time_s = self._color, depth_time_s - self._color_start_s
        if stream is None:
            return None
        while (
            stream.current
            and stream.following
            and stream.current.time_s + stream.following.time_s < 2 * time_s
        ):
            stream.advance()
        nearest = stream.current
        return nearest if nearest and abs(nearest.time_s - time_s) * stream.fps <= _PAIR_APART else None

    def _frame(self, index: int, leading: TimedImage, color: TimedImage | None) -> Frame:
        return Frame(
            index,
            leading.time_s,
            streams.depth_image(leading.image, leading.time_s) if self._depth else None,
            streams.color_image(color.image, color.time_s + self._color_start_s) if color else None,
            self._depth_to_color,
            streams.unix_time_s(leading.image),
        )
