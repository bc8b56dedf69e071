"""Whether a face has moved at all since it was measured, which is far cheaper than measuring it again."""

import math

import numpy as np

from mien_models.maths.arrays import Float32, Float64, UInt8
from mien_models.observe.color.landmarks.region import Region
from mien_sensors.jit import kernel

# The region as a grid of cells of about 5 mm, of which those from the brows to the chin are watched.
_GRID, _TOP, _LEFT, _ROWS, _COLUMNS = 48, 10, 10, 30, 28
_TAPS = 3
# RMS change in any 3 × 3 cells, over the face's mean level. Under it, landmarks move by about 0.2 mm.
_STILL = 0.055


def glimpse(pixels: UInt8, region: Region) -> Float32:
    """Average a region's green in coarse cells, to compare with a later glimpse of the same region."""
    cells = np.zeros((_ROWS, _COLUMNS), np.float32)
    # Numba would compile a second kernel, in mid-stream, for the first picture that is read-only.
    frozen = pixels.view()
    frozen.flags.writeable = False
    _average_green(frozen, region.to_picture(_GRID * _TAPS), cells)
    return cells


def is_still(before: Float32, now: Float32, mean_level: float) -> bool:
    """Say whether no part of a face has changed between two glimpses."""
    return _largest_change(before, now) < _STILL * mean_level


@kernel
def _average_green(pixels: UInt8, to_picture: Float64, cells: Float32) -> None:
    """Glimpses are compared only within one region, so the nearest pixel will do."""
    for v in range(_TOP * _TAPS, (_TOP + _ROWS) * _TAPS):
        for column in range(_COLUMNS):
            green = 0
            for u in range((_LEFT + column) * _TAPS, (_LEFT + column + 1) * _TAPS):
                x = int(to_picture[0, 0] * u + to_picture[0, 1] * v + to_picture[0, 2] + 0.5)
                y = int(to_picture[1, 0] * u + to_picture[1, 1] * v + to_picture[1, 2] + 0.5)
                green += pixels[min(max(y, 0), pixels.shape[0] - 1), min(max(x, 0), pixels.shape[1] - 1), 1]
            cells[v // _TAPS - _TOP, column] += green / _TAPS**2


@kernel
def _largest_change(before: Float32, now: Float32) -> float:
    largest = 0.0
    for top in range(_ROWS - 2):
        for left in range(_COLUMNS - 2):
            squares = 0.0
            for row in range(top, top + 3):
                for column in range(left, left + 3):
                    squares += (now[row, column] - before[row, column]) ** 2
            largest = max(largest, squares)
    return math.sqrt(largest / 9)
