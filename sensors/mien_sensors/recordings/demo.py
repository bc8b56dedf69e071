"""The `demo` source: a simulated RGB-D recording, coded as video so that it fits in the package.

Beside `intrinsic.json`, its folder holds `color.mp4`, `depth.mp4` (12-bit, lossy, with its holes filled)
and `holes.xz` (a bit for each pixel of each frame), which puts the holes back exactly.
"""

import lzma
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from mien_sensors.files import INTRINSICS_NAME
from mien_sensors.frame import ColorImage, DepthImage, Frame
from mien_sensors.recordings.frame_range import EVERY_FRAME, FrameRange
from mien_sensors.recordings.rgbd.calibration import RgbdCalibration, read_calibration, write_calibration
from mien_sensors.source import SourceInfo
from mien_sensors.video_decoder import VideoDecoder

DEMO_FOLDER = Path(__file__).parent / "demo_files"
_FARTHEST_STEP = 4095


class DemoRecording:
    """Reads a folder that `write_demo` wrote, by default the one in the package."""

    info: SourceInfo

    def __init__(self, folder: Path = DEMO_FOLDER, frames: FrameRange = EVERY_FRAME) -> None:
        self._folder = folder
        self._frames = frames

    def __enter__(self) -> Self:
        self._calibration = read_calibration(self._folder / INTRINSICS_NAME)
        with ExitStack() as stack:
            self._depth = stack.enter_context(av.open(str(self._folder / "depth.mp4"), "r"))
            self._color = VideoDecoder(stack.enter_context(av.open(str(self._folder / "color.mp4"), "r")))
            self._holes = stack.enter_context(lzma.open(self._folder / "holes.xz"))
            self._positions = self._frames.within(self._color.stream.frames, "demo")
            self._open_files = stack.pop_all()
        self.info = SourceInfo(
            "demo",
            live=False,
            has_depth=True,
            has_color=True,
            fps=self._calibration.fps,
            frame_count=len(self._positions),
        )
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._open_files.close()

    def __iter__(self) -> Iterator[Frame]:
        camera, start = self._calibration.intrinsics, self._positions.start
        mask_bytes = camera.height * -(-camera.width // 8)
        self._holes.seek(start * mask_bytes)
        pairs = zip(self._depth.decode(video=0), self._color.container.decode(video=0), strict=True)
        for index, (depth, color) in enumerate(islice(pairs, start, self._positions.stop), start):
            time_s = index / self._calibration.fps
            packed = np.frombuffer(self._holes.read(mask_bytes), np.uint8).reshape(camera.height, -1)
            steps = np.asarray(depth.to_ndarray(), np.uint16)
            readings = steps * np.unpackbits(packed, axis=1, count=camera.width)
            yield Frame(
                index,
                time_s,
                DepthImage(readings, self._calibration.unit_mm, camera, time_s),
                ColorImage(self._color.color_image(color, time_s).pixels, camera, time_s),
                simulated=self._calibration.simulated,
            )


def write_demo(
    frames: Iterable[Frame], folder: Path, fps: int = 30, unit_mm: float = 0.5, color_crf: int = 25
) -> None:
    """Code registered RGB-D frames. Lower `unit_mm` and `color_crf` are truer and larger.

    The error in depth is about two units, and depth beyond 4095 units becomes a hole.
    """
    remaining = iter(frames)
    first = next(remaining)
    assert first.depth
    camera = first.depth.intrinsics
    folder.mkdir(parents=True, exist_ok=True)
    write_calibration(folder / INTRINSICS_NAME, RgbdCalibration(camera, unit_mm, fps, first.simulated))
    with (
        av.open(str(folder / "depth.mp4"), "w") as depth_file,
        av.open(str(folder / "color.mp4"), "w") as color_file,
        lzma.open(folder / "holes.xz", "w") as holes,
    ):
        x265 = {"x265-params": "qp=0:log-level=error"}
        depth = depth_file.add_stream("hevc", Fraction(fps), x265)
        color = color_file.add_stream("h264", Fraction(fps), {"crf": str(color_crf)})
        for stream, pixel_format in ((depth, "gray12le"), (color, "yuv420p")):
            stream.width, stream.height, stream.pix_fmt = camera.width, camera.height, pixel_format
        for frame in chain([first], remaining):
            assert frame.depth and frame.color
            steps = np.rint(frame.depth.pixels * (frame.depth.unit_mm / unit_mm))
            seen = (steps > 0) & (steps <= _FARTHEST_STEP)
            holes.write(np.packbits(seen, axis=1).tobytes())
            filled = _fill_holes(steps, seen)
            depth_file.mux(depth.encode(av.VideoFrame.from_ndarray(filled, "gray12le")))
            color_file.mux(color.encode(av.VideoFrame.from_ndarray(frame.color.pixels, "bgr24")))
        depth_file.mux(depth.encode())
        color_file.mux(color.encode())


def _fill_holes(steps: NDArray[Any], seen: NDArray[np.bool_]) -> NDArray[np.uint16]:
    """Give each hole its nearest reading: a drop to zero would cost bits, and ring into its neighbours."""
    _, nearest = cv2.distanceTransformWithLabels(
        (~seen).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.append(0, steps[seen]).astype(np.uint16)[np.asarray(nearest, np.int32)]
