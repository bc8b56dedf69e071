"""Video files, timed by their presentation times and turned upright."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mien_sensors.errors import SourceError
from mien_sensors.frame import BadFrame, ColorImage, Frame, Intrinsics
from mien_sensors.media_clock import Timeline
from mien_sensors.recordings.frame_range import EVERY_FRAME, FrameRange
from mien_sensors.source import SourceInfo

# FFmpeg would draw a text file as a terminal's screen.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}
_STATE_THEIR_LENGTH = ("mov", "matroska", "flv")
_REMEDY = "Copy it again, or convert it to MP4"


def describe(error: av.FFmpegError) -> str:
    """The cause alone: the whole message quotes the URL."""
    return "no answer in time" if isinstance(error, av.ExitError) else str(error.strerror)


class VideoDecoder:
    """The pictures of one video stream, from a file or a network."""

    def __init__(self, container: InputContainer) -> None:
        self.container = container
        self.stream = container.streams.video[0]
        rate = self.stream.average_rate or self.stream.guessed_rate
        self.fps = float(rate) if rate and rate <= 1000 else 30.0
        self._reformatter = VideoReformatter()

    def pictures(self) -> Iterator[av.VideoFrame | str]:
        """Each picture in turn, or why it is missing."""
        timed = [stream for stream in self.container.streams if stream.type in ("video", "audio", "subtitle")]
        reached_s = 0.0
        try:
            for packet in self.container.demux(timed):
                if packet.pts is not None and packet.time_base:
                    reached_s = max(
                        reached_s, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    )
                if packet.stream is self.stream:
                    yield from self._decode(packet)
        except av.FFmpegError as error:
            yield f"the rest can't be read ({describe(error)})"
            return
        # To FFmpeg, a file that is cut short simply ends.
        stated_s = (self.container.duration or 0) / av.time_base
        if self.container.format.name.startswith(_STATE_THEIR_LENGTH) and reached_s < stated_s - 0.5:
            yield f"it is cut short, at {reached_s:.1f} of {stated_s:.1f} s"

    def _decode(self, packet: "av.Packet[Any]") -> Sequence[av.VideoFrame | str]:
        try:
            return self.stream.decode(packet)
        except av.FFmpegError as error:
            return [f"a frame can't be decoded ({describe(error)})"]

    def color_image(self, picture: av.VideoFrame, time_s: float) -> ColorImage:
        width = round(picture.width * (self.stream.sample_aspect_ratio or Fraction(1)))
        pixels = self._reformatter.reformat(picture, width=width, format="bgr24").to_ndarray()
        upright = np.array(np.rot90(pixels, round(picture.rotation / 90)), np.uint8, order="C")
        return ColorImage(upright, Intrinsics.assumed(upright.shape[1], upright.shape[0]), time_s)


class VideoFile:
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
        timeline = Timeline(self._decoder.fps)
        index, decoded_any = -1, False
        for index, picture in enumerate(self._decoder.pictures()):
            if self._frames.ends_before(index):
                return
            time_s = timeline.fill_in() if isinstance(picture, str) else timeline.place(picture.time)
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
