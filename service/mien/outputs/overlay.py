"""`--overlay`: the source as an H.264 video, with what was measured drawn on it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer

from mien.outputs.annotation import Annotator
from mien.outputs.staging import staged
from mien.session import Analysed
from mien_sensors.errors import InputError

FORMATS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_TICK_S = Fraction(1, 90_000)
_CUT_S = 1 / 30  # between the last frame of one source and the first of the next


class Overlay:
    """Encodes annotated frames. They keep their media times, and several sources follow one another."""

    def __init__(self, container: OutputContainer, classes: Sequence[str], aus: Sequence[str]) -> None:
        self._container = container
        self._annotator = Annotator(classes, aus)
        options = {"preset": "veryfast", "crf": "21", "bf": "0"}
        self._video = container.add_stream("libx264", rate=30, options=options, time_base=_TICK_S)
        self._stream: str | None = None
        self._offset_s = 0.0
        self._last_tick = -1

    def write(self, analysed: Analysed) -> None:
        message = analysed.message
        picture = self._annotator.draw(analysed)
        if self._stream is None:
            self._video.height, self._video.width = picture.shape[:2]
        if message["stream"] != self._stream:
            start_s = 0.0 if self._stream is None else self._last_tick * _TICK_S + _CUT_S
            self._stream, self._offset_s = message["stream"], start_s - message["time"]
        frame = av.VideoFrame.from_ndarray(picture, format="bgr24")
        self._last_tick = max(self._last_tick + 1, round((message["time"] + self._offset_s) / _TICK_S))
        frame.pts, frame.time_base = self._last_tick, _TICK_S
        self._container.mux(self._video.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._video.encode(None))


@contextmanager
def overlay_file(path: Path, classes: Sequence[str], aus: Sequence[str], force: bool) -> Iterator[Overlay]:
    """Yield an overlay that writes to `path`, which appears only once the block has ended."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"--overlay {path}: the suffix chooses the format. Use {', '.join(FORMATS)}.")
    with (
        staged(path, force) as partial,
        av.open(partial, "w", format=FORMATS[path.suffix.lower()]) as container,
    ):
        overlay = Overlay(container, classes, aus)
        yield overlay
        overlay.finish()
