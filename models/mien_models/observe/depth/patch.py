"""The part of a depth image round one head, in millimetres and averaged down to a workable resolution."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mien_models.maths.arrays import Float32, Float64
from mien_sensors.frame import DepthImage
from mien_sensors.jit import kernel

_DEPTH_REACH_MM = 150.0


@dataclass(frozen=True, slots=True)
class DepthPatch:
    """The depth round one head, with the intrinsics of its own pixels."""

    depth_mm: Float32  # (rows, columns); 0 for no reading, and for what is far in front or behind
    camera: Float64  # fx, fy, cx, cy of these pixels
    pitch_mm: float  # the size of a pixel at the head


def cut_patch(depth: DepthImage, centre_mm: Float64, reach_mm: float, finest_pitch_mm: float) -> DepthPatch:
    """Cut out the depth within reach of a point, merging pixels up to about `finest_pitch_mm`."""
    lens = depth.intrinsics
    x_mm, y_mm, z_mm = centre_mm.tolist()
    merge = max(1, int(finest_pitch_mm * lens.fx / z_mm))
    # Squares keep their place in the image as the head moves, so that a still face gives still numbers.
    left = min(max(0, int(lens.cx + lens.fx * (x_mm - reach_mm) / z_mm)), lens.width) // merge
    right = min(max(0, int(lens.cx + lens.fx * (x_mm + reach_mm) / z_mm)), lens.width) // merge
    top = min(max(0, int(lens.cy + lens.fy * (y_mm - reach_mm) / z_mm)), lens.height) // merge
    bottom = min(max(0, int(lens.cy + lens.fy * (y_mm + reach_mm) / z_mm)), lens.height) // merge
    depth_mm = np.empty((bottom - top, right - left), np.float32)
    near_mm, far_mm = max(z_mm - _DEPTH_REACH_MM, 1.0), z_mm + _DEPTH_REACH_MM
    _average(depth.pixels, float(depth.unit_mm), top * merge, left * merge, merge, near_mm, far_mm, depth_mm)
    camera = np.array(
        [
            lens.fx / merge,
            lens.fy / merge,
            (lens.cx + 0.5) / merge - 0.5 - left,
            (lens.cy + 0.5) / merge - 0.5 - top,
        ]
    )
    return DepthPatch(depth_mm, camera, z_mm * merge / lens.fx)


@kernel
def _average(
    pixels: NDArray[np.uint16],
    unit_mm: float,
    top: int,
    left: int,
    merge: int,
    near_mm: float,
    far_mm: float,
    out_mm: Float32,
) -> None:
    rows, columns = out_mm.shape
    unit, near, far = np.float32(unit_mm), np.float32(near_mm), np.float32(far_mm)
    sums = np.empty(columns * merge, np.float32)
    counts = np.empty(columns * merge, np.float32)
    for row in range(rows):
        sums[:] = 0
        counts[:] = 0
        for line in range(top + row * merge, top + (row + 1) * merge):
            readings = pixels[line, left:]
            for at in range(columns * merge):
                z_mm = np.float32(readings[at]) * unit
                kept = np.float32((z_mm > near) & (z_mm < far))
                sums[at] += kept * z_mm
                counts[at] += kept
        if merge == 1:
            for column in range(columns):
                out_mm[row, column] = sums[column]
            continue
        for column in range(columns):
            total, count = np.float32(0), np.float32(0)
            for at in range(merge):
                total += sums[column * merge + at]
                count += counts[column * merge + at]
            out_mm[row, column] = total / max(count, np.float32(1))


@kernel
def depth_at(depth_mm: Float32, u: float, v: float) -> float:
    """Read a patch between pixels: bilinear over those that have a reading, and 0 where too few do."""
    if not (0 <= u < depth_mm.shape[1] - 1 and 0 <= v < depth_mm.shape[0] - 1):
        return 0.0
    column, row, one = np.uint64(int(u)), np.uint64(int(v)), np.uint64(1)
    across, down = u - int(u), v - int(v)
    a, b = depth_mm[row, column], depth_mm[row, column + one]
    c, d = depth_mm[row + one, column], depth_mm[row + one, column + one]
    left, up = 1 - across, 1 - down
    total = up * (left * a + across * b) + down * (left * c + across * d)
    weights = up * (left * (a > 0) + across * (b > 0)) + down * (left * (c > 0) + across * (d > 0))
    return float(total / weights) if weights > 0.3 else 0.0
