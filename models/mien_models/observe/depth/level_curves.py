"""Level curves of a normalised range image, and the localised Chamfer distances between two frames' curves.

All 30 curves of a frame share one image, with a bit for each level. Bridging and thinning are Boolean
operations, so they treat every level at once. That image also serves as the distance map, against the frame
before and the frame after: curves move little, and a search outwards from a point ends within a few pixels.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from mien_models.maths.arrays import Float32, Int64, UInt8, require_shape
from mien_sensors.jit import kernel

Curves = NDArray[np.uint32]  # the image with a margin of REACH_PX; bit l is the l-th level from the top

SIZE_PX = 200
LEVELS = 30
BAND = 0.02
SECTORS = 20
FEATURES = LEVELS * SECTORS
# The largest distance. A point with nothing of the other curve within reach counts as this far.
# A longer reach lets specks that come and go outweigh real motion.
REACH_PX = 4

_STRIDE = SIZE_PX + 2 * REACH_PX


def _sector_of_pixels() -> UInt8:
    """(2), about the nose tip in the middle of the image."""
    down, right = np.indices((_STRIDE, _STRIDE)) - (_STRIDE - 1) / 2
    return np.array(np.arctan2(-down, right) % (2 * np.pi) * SECTORS / (2 * np.pi), np.uint8).ravel()


def _search_order() -> tuple[Int64, Float32]:
    """Steps through the flattened image to every pixel within reach, nearest first, and their lengths."""
    down, right = np.indices((2 * REACH_PX + 1,) * 2).reshape(2, -1) - REACH_PX
    lengths = np.hypot(down, right)
    order = np.argsort(lengths, kind="stable")[: np.count_nonzero(lengths < REACH_PX)]
    return (down * _STRIDE + right)[order].astype(np.int64), lengths[order].astype(np.float32)


_SECTOR_OF_PIXELS = _sector_of_pixels()
_STEPS, _STEP_LENGTHS_PX = _search_order()


def level_curves(heights: Float32) -> Curves:
    """Trace the level curves of a normalised range image.

    `heights` is 1 at the nose tip, 0.4 at the eyes and NaN off the face. Above 1 joins the top band.
    """
    require_shape("range image", heights, SIZE_PX, SIZE_PX)
    bands, curves = np.zeros((2, _STRIDE, _STRIDE), np.uint32)
    _cut_bands(np.ascontiguousarray(heights, np.float32), bands)
    _bridge(bands, curves)
    _thin(curves, bands)
    return curves


def chamfer_distances(before: Curves, after: Curves) -> Float32:
    """Measure, for each level and sector, the mean distance from either curve's points to the other.

    A sector that neither curve enters has distance 0, since nothing moved there.
    """
    require_shape("curves", before, _STRIDE, _STRIDE)
    require_shape("curves", after, _STRIDE, _STRIDE)
    sums, counts = np.zeros((2, LEVELS, SECTORS), np.float32)
    for one, other in ((before, after), (after, before)):
        _add_distances(one.ravel(), other.ravel(), _SECTOR_OF_PIXELS, _STEPS, _STEP_LENGTHS_PX, sums, counts)
    return np.asarray(sums / np.maximum(counts, 1), np.float32).ravel()


@kernel
def _cut_bands(heights: Float32, bands: Curves) -> None:
    for row in range(SIZE_PX):
        for column in range(SIZE_PX):
            level = (1.0 - heights[row, column]) * (1 / BAND)
            if level < LEVELS:
                bands[row + REACH_PX, column + REACH_PX] = 1 << int(max(level, 0.0))


@kernel
def _two_or_more(a: np.uint32, b: np.uint32, c: np.uint32, d: np.uint32) -> np.uint32:
    return (a & b) | (c & d) | ((a | b) & (c | d))


@kernel
def _bridge(bands: Curves, out: Curves) -> None:
    """Set each pixel whose neighbours form two or more separate pieces."""
    for row in range(REACH_PX, REACH_PX + SIZE_PX):
        above, here, below, bridged = bands[row - 1], bands[row], bands[row + 1], out[row]
        for x in range(REACH_PX, REACH_PX + SIZE_PX):
            e, ne, n, nw = here[x + 1], above[x + 1], above[x], above[x - 1]
            w, sw, s, se = here[x - 1], below[x - 1], below[x], below[x + 1]
            bridged[x] = here[x] | _two_or_more(~e & (ne | n), ~n & (nw | w), ~w & (sw | s), ~s & (se | e))


@kernel
def _thin(curves: Curves, removable: Curves) -> None:
    """Guo and Hall's thinning, peeling opposite sides in turn, in the rows where something still changes."""
    last_change = np.zeros(_STRIDE, np.int64)
    turn = latest = 0
    while turn - latest < 2:
        turn += 1
        for row in range(REACH_PX, REACH_PX + SIZE_PX):
            unsettled = turn - max(last_change[row - 1], last_change[row], last_change[row + 1]) <= 2
            if unsettled and _find_removable(curves, row, turn % 2 == 1, removable[row]):
                last_change[row] = latest = turn
        for row in range(REACH_PX, REACH_PX + SIZE_PX):
            if last_change[row] == turn:
                for x in range(REACH_PX, REACH_PX + SIZE_PX):
                    curves[row, x] &= ~removable[row, x]


@kernel
def _find_removable(curves: Curves, row: int, first_side: bool, out: Curves) -> bool:
    above, here, below = curves[row - 1], curves[row], curves[row + 1]
    found = np.uint32(0)
    for x in range(REACH_PX, REACH_PX + SIZE_PX):
        e, ne, n, nw = here[x + 1], above[x + 1], above[x], above[x - 1]
        w, sw, s, se = here[x - 1], below[x - 1], below[x], below[x + 1]
        a, b, c, d = ~e & (ne | n), ~n & (nw | w), ~w & (sw | s), ~s & (se | e)
        one_piece = (a | b | c | d) & ~_two_or_more(a, b, c, d)
        no_end = _two_or_more(e | ne, n | nw, w | sw, s | se) & _two_or_more(ne | n, nw | w, sw | s, se | e)
        enclosed = (e | ne) & (n | nw) & (w | sw) & (s | se) & (ne | n) & (nw | w) & (sw | s) & (se | e)
        sheltered = (ne | n | ~se) & e if first_side else (sw | s | ~nw) & w
        out[x] = here[x] & one_piece & no_end & ~enclosed & ~sheltered
        found |= out[x]
    return bool(found)


@kernel
def _add_distances(
    one: Curves, other: Curves, sectors: UInt8, steps: Int64, lengths: Float32, sums: Float32, counts: Float32
) -> None:
    for pixel in range(REACH_PX * _STRIDE, (REACH_PX + SIZE_PX) * _STRIDE):
        levels = np.int64(one[pixel])
        while levels:
            bit = levels & -levels
            levels ^= bit
            distance = np.float32(REACH_PX)
            for step in range(len(steps)):
                if other[np.uint64(pixel + steps[step])] & bit:
                    distance = lengths[step]
                    break
            level = trailing_zeros(bit)
            sums[level, sectors[pixel]] += distance
            counts[level, sectors[pixel]] += 1
