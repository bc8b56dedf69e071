"""A RealSense recording, `.bag` or `.db3`, read frame by frame without dropping any."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Self

from mien_sensors.errors import SourceError
from mien_sensors.frame import Frame
from mien_sensors.frame_range import EVERY_FRAME, FrameRange
from mien_sensors.realsense.framesets import FramesetReader, request, usable_profiles
from mien_sensors.realsense.sdk import explained, load_sdk, new_context
from mien_sensors.source import SourceInfo

_PATIENCE_S = 10.0
_REMEDY = "The file is empty, damaged or no RealSense recording. Copy or record it again"


class RealSenseRecording:
    """It never seeks, pauses or repeats: with real time off, these hang or mix frames."""

    info: SourceInfo

    def __init__(self, path: Path, frames: FrameRange = EVERY_FRAME) -> None:
        self._path = path
        self._frames = frames

    def __enter__(self) -> Self:
        sdk = load_sdk()
        if self._path.suffix != ".db3" and self._path.suffix.lower() == ".db3":
            raise SourceError(
                f"{self._path}: the RealSense SDK needs the suffix in lower case. Rename it .db3"
            )
        self._stopped = sdk.playback_status.stopped
        with explained(self._path, _REMEDY):
            self._pipeline = sdk.pipeline(new_context(sdk))
            config = sdk.config()
            config.enable_device_from_file(str(self._path), repeat_playback=False)
            device = config.resolve(self._pipeline).get_device()
            depth, color = (next(iter(modes), None) for modes in usable_profiles(sdk, device))
            if depth is None and color is None:
                raise SourceError(f"{self._path} has no Z16 depth and no colour stream. Record with them on")
            request(config, depth, color)
            self._reader = reader = FramesetReader(depth, color)
            self._playback = config.resolve(self._pipeline).get_device().as_playback()
            self._playback.set_real_time(False)  # only before the start does this keep every frame
            self._pipeline.start(config)
        self.info = SourceInfo(
            str(self._path),
            live=False,
            has_depth=reader.has_depth,
            has_color=reader.has_color,
            fps=reader.fps,
        )
        frames = self._chosen_frames()
        try:
            self._remaining = chain([next(frames)], frames)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        with explained(self._path, _REMEDY):
            self._pipeline.stop()

    def __iter__(self) -> Iterator[Frame]:
        return self._remaining

    def _chosen_frames(self) -> Iterator[Frame]:
        count = 0
        while not self._frames.ends_before(count) and (frame := self._next_frame()):
            if count >= self._frames.start:
                yield replace(frame, index=count)
            count += 1
        if not count:
            raise SourceError(f"{self._path} holds no frames. Record it again")
        self._frames.within(count, self._path)

    def _next_frame(self) -> Frame | None:
        deadline = time.monotonic() + _PATIENCE_S
        with explained(self._path, _REMEDY):
            while time.monotonic() < deadline:
                # Read before waiting, so that a last frame that arrives with the end is not missed.
                ended = self._playback.current_status() == self._stopped
                arrived, frameset = self._pipeline.try_wait_for_frames(50)
                if arrived and (frame := self._reader.read(frameset)):
                    return frame
                if ended and not arrived:
                    return None
        raise SourceError(f"{self._path}: playback is stuck. {_REMEDY}")
