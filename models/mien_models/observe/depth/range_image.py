"""The frontal range image of an aligned face."""

import math
from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float32, Float64
from mien_models.observe.depth.patch import DepthPatch
from mien_sensors.jit import kernel


@dataclass(frozen=True, slots=True)
class Grid:
    """Cell centres in head axes: cell (row, column) is at (left_mm, top_mm) + pitch_mm · (column, row)."""

    rows: int
    columns: int
    left_mm: float
    top_mm: float
    pitch_mm: float

    def coordinates_mm(self) -> tuple[Float64, Float64]:
        """Give the x and the y of every cell."""
        row, column = np.indices((self.rows, self.columns), dtype=np.float64)
        return self.left_mm + self.pitch_mm * column, self.top_mm + self.pitch_mm * row


# From mid-forehead to below a dropped chin.
LIVE_GRID = Grid(rows=72, columns=56, left_mm=-68.75, top_mm=-81.25, pitch_mm=2.5)

# Readings outside these heights are a hand, or the neck and the background.
_HIGHEST_MM = 18.0
_LOWEST_MM = -95.0
# Where two surfaces fall in one cell, as chin and neck do, only the front one counts.
_SAME_SURFACE_MM = 18.0


def range_image(patch: DepthPatch, rotation: Float64, position_mm: Float64, grid: Grid) -> Float32:
    """Turn a patch to the front, as height in millimetres: 0 at `position_mm`, and NaN where unseen."""
    height_mm = np.empty((grid.rows, grid.columns), np.float32)
    reach_cells = max(1.0, 0.9 * patch.pitch_mm / grid.pitch_mm)
    layout = np.array([grid.left_mm, grid.top_mm, grid.pitch_mm, reach_cells])
    _splat(patch.depth_mm, patch.camera, rotation, position_mm, layout, height_mm)
    return height_mm


@kernel
def _splat(
    depth_mm: Float32, camera: Float64, r: Float64, position_mm: Float64, layout: Float64, height_mm: Float32
) -> None:
    """Each reading is shared among the cells within reach, by a tent function."""
    rows, columns = height_mm.shape
    left_mm, top_mm, pitch_mm, reach = layout[0], layout[1], layout[2], layout[3]
    taps = math.ceil(reach)
    margin = 2 * taps
    sums = np.zeros((rows + 2 * margin, columns + 2 * margin, 2), np.float32)
    for v in range(depth_mm.shape[0]):
        ray_y = (v - camera[3]) / camera[1]
        for u in range(depth_mm.shape[1]):
            z_mm = depth_mm[v, u]
            if z_mm == 0:
                continue
            x = (u - camera[2]) / camera[0] * z_mm - position_mm[0]
            y = ray_y * z_mm - position_mm[1]
            z = z_mm - position_mm[2]
            column = (r[0, 0] * x + r[1, 0] * y + r[2, 0] * z - left_mm) / pitch_mm + margin
            row = (r[0, 1] * x + r[1, 1] * y + r[2, 1] * z - top_mm) / pitch_mm + margin
            height = -(r[0, 2] * x + r[1, 2] * y + r[2, 2] * z)
            if not (taps <= column < columns + margin + taps - 1 and taps <= row < rows + margin + taps - 1):
                continue
            if not _LOWEST_MM < height < _HIGHEST_MM:
                continue
            for i in range(int(row) - taps + 1, int(row) + taps + 1):
                down = max(0.0, 1 - abs(row - i) / reach)
                for j in range(int(column) - taps + 1, int(column) + taps + 1):
                    weight = down * max(0.0, 1 - abs(column - j) / reach)
                    total, weights = sums[np.uint64(i), np.uint64(j), 0], sums[np.uint64(i), np.uint64(j), 1]
                    ahead = height * weights - total
                    if abs(ahead) <= _SAME_SURFACE_MM * weights:
                        sums[np.uint64(i), np.uint64(j), 0] = total + weight * height
                        sums[np.uint64(i), np.uint64(j), 1] = weights + weight
                    elif ahead > 0:
                        sums[np.uint64(i), np.uint64(j), 0] = weight * height
                        sums[np.uint64(i), np.uint64(j), 1] = weight
    for i in range(rows):
        for j in range(columns):
            total, weights = sums[i + margin, j + margin, 0], sums[i + margin, j + margin, 1]
            height_mm[i, j] = total / weights if weights > 0.02 else np.nan
