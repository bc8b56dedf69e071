"""Saving a source while it runs, and counting what is lost."""

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Self

from mien_sensors.frame import BadFrame, Frame
from mien_sensors.recordings.rgbd.writer import RgbdWriter
from mien_sensors.source import SourceInfo

_QUEUE_FRAMES = 60
_LAST_WRITES_S = 1.0
_FIRST_COLOR_S = 1.0


class Recorder:
    """Saves frames as an RGB-D folder, from a thread.

    A camera never waits for the disk. A recording does, and loses nothing.
    """

    def __init__(self, folder: Path, source: SourceInfo) -> None:
        self.unreadable = 0
        self._source = source
        # A camera leaves no time for lossless colour.
        self._writer = RgbdWriter(folder, fps=source.fps, color_format="jpg" if source.live else "png")
        self._pending: deque[Future[None]] = deque()
        self._first: Frame | None = None
        self._frames_passed = 0
        self._frames_without_color = 0
        self.duration_s = 0.0

    @property
    def saved(self) -> int:
        return self._writer.frame_count

    @property
    def dropped(self) -> int:
        """Count the frames lost by the camera, on the way here or to a slow disk. Final once closed."""
        return self._frames_passed - self.saved - self.unreadable

    def __enter__(self) -> Self:
        self._writer.__enter__()
        self._thread = ThreadPoolExecutor(1)
        return self

    def __exit__(self, *exc_info: object) -> None:
        wait(self._pending, _LAST_WRITES_S if self._source.live else None)
        self._thread.shutdown(cancel_futures=True)
        for write in self._pending:
            if not write.cancelled():
                write.result()

    def add(self, frame: Frame | BadFrame) -> None:
        """Queue a frame for writing, or count one that is unreadable."""
        if isinstance(frame, BadFrame):
            self.unreadable += 1
            self._frames_passed += 1
            return
        if self._first is None:
            if self._awaits_color(frame):
                return
            self._first, self._passed_before_first = frame, self._frames_passed
        self._frames_passed = self._passed_before_first + frame.index - self._first.index + 1
        self.duration_s = frame.time_s - self._first.time_s + 1 / self._source.fps
        if self._source.live and frame.captured_at is None:
            frame = replace(frame, captured_at=time.time())
        while self._pending and (self._pending[0].done() or not self._source.live):
            self._pending.popleft().result()
        if len(self._pending) < _QUEUE_FRAMES:
            self._pending.append(self._thread.submit(self._writer.write, frame))

    def _awaits_color(self, frame: Frame) -> bool:
        """The first frame sets the folder's one viewpoint, which has to be the colour camera's."""
        if frame.color or frame.depth_to_color is None:
            return False
        self._frames_without_color += 1
        return self._frames_without_color < _FIRST_COLOR_S * self._source.fps
