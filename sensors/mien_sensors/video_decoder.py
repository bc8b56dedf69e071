"""Decoding video with FFmpeg, for files and network cameras alike."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mien_sensors.frame import ColorImage, Intrinsics

_STATE_THEIR_LENGTH = ("mov", "matroska", "flv")


def ffmpeg_cause(error: av.FFmpegError) -> str:
    """Return the cause of an error alone: its whole message quotes the URL."""
    return "no answer in time" if isinstance(error, av.ExitError) else str(error.strerror)


class VideoDecoder:
    """Decodes the pictures of one video stream, from a file or a network."""

    def __init__(self, container: InputContainer) -> None:
        self.container = container
        self.stream = container.streams.video[0]
        rate = self.stream.average_rate or self.stream.guessed_rate
        self.fps = float(rate) if rate and rate <= 1000 else 30.0
        self._reformatter = VideoReformatter()

    def pictures(self) -> Iterator[av.VideoFrame | str]:
        """Yield each picture in turn, or why it is missing."""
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
            yield f"the rest can't be read ({ffmpeg_cause(error)})"
            return
        # To FFmpeg, a file that is cut short simply ends.
        stated_s = (self.container.duration or 0) / av.time_base
        if self.container.format.name.startswith(_STATE_THEIR_LENGTH) and reached_s < stated_s - 0.5:
            yield f"it is cut short, at {reached_s:.1f} of {stated_s:.1f} s"

    def _decode(self, packet: "av.Packet[Any]") -> Sequence[av.VideoFrame | str]:
        try:
            return self.stream.decode(packet)
        except av.FFmpegError as error:
            return [f"a frame can't be decoded ({ffmpeg_cause(error)})"]

    def color_image(self, picture: av.VideoFrame, time_s: float) -> ColorImage:
        """Convert a picture to upright BGR with square pixels."""
        width = round(picture.width * (self.stream.sample_aspect_ratio or Fraction(1)))
        pixels = self._reformatter.reformat(picture, width=width, format="bgr24").to_ndarray()
        upright = np.array(np.rot90(pixels, round(picture.rotation / 90)), np.uint8, order="C")
        return ColorImage(upright, Intrinsics.assumed(upright.shape[1], upright.shape[0]), time_s)
