"""Video files, timed by their presentation times and turned upright."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Self

import av
from av.container import InputContainer

from mien_sensors.errors import SourceError
from mien_sensors.frame import BadFrame, Frame
from mien_sensors.media_clock import MediaClock
from mien_sensors.recordings.frame_range import EVERY_FRAME, FrameRange
from mien_sensors.source import SourceInfo
from mien_sensors.video_decoder import VideoDecoder

# FFmpeg would draw a text file as a terminal's screen.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}
_REMEDY = "Copy it again, or convert it to MP4"


class VideoFile:
    """Reads the first video stream of a file as colour frames."""

    info: SourceInfo

    def __init__(self, path: Path, frames: FrameRange = EVERY_FRAME) -> None:
        self._path = path
        self._frames = frames

    def __enter__(self) -> Self:
        try:
            # A playlist in disguise may not reach out to a network.
            container = av.open(
                str(self._path.absolute()), options={"protocol_whitelist": "file"}, metadata_errors="replace"
            )
        except av.FFmpegError as error:
            raise SourceError(
                f"{self._path} can't be opened as a video ({error.strerror}): it may be empty, cut short "
                f"or of another kind. {_REMEDY}"
            ) from error
        try:
            self._start(container)
        except BaseException:
            container.close()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._decoder.container.close()

    def __iter__(self) -> Iterator[Frame | BadFrame]:
        return self._remaining

    def _start(self, container: InputContainer) -> None:
        if not container.streams.video or container.format.name in _TEXT_FORMATS:
            raise SourceError(f"{self._path} holds no video. Name a video, an image or a recording")
        self._decoder = VideoDecoder(container)
        frames = self._read()
        self._remaining = chain([next(frames)], frames)
        listed = range(self._decoder.stream.frames)[self._frames.start : self._frames.stop]
        self.info = SourceInfo(
            str(self._path),
            live=False,
            has_depth=False,
            has_color=True,
            fps=self._decoder.fps,
            frame_count=len(listed) or None,
        )

    def _read(self) -> Iterator[Frame | BadFrame]:
        clock = MediaClock(self._decoder.fps)
        index, decoded_any = -1, False
        for index, picture in enumerate(self._decoder.pictures()):
            if self._frames.ends_before(index):
                return
            time_s = clock.fill_in() if isinstance(picture, str) else clock.place(picture.time)
            decoded_any |= not isinstance(picture, str)
            if index < self._frames.start:
                continue
            if isinstance(picture, str):
                yield BadFrame(index, time_s, f"{self._path}: {picture}")
            else:
                yield Frame(index, time_s, color=self._decoder.color_image(picture, time_s))
        if not decoded_any:
            raise SourceError(f"{self._path} holds no frame that can be decoded. {_REMEDY}")
        self._frames.within(index + 1, self._path)
