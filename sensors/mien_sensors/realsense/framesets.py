"""From the SDK's framesets to frames that own their pixels."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mien_sensors.frame import ColorImage, DepthImage, Frame, Intrinsics
from mien_sensors.timeline import Timeline

# Cheapest first.
TO_BGR = {
    "bgr8": None,
    "rgb8": cv2.COLOR_RGB2BGR,
    "bgra8": cv2.COLOR_BGRA2BGR,
    "rgba8": cv2.COLOR_RGBA2BGR,
    "yuyv": cv2.COLOR_YUV2BGR_YUYV,
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
}
_CLOCK_LEAP_S = 1.0


def usable_profiles(sdk: Any, device: Any) -> tuple[list[Any], list[Any]]:
    """The depth and the colour modes, on whichever sensor: a D405 has no RGB sensor of its own."""
    profiles = [
        profile.as_video_stream_profile()
        for sensor in device.query_sensors()
        for profile in sensor.get_stream_profiles()
        if profile.is_video_stream_profile()
    ]
    depth = [p for p in profiles if p.stream_type() == sdk.stream.depth and p.format().name == "z16"]
    color = [p for p in profiles if p.stream_type() == sdk.stream.color and p.format().name in TO_BGR]
    return depth, sorted(color, key=lambda profile: list(TO_BGR).index(profile.format().name))


def request(config: Any, *profiles: Any | None) -> None:
    for p in filter(None, profiles):
        config.enable_stream(p.stream_type(), p.stream_index(), p.width(), p.height(), p.format(), p.fps())


class FramesetReader:
    """One frame for each new depth image, or for each colour image where there is no depth.

    `Frame.index` follows the camera's counter, so that it skips where frames were lost.
    """

    def __init__(self, depth_profile: Any | None, color_profile: Any | None) -> None:
        leading = depth_profile or color_profile
        assert leading is not None
        self.fps = float(leading.fps() or 30)
        self.has_depth, self.has_color = depth_profile is not None, color_profile is not None
        self._timeline = Timeline(self.fps, _CLOCK_LEAP_S)
        self._depth_to_color = _depth_to_color(depth_profile, color_profile)
        self._index = -1
        self._number: int | None = None
        self._color_number: int | None = None

    def read(self, frameset: Any) -> Frame | None:
        """None for a repeat: the SDK pads each frameset with the last image of a stream that has no new one."""
        depth, color = frameset.get_depth_frame(), frameset.get_color_frame()
        leading = depth if self.has_depth else color
        if not leading or leading.frame_number == self._number:
            return None
        passed = 1 if self._number is None else max(leading.frame_number - self._number, 1)
        self._number = leading.frame_number
        self._index += passed
        time_s = self._timeline.place(leading.timestamp / 1000, passed)

        color_image = None
        if color and color.frame_number != self._color_number:
            self._color_number = color.frame_number
            lead_s = (color.timestamp - leading.timestamp) / 1000
            color_image = _color_image(color, time_s + lead_s if abs(lead_s) < _CLOCK_LEAP_S else time_s)
        on_unix_clock = leading.frame_timestamp_domain.name in ("global_time", "system_time")
        return Frame(
            self._index,
            time_s,
            _depth_image(depth, time_s) if self.has_depth else None,
            color_image,
            self._depth_to_color,
            captured_at=leading.timestamp / 1000 if on_unix_clock else None,
        )


def _depth_image(image: Any, time_s: float) -> DepthImage:
    unit_mm = round(image.get_units() * 1000, 6)  # the SDK's float32 makes 1 mm 1.00000005
    return DepthImage(np.array(image.get_data(), np.uint16), unit_mm, _intrinsics(image.profile), time_s)


def _color_image(image: Any, time_s: float) -> ColorImage:
    camera = _intrinsics(image.profile)
    raw = np.ascontiguousarray(image.get_data()).view(np.uint8).reshape(camera.height, camera.width, -1)
    conversion = TO_BGR[image.profile.format().name]
    pixels = raw.copy() if conversion is None else np.asarray(cv2.cvtColor(raw, conversion), np.uint8)
    return ColorImage(pixels, camera, time_s)


def _intrinsics(profile: Any) -> Intrinsics:
    found = profile.as_video_stream_profile().get_intrinsics()
    return Intrinsics(found.width, found.height, found.fx, found.fy, found.ppx, found.ppy)


def _depth_to_color(depth_profile: Any | None, color_profile: Any | None) -> NDArray[np.float64] | None:
    if depth_profile is None or color_profile is None:
        return None
    extrinsics = depth_profile.get_extrinsics_to(color_profile)
    transform = np.eye(4)
    transform[:3, :3] = np.reshape(extrinsics.rotation, (3, 3), order="F")
    transform[:3, 3] = np.multiply(extrinsics.translation, 1000)
    coincide = np.allclose(transform, np.eye(4)) and _intrinsics(depth_profile) == _intrinsics(color_profile)
    return None if coincide else transform
