"""Depth as another camera would see it."""

import numpy as np
from numpy.typing import NDArray

from mien_sensors.frame import DepthImage, Intrinsics
from mien_sensors.jit import kernel

# Neighbouring readings that differ by more than this share of their distance lie on different surfaces.
_EDGE = 0.03
# Splats overlap by this much, so that a slanted surface opens no cracks.
_OVERLAP_PX = 0.25


def depth_seen_from(depth: DepthImage, view: Intrinsics, to_view: NDArray[np.float64] | None) -> DepthImage:
    """Move a depth image to another camera. `to_view` is (4, 4), in millimetres.

    Nearer surfaces hide farther ones, and edges are not blended.
    """
    transform = np.eye(4) if to_view is None else np.array(to_view, np.float64)
    transform[:3, 3] /= depth.unit_mm
    pixels = np.zeros((view.height, view.width), np.uint16)
    source, target = _pinhole(depth.intrinsics), _pinhole(view)
    readings = np.require(depth.pixels, requirements=["C", "W"])
    _splat(readings, _between(source, transform, target), view.fx / depth.intrinsics.fx, pixels)
    _smooth_steps(readings, _between(target, np.linalg.inv(transform), source), pixels)
    return DepthImage(pixels, depth.unit_mm, view, depth.time_s)


def warm_up() -> None:
    """Compile now, so that a camera's first frames don't wait for it."""
    camera = Intrinsics.assumed(2, 2)
    depth_seen_from(DepthImage(np.ones((2, 2), np.uint16), 1.0, camera, 0.0), camera, None)


def _pinhole(camera: Intrinsics) -> NDArray[np.float64]:
    return np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def _between(
    source: NDArray[np.float64], transform: NDArray[np.floating], target: NDArray[np.float64]
) -> NDArray[np.float64]:
    """From (u·z, v·z, z, 1) in one camera to the same in another."""
    return np.ascontiguousarray(target @ transform @ np.linalg.inv(source))


@kernel
def _splat(depth: NDArray[np.uint16], m: NDArray[np.float64], zoom: float, out: NDArray[np.uint16]) -> None:
    height, width = out.shape
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            z = float(depth[v, u])
            seen_z = (m[2, 0] * u + m[2, 1] * v + m[2, 2]) * z + m[2, 3]
            if z == 0 or not 1 <= seen_z < 65535:
                continue
            x = ((m[0, 0] * u + m[0, 1] * v + m[0, 2]) * z + m[0, 3]) / seen_z
            y = ((m[1, 0] * u + m[1, 1] * v + m[1, 2]) * z + m[1, 3]) / seen_z
            half = 0.5 * zoom * z / seen_z + _OVERLAP_PX
            reading = np.uint16(seen_z + 0.5)
            for row in range(max(int(np.ceil(y - half)), 0), min(int(np.floor(y + half)) + 1, height)):
                for column in range(max(int(np.ceil(x - half)), 0), min(int(np.floor(x + half)) + 1, width)):
                    known = out[np.uint32(row), np.uint32(column)]
                    if known == 0 or reading < known:
                        out[np.uint32(row), np.uint32(column)] = reading


@kernel
def _smooth_steps(depth: NDArray[np.uint16], m: NDArray[np.float64], out: NDArray[np.uint16]) -> None:
    """Splats leave a staircase. Look each pixel up in the original, and interpolate there."""
    for v in range(out.shape[0]):
        for u in range(out.shape[1]):
            z = float(out[v, u])
            if z == 0:
                continue
            back_z = (m[2, 0] * u + m[2, 1] * v + m[2, 2]) * z + m[2, 3]
            x = ((m[0, 0] * u + m[0, 1] * v + m[0, 2]) * z + m[0, 3]) / back_z
            y = ((m[1, 0] * u + m[1, 1] * v + m[1, 2]) * z + m[1, 3]) / back_z
            if not (0 <= x < depth.shape[1] - 1 and 0 <= y < depth.shape[0] - 1):
                continue
            left, top = np.uint32(x), np.uint32(y)
            a, b = float(depth[top, left]), float(depth[top, left + 1])
            c, d = float(depth[top + 1, left]), float(depth[top + 1, left + 1])
            if min(a, b, c, d) > back_z * (1 - _EDGE) and max(a, b, c, d) < back_z * (1 + _EDGE):
                upper, lower = a + (x - left) * (b - a), c + (x - left) * (d - c)
                out[v, u] = np.uint16(min(z + upper + (y - top) * (lower - upper) - back_z + 0.5, 65535))
