"""A network camera. FFmpeg's errors and log lines quote the URL, so none of them is passed on."""

from collections.abc import Iterator
from typing import Self

import av

from mien_sensors.cameras.drivers import public_address
from mien_sensors.errors import SourceError
from mien_sensors.frame import BadFrame, Frame
from mien_sensors.media_clock import MediaClock
from mien_sensors.source import SourceInfo
from mien_sensors.video_decoder import VideoDecoder, ffmpeg_cause

_OPENING_S = 8.0
_STALL_S = 4.5
_CLOCK_LEAP_S = 5.0
_OPTIONS = {
    "rtsp_transport": "tcp",  # UDP loses packets, and doesn't cross a container's network
    "allowed_media_types": "video",
    "analyzeduration": "500000",  # microseconds: what is read meanwhile arrives late
}
_REMEDIES: dict[type[Exception], str] = {
    av.HTTPUnauthorizedError: "Check the user name and password",
    av.HTTPForbiddenError: "Check the user name and password",
    av.HTTPNotFoundError: "Check the path in the URL against the camera's manual",
}


class RtspCamera:
    """Reads the video at an RTSP URL, timed by the camera's own clock."""

    info: SourceInfo

    def __init__(self, url: str) -> None:
        scheme, _, rest = url.partition("://")
        self._url = f"{scheme.lower()}://{rest}"
        self._address = public_address(url)

    def __enter__(self) -> Self:
        av.logging.set_level(None)
        container = self._connect()
        if isinstance(container, SourceError):
            raise container
        if not container.streams.video:
            container.close()
            raise SourceError(f"{self._address} offers no video. Check the path in the URL")
        self._decoder = VideoDecoder(container)
        self.info = SourceInfo(
            self._address, live=True, has_depth=False, has_color=True, fps=self._decoder.fps
        )
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._decoder.container.close()

    def __iter__(self) -> Iterator[Frame | BadFrame]:
        clock = MediaClock(self.info.fps, _CLOCK_LEAP_S)
        for index, picture in enumerate(self._decoder.pictures()):
            if isinstance(picture, str):
                yield BadFrame(index, clock.fill_in(), f"{self._address}: {picture}")
            else:
                time_s = clock.place(picture.time)
                yield Frame(index, time_s, color=self._decoder.color_image(picture, time_s))
        raise SourceError(f"{self._address} has stopped sending pictures. Check the camera and the network")

    def _connect(self) -> av.container.InputContainer | SourceError:
        """The error is returned, because one that is raised here would carry FFmpeg's as its context."""
        try:
            return av.open(
                self._url, "r", options=_OPTIONS, timeout=(_OPENING_S, _STALL_S), metadata_errors="replace"
            )
        except av.FFmpegError as error:
            remedy = _REMEDIES.get(type(error), "Check the address, and that the camera is on")
            return SourceError(f"{self._address} can't be opened: {ffmpeg_cause(error)}. {remedy}")
