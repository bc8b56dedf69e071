"""Point-to-plane ICP of a range image to the person's own neutral one, on the rigid upper face."""

import math
from functools import cache

import numpy as np

from mien_models.maths.arrays import Float32, Float64, UInt8
from mien_models.observe.depth.range_image import LIVE_GRID
from mien_models.observe.depth.rigid import damped_normal, least_squares, move_in_place
from mien_models.observe.depth.template import face_template
from mien_sensors.jit import kernel

Cells = UInt8  # (n, 2) rows and columns

_ITERATIONS = 3
_TOLERANCE_MM = 1.2
_LEFT_MM, _TOP_MM, _PITCH_MM = LIVE_GRID.left_mm, LIVE_GRID.top_mm, LIVE_GRID.pitch_mm


def change_from_neutral(height_mm: Float32, neutral_mm: Float32) -> Float32:
    """Measure how far each cell has risen from neutral, with head motion taken out; NaN where unseen."""
    moved_mm = np.empty_like(neutral_mm)
    _align(height_mm, neutral_mm, face_template().rigidity, *_cells(), moved_mm)
    return moved_mm


@cache
def _cells() -> tuple[Cells, Cells]:
    """Every second cell of the rigid part, and all cells."""
    row, column = np.indices((LIVE_GRID.rows, LIVE_GRID.columns))
    inner = np.pad(np.ones((LIVE_GRID.rows - 4, LIVE_GRID.columns - 4), bool), 2)
    rigid = inner & ((row + column) % 2 == 0) & (face_template().rigidity >= 0.1)
    return np.ascontiguousarray(np.argwhere(rigid), np.uint8), np.ascontiguousarray(
        np.argwhere(row >= 0), np.uint8
    )


@kernel
def _rise(
    height_mm: Float32, neutral_mm: Float32, cells: Cells, r: Float64, t: Float64, out_mm: Float32
) -> None:
    """Moves the neutral face's cells by the pose, and compares them with the height there."""
    last_row, last_column, one = height_mm.shape[0] - 1, height_mm.shape[1] - 1, np.uint64(1)
    for at in range(len(cells)):
        row, column = cells[at, 0], cells[at, 1]
        x, y, z = _LEFT_MM + _PITCH_MM * column, _TOP_MM + _PITCH_MM * row, -neutral_mm[row, column]
        u = (r[0, 0] * x + r[0, 1] * y + r[0, 2] * z + t[0] - _LEFT_MM) / _PITCH_MM
        v = (r[1, 0] * x + r[1, 1] * y + r[1, 2] * z + t[1] - _TOP_MM) / _PITCH_MM
        rise_mm = np.nan
        if 0 <= u < last_column and 0 <= v < last_row:
            left, top = np.uint64(int(u)), np.uint64(int(v))
            across, down = u - int(u), v - int(v)
            a, b = height_mm[top, left], height_mm[top, left + one]
            c, d = height_mm[top + one, left], height_mm[top + one, left + one]
            upper, lower = a + across * (b - a), c + across * (d - c)
            height = upper + down * (lower - upper)
            if math.isnan(height):
                height = _beside_a_hole(a, b, c, d, across, down)
            rise_mm = height + r[2, 0] * x + r[2, 1] * y + r[2, 2] * z + t[2]
        out_mm[row, column] = rise_mm


@kernel
def _beside_a_hole(a: float, b: float, c: float, d: float, across: float, down: float) -> float:
    total, weights = 0.0, 0.0
    left, up = 1 - across, 1 - down
    for height, weight in ((a, left * up), (b, across * up), (c, left * down), (d, across * down)):
        if not math.isnan(height):
            total += weight * height
            weights += weight
    return total / weights if weights > 0.3 else np.nan


@kernel
def _align(
    height_mm: Float32, neutral_mm: Float32, rigidity: Float32, rigid: Cells, every: Cells, moved_mm: Float32
) -> None:
    rotation, shift_mm = np.eye(3), np.zeros(3)
    equations = np.empty((7, len(rigid)))
    for _ in range(_ITERATIONS):
        _rise(height_mm, neutral_mm, rigid, rotation, shift_mm, moved_mm)
        count = 0
        for at in range(len(rigid)):
            row, column = int(rigid[at, 0]), int(rigid[at, 1])
            nx = (neutral_mm[row, column - 2] - neutral_mm[row, column + 2]) / (4 * _PITCH_MM)
            ny = (neutral_mm[row - 2, column] - neutral_mm[row + 2, column]) / (4 * _PITCH_MM)
            rise_mm = moved_mm[row, column]
            if math.isnan(rise_mm + nx + ny):
                continue
            # The normal is (nx, ny, -1), so steep cells, whose heights are the least sure, count less.
            spread = _TOLERANCE_MM**2 * (1 + nx * nx + ny * ny) + rise_mm**2
            weight = math.sqrt(rigidity[row, column] / spread)
            x, y, z = _LEFT_MM + _PITCH_MM * column, _TOP_MM + _PITCH_MM * row, -neutral_mm[row, column]
            equations[0, count] = weight * (-y - z * ny)
            equations[1, count] = weight * (z * nx + x)
            equations[2, count] = weight * (x * ny - y * nx)
            equations[3, count] = weight * nx
            equations[4, count] = weight * ny
            equations[5, count] = -weight
            equations[6, count] = weight * rise_mm
            count += 1
        step = np.zeros(6)
        least_squares(equations, count, damped_normal(6, 0.02, 1.5), step)
        move_in_place(rotation, shift_mm, step)
    _rise(height_mm, neutral_mm, every, rotation, shift_mm, moved_mm)
