"""The small linear algebra of alignment, for use inside kernels."""

import math

import numpy as np

from mien_models.maths.arrays import Float64
from mien_sensors.jit import kernel


@kernel
def solve_in_place(matrix: Float64, vector: Float64) -> None:
    """Solve a positive definite system by Cholesky on its lower triangle. The answer replaces `vector`."""
    size = len(vector)
    for row in range(size):
        for column in range(row + 1):
            rest = matrix[row, column]
            for inner in range(column):
                rest -= matrix[row, inner] * matrix[column, inner]
            matrix[row, column] = (
                math.sqrt(max(rest, 1e-12)) if row == column else rest / matrix[column, column]
            )
    for row in range(size):
        for column in range(row):
            vector[row] -= matrix[row, column] * vector[column]
        vector[row] /= matrix[row, row]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            vector[row] -= matrix[column, row] * vector[column]
        vector[row] /= matrix[row, row]


@kernel
def least_squares(rows: Float64, count: int, normal: Float64, solution: Float64) -> None:
    """Add weighted equations to a prior, and solve.

    `rows` is (unknowns + 1, equations): the Jacobian, then the residuals. Only `count` equations are used.
    `normal` and `solution` come in holding the prior's normal equations.
    """
    unknowns = len(solution)
    for first in range(unknowns + 1):
        for second in range(min(first + 1, unknowns)):
            total = 0.0
            for equation in range(count):
                total += rows[first, equation] * rows[second, equation]
            if first == unknowns:
                solution[second] += total
            else:
                normal[first, second] += total
    solve_in_place(normal, solution)


@kernel
def move_in_place(rotation: Float64, position_mm: Float64, step: Float64) -> None:
    """Follow a pose by a small motion in its own axes: a rotation vector, then a translation."""
    angle = math.sqrt(step[0] ** 2 + step[1] ** 2 + step[2] ** 2) + 1e-12
    x, y, z = step[0] / angle, step[1] / angle, step[2] / angle
    cosine, sine = math.cos(angle), math.sin(angle)
    for row in range(3):
        a, b, c = rotation[row, 0], rotation[row, 1], rotation[row, 2]
        position_mm[row] += a * step[3] + b * step[4] + c * step[5]
        along = (a * x + b * y + c * z) * (1 - cosine)
        rotation[row, 0] = a * cosine + (b * z - c * y) * sine + x * along
        rotation[row, 1] = b * cosine + (c * x - a * z) * sine + y * along
        rotation[row, 2] = c * cosine + (a * y - b * x) * sine + z * along


@kernel
def damped_normal(unknowns: int, rotation_sd: float, translation_sd_mm: float) -> Float64:
    """Make a prior on the size of one step, which keeps a featureless surface from sliding away."""
    normal = np.zeros((unknowns, unknowns))
    for axis in range(3):
        normal[axis, axis] = 1 / rotation_sd**2
        normal[axis + 3, axis + 3] = 1 / translation_sd_mm**2
    return normal
