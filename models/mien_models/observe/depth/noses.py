"""Places in a depth image that stand out as a nose does, for ICP to try."""

import numpy as np
from numpy.typing import NDArray

from mien_models.maths.arrays import Float64
from mien_sensors.frame import DepthImage
from mien_sensors.jit import kernel

NEAREST_MM = 150.0
FARTHEST_MM = 1700.0
# Nearer than this, a head may leave no room round it in the picture.
FILLS_THE_VIEW_MM = 500.0
_SCAN_PITCH_MM = 6.0
_RING_MM = 24.0
_APART_MM = 18.0
_KNOWN_HEAD_MM = 130  # no nose is looked for this near that of a known head
_EDGE_MM = 40  # neighbouring readings further apart than this lie on two surfaces
_MAX_PEAKS = 4096


def find_noses(depth: DepthImage, taken_mm: Float64, count: int) -> Float64:
    """Find up to `count` likely noses, best first, as rows of x, y, z and the slopes dz/dx and dz/dy.

    `taken_mm` is (n, 3): heads already known, whose surroundings are passed over.
    """
    lens = depth.intrinsics
    camera = np.array([lens.fx, lens.fy, lens.cx, lens.cy], np.float64)
    peaks = np.empty((_MAX_PEAKS, 6))
    peaks = peaks[: _scan(depth.pixels, float(depth.unit_mm), camera, taken_mm, peaks)]
    best_first = np.ascontiguousarray(peaks[np.argsort(-peaks[:, 5], kind="stable"), :5])
    return best_first[: _keep_apart(best_first, count)]


@kernel
def _mean_mm(pixels: NDArray[np.uint16], unit_mm: float, u: float, v: float, apart: int) -> float:
    """The mean of four readings round a point; 0 off the image, in a hole or across an edge."""
    column, row = int(u + 0.5), int(v + 0.5)
    if not (apart <= column < pixels.shape[1] - apart and apart <= row < pixels.shape[0] - apart):
        return 0.0
    a, b = float(pixels[row - apart, column]), float(pixels[row + apart, column])
    c, d = float(pixels[row, column - apart]), float(pixels[row, column + apart])
    nearest, farthest = min(a, b, c, d), max(a, b, c, d)
    if nearest == 0 or (farthest - nearest) * unit_mm > _EDGE_MM:
        return 0.0
    return (a + b + c + d) * unit_mm / 4


@kernel
def _scan(
    pixels: NDArray[np.uint16], unit_mm: float, camera: Float64, taken_mm: Float64, peaks: Float64
) -> int:
    fx, fy, cx, cy = camera[0], camera[1], camera[2], camera[3]
    stride = max(1, int(_SCAN_PITCH_MM * fx / FARTHEST_MM + 0.5))
    count = 0
    for row in range(0, pixels.shape[0], stride):
        column = 0
        while column < pixels.shape[1]:
            u, z_mm = float(column), pixels[row, column] * unit_mm
            if not NEAREST_MM < z_mm < FARTHEST_MM:
                column += stride
                continue
            # Near things are large, and need fewer looks.
            skip = max(1, int(_SCAN_PITCH_MM * fx / z_mm / stride))
            column += skip * stride
            if (row // stride) % skip:
                continue
            apart = max(1, int(3 * fx / z_mm))
            z_mm = _mean_mm(pixels, unit_mm, u, float(row), apart)
            if z_mm == 0:
                continue
            x_mm, y_mm = (u - cx) * z_mm / fx, (row - cy) * z_mm / fy
            score, slope_x, slope_y = _nose_score(pixels, unit_mm, u, float(row), z_mm, fx / z_mm, apart)
            if score <= 0:
                continue
            for head in taken_mm:
                if (head[0] - x_mm) ** 2 + (head[1] - y_mm) ** 2 + (head[2] - z_mm) ** 2 < _KNOWN_HEAD_MM**2:
                    score = 0.0
            if score > 0:
                slot = count if count < len(peaks) else int(np.argmin(peaks[:, 5]))
                for term, value in enumerate((x_mm, y_mm, z_mm, slope_x, slope_y, score)):
                    peaks[slot, term] = value
                count = min(count + 1, len(peaks))
    return count


@kernel
def _nose_score(
    pixels: NDArray[np.uint16], unit_mm: float, u: float, v: float, z_mm: float, px_per_mm: float, apart: int
) -> tuple[float, float, float]:
    """How far a point rises from the ring round it, on a surface the size of a head."""
    ring_px = _RING_MM * px_per_mm
    rise_mm, least_mm = 0.0, 1e9
    for across, down in ((1.0, 0.0), (0.0, 1.0), (0.707, 0.707), (0.707, -0.707)):
        one = _mean_mm(pixels, unit_mm, u + across * ring_px, v + down * ring_px, apart)
        other = _mean_mm(pixels, unit_mm, u - across * ring_px, v - down * ring_px, apart)
        if one == 0 and other == 0:
            return 0.0, 0.0, 0.0
        # A turned nose hides the cheek behind it, or stands against the background.
        one, other = (min(one - z_mm, 35.0) if one else 20.0), (min(other - z_mm, 35.0) if other else 20.0)
        pair_mm = (one + other) / 2
        if pair_mm < 3:
            return 0.0, 0.0, 0.0
        rise_mm += pair_mm / 4
        least_mm = min(least_mm, pair_mm)

    brow = _mean_mm(pixels, unit_mm, u, v - 50 * px_per_mm, apart)
    lips = _mean_mm(pixels, unit_mm, u, v + 30 * px_per_mm, apart)
    left = _mean_mm(pixels, unit_mm, u - 36 * px_per_mm, v - 8 * px_per_mm, apart)
    right = _mean_mm(pixels, unit_mm, u + 36 * px_per_mm, v - 8 * px_per_mm, apart)
    support = 0
    for reading_mm in (brow, lips, left, right):
        support += -25 < reading_mm - z_mm < 70
    if support < 2:
        return 0.0, 0.0, 0.0
    free_sides = 0
    for across, down in ((170.0, -30.0), (-170.0, -30.0), (0.0, -210.0)):
        column, row = int(u + across * px_per_mm), int(v + down * px_per_mm)
        beside = pixels[min(max(row, 0), pixels.shape[0] - 1), min(max(column, 0), pixels.shape[1] - 1)]
        free_sides += beside == 0 or beside * unit_mm > z_mm + 100
    if free_sides == 0 and z_mm > FILLS_THE_VIEW_MM:
        return 0.0, 0.0, 0.0
    slope_x = (min(right - z_mm if right else 70, 70.0) - min(left - z_mm if left else 70, 70.0)) / 72
    slope_y = (lips - brow + 6) / 80 if abs(lips - brow) < 70 and lips and brow else 0.0
    score = min(rise_mm, 14.0) + min(least_mm, 10.0) + 8 * min(support, 3) + 2 * support + 5 * free_sides
    return score, slope_x, slope_y


@kernel
def _keep_apart(peaks: Float64, count: int) -> int:
    kept = 0
    for peak in peaks:
        crowded = False
        for better in peaks[:kept]:
            gap = (peak[0] - better[0]) ** 2 + (peak[1] - better[1]) ** 2 + (peak[2] - better[2]) ** 2
            crowded |= gap < _APART_MM**2
        if not crowded:
            for term in range(len(peak)):
                peaks[kept, term] = peak[term]
            kept += 1
            if kept == count:
                break
    return kept
