"""The SDK's streams: their modes, their clocks, and copies of their images."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mien_sensors.frame import ColorImage, DepthImage, Intrinsics
from mien_sensors.media_clock import MediaClock

# Cheapest first.
_TO_BGR = {
    "bgr8": None,
    "rgb8": cv2.COLOR_RGB2BGR,
    "bgra8": cv2.COLOR_BGRA2BGR,
    "rgba8": cv2.COLOR_RGBA2BGR,
    "yuyv": cv2.COLOR_YUV2BGR_YUYV,
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
}
CLOCK_LEAP_S = 1.0


def usable_profiles(sdk: Any, device: Any) -> tuple[list[Any], list[Any]]:
    """List the depth and the colour modes, on whichever sensor: a D405 has no RGB sensor of its own."""
    profiles = [
        profile.as_video_stream_profile()
        for sensor in device.query_sensors()
        for profile in sensor.get_stream_profiles()
        if profile.is_video_stream_profile()
    ]
    depth = [p for p in profiles if p.stream_type() == sdk.stream.depth and p.format().name == "z16"]
    color = [p for p in profiles if p.stream_type() == sdk.stream.color and p.format().name in _TO_BGR]
    return depth, sorted(color, key=lambda profile: list(_TO_BGR).index(profile.format().name))


def request(config: Any, *profiles: Any | None) -> None:
    """Enable exactly these modes in the configuration."""
    for p in filter(None, profiles):
        config.enable_stream(p.stream_type(), p.stream_index(), p.width(), p.height(), p.format(), p.fps())


class StreamClock:
    """Counts and times one stream's images from 0. The count skips the images that were lost."""

    def __init__(self, profile: Any) -> None:
        self.fps = float(profile.fps() or 30)
        self.index = -1
        self._media_clock = MediaClock(self.fps, CLOCK_LEAP_S)
        self._number: int | None = None

    def is_new(self, image: Any) -> bool:
        """Tell a new image from the repeated one with which the SDK pads a frameset when a stream is late."""
        return bool(image) and image.frame_number != self._number

    def time_s(self, image: Any) -> float:
        """Count a new image and return its media time. Call this once for each."""
        passed = 1 if self._number is None else max(image.frame_number - self._number, 1)
        self._number = image.frame_number
        self.index += passed
        return self._media_clock.place(image.timestamp / 1000, passed)


def unix_time_s(image: Any) -> float | None:
    """Return the image's time of exposure, unless it is on the camera's own clock."""
    on_unix_clock = image.frame_timestamp_domain.name in ("global_time", "system_time")
    return image.timestamp / 1000 if on_unix_clock else None


def depth_image(image: Any, time_s: float) -> DepthImage:
    """Copy a depth image out of the SDK."""
    unit_mm = round(image.as_depth_frame().get_units() * 1000, 6)  # the SDK's float32 makes 1 mm 1.00000005
    return DepthImage(np.array(image.get_data(), np.uint16), unit_mm, _intrinsics(image.profile), time_s)


def color_image(image: Any, time_s: float) -> ColorImage:
    """Copy a colour image out of the SDK, as BGR."""
    camera = _intrinsics(image.profile)
    raw = np.ascontiguousarray(image.get_data()).view(np.uint8).reshape(camera.height, camera.width, -1)
    conversion = _TO_BGR[image.profile.format().name]
    pixels = raw.copy() if conversion is None else np.asarray(cv2.cvtColor(raw, conversion), np.uint8)
    return ColorImage(pixels, camera, time_s)


def _intrinsics(profile: Any) -> Intrinsics:
    found = profile.as_video_stream_profile().get_intrinsics()
    return Intrinsics(found.width, found.height, found.fx, found.fy, found.ppx, found.ppy)


def depth_to_color(depth_profile: Any | None, color_profile: Any | None) -> NDArray[np.float64] | None:
    """Return the transform that `Frame.depth_to_color` describes."""
    if depth_profile is None or color_profile is None:
        return None
    extrinsics = depth_profile.get_extrinsics_to(color_profile)
    transform = np.eye(4)
    transform[:3, :3] = np.reshape(extrinsics.rotation, (3, 3), order="F")
    transform[:3, 3] = np.multiply(extrinsics.translation, 1000)
    coincide = np.allclose(transform, np.eye(4)) and _intrinsics(depth_profile) == _intrinsics(color_profile)
    return None if coincide else transform
