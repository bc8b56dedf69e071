"""Point-to-plane ICP of a range image to the person's own neutral one, on the rigid upper face."""

import math

import numpy as np

from mien_models.arrays import Float32, Float64
from mien_models.depth.range_image import LIVE_GRID
from mien_models.depth.rigid import damped_normal, least_squares, move_in_place
from mien_models.depth.template import face_template
from mien_sensors.jit import kernel

_ITERATIONS = 3
_TOLERANCE_MM = 1.2
_LEFT_MM, _TOP_MM, _PITCH_MM = LIVE_GRID.left_mm, LIVE_GRID.top_mm, LIVE_GRID.pitch_mm


def change_from_neutral(height_mm: Float32, neutral_mm: Float32) -> Float32:
    """How far each cell of the neutral face has risen, once head motion is taken out; NaN where unseen."""
    moved_mm = np.empty_like(neutral_mm)
    _align(height_mm, neutral_mm, face_template().rigidity, moved_mm)
    return moved_mm


@kernel
def _rise_mm(height_mm: Float32, row: int, column: int, neutral: float, r: Float64, t: Float64) -> float:
    x, y, z = _LEFT_MM + _PITCH_MM * column, _TOP_MM + _PITCH_MM * row, -neutral
    u = (r[0, 0] * x + r[0, 1] * y + r[0, 2] * z + t[0] - _LEFT_MM) / _PITCH_MM
    v = (r[1, 0] * x + r[1, 1] * y + r[1, 2] * z + t[1] - _TOP_MM) / _PITCH_MM
    if not (0 <= u < height_mm.shape[1] - 1 and 0 <= v < height_mm.shape[0] - 1):
        return np.nan
    left, top = int(u), int(v)
    total, weights = 0.0, 0.0
    for down in range(2):
        for across in range(2):
            height = height_mm[top + down, left + across]
            if not math.isnan(height):
                weight = (1 - abs(v - top - down)) * (1 - abs(u - left - across))
                total += weight * height
                weights += weight
    return total / weights + r[2, 0] * x + r[2, 1] * y + r[2, 2] * z + t[2] if weights > 0.3 else np.nan


@kernel
def _align(height_mm: Float32, neutral_mm: Float32, rigidity: Float32, moved_mm: Float32) -> None:
    rows, columns = neutral_mm.shape
    rotation, shift_mm = np.eye(3), np.zeros(3)
    equations = np.empty((7, rows * columns // 2))
    for _ in range(_ITERATIONS):
        count = 0
        for row in range(2, rows - 2):
            for column in range(2 + row % 2, columns - 2, 2):
                if rigidity[row, column] < 0.1:
                    continue
                neutral = neutral_mm[row, column]
                nx = (neutral_mm[row, column - 2] - neutral_mm[row, column + 2]) / (4 * _PITCH_MM)
                ny = (neutral_mm[row - 2, column] - neutral_mm[row + 2, column]) / (4 * _PITCH_MM)
                rise_mm = _rise_mm(height_mm, row, column, neutral, rotation, shift_mm)
                if math.isnan(rise_mm + nx + ny):
                    continue
                # The normal is (nx, ny, -1), so steep cells, whose heights are the least sure, count less.
                spread = _TOLERANCE_MM**2 * (1 + nx * nx + ny * ny) + rise_mm**2
                weight = math.sqrt(rigidity[row, column] / spread)
                x, y, z = _LEFT_MM + _PITCH_MM * column, _TOP_MM + _PITCH_MM * row, -neutral
                terms = (-y - z * ny, z * nx + x, x * ny - y * nx, nx, ny, -1.0, rise_mm)
                for term in range(7):
                    equations[term, count] = weight * terms[term]
                count += 1
        step = np.zeros(6)
        least_squares(equations, count, damped_normal(6, 0.02, 1.5), step)
        move_in_place(rotation, shift_mm, step)
    for row in range(rows):
        for column in range(columns):
            moved_mm[row, column] = _rise_mm(
                height_mm, row, column, neutral_mm[row, column], rotation, shift_mm
            )
