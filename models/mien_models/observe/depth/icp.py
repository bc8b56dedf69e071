"""Point-to-plane ICP of the face template to a patch, solving for pose and the person's shape together.

Each template point is paired with the reading on its line of sight. Points weigh by how little expressions
move them, so the upper face and the nose decide the pose.
"""

import math
from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float32, Float64
from mien_models.observe.depth.patch import DepthPatch, depth_at
from mien_models.observe.depth.rigid import damped_normal, least_squares, move_in_place
from mien_models.observe.depth.template import face_template
from mien_sensors.jit import kernel

_GRAZING_COSINE = 0.25
_OFF_FACE_MM = 12.0
_FEWEST_PAIRS = 20
# Neighbouring residuals are far from independent, so the shape prior counts several times.
_SHAPE_PRIOR = 3.0


@dataclass(frozen=True, slots=True)
class HeadFit:
    """Where the template lies on a head, in what shape, and how well it fits."""

    rotation: Float64  # (3, 3), head axes to the depth camera's
    position_mm: Float64  # of the template's origin
    shape: Float64  # weights of the template's modes
    seen: float  # share of the points facing the camera that found the face
    residual_mm: float  # typical distance of those points from it
    likeness: float  # correlation of the surface's relief with a face's; near 0 for a ball or a shoulder
    relief_gain: float  # depth of that relief, relative to the template's

    @property
    def towards_camera(self) -> float:
        """The cosine of the angle between where the face points and the line of sight."""
        return float(self.rotation[:, 2] @ self.position_mm) / math.hypot(*self.position_mm)

    def points_mm(self, count: int) -> Float64:
        """Place the template's leading points in the camera's axes."""
        template = face_template()
        points = template.points_mm[:count] + template.modes_mm[:count] @ self.shape
        return points @ self.rotation.T + self.position_mm


def fit_head(
    patch: DepthPatch,
    rotation: Float64,
    position_mm: Float64,
    shape: Float64,
    point_count: int,
    tolerances_mm: Float64,
) -> HeadFit:
    """Fit pose and shape by ICP, with an iteration for each tolerance. An empty `shape` fits pose alone.

    A pair of points counts less and less as its distance passes the tolerance.
    """
    template = face_template()
    rotation, position_mm, shape = rotation.copy(), position_mm.copy(), shape.copy()
    scores = _iterate(
        patch.depth_mm,
        patch.camera,
        template.points_mm[:point_count],
        template.normals,
        template.modes_mm,
        template.slack_mm,
        template.relief_mm,
        tolerances_mm,
        rotation,
        position_mm,
        shape,
    )
    return HeadFit(rotation, position_mm, shape, *scores)


@kernel
def _iterate(
    depth_mm: Float32,
    camera: Float64,
    points_mm: Float64,
    normals: Float64,
    modes_mm: Float64,
    slack_mm: Float64,
    relief_mm: Float64,
    tolerances_mm: Float64,
    rotation: Float64,
    position_mm: Float64,
    shape: Float64,
) -> tuple[float, float, float, float]:
    unknowns = 6 + len(shape)
    rows = np.empty((unknowns + 1, len(points_mm)))
    bulge_rows = np.empty((9, len(points_mm)))
    r, t = rotation, position_mm
    facing, found, paired, spread_mm = 0.0, 0.0, 0, 0.0
    for iteration, tolerance_mm in enumerate(tolerances_mm):
        facing, found, paired, spread_mm = 0.0, 0.0, 0, 0.0
        for at in range(len(points_mm)):
            x, y, z = points_mm[at, 0], points_mm[at, 1], points_mm[at, 2]
            for mode in range(len(shape)):
                x += modes_mm[at, 0, mode] * shape[mode]
                y += modes_mm[at, 1, mode] * shape[mode]
                z += modes_mm[at, 2, mode] * shape[mode]
            nx, ny, nz = normals[at, 0], normals[at, 1], normals[at, 2]
            qx = r[0, 0] * x + r[0, 1] * y + r[0, 2] * z + t[0]
            qy = r[1, 0] * x + r[1, 1] * y + r[1, 2] * z + t[1]
            qz = r[2, 0] * x + r[2, 1] * y + r[2, 2] * z + t[2]
            normal_on_ray = (
                (r[0, 0] * nx + r[0, 1] * ny + r[0, 2] * nz) * qx
                + (r[1, 0] * nx + r[1, 1] * ny + r[1, 2] * nz) * qy
                + (r[2, 0] * nx + r[2, 1] * ny + r[2, 2] * nz) * qz
            ) / qz
            if not (qz > 1 and normal_on_ray < -_GRAZING_COSINE):
                continue
            importance = 1 / slack_mm[at]
            facing += importance
            reading_mm = depth_at(depth_mm, camera[0] * qx / qz + camera[2], camera[1] * qy / qz + camera[3])
            if reading_mm == 0:
                continue
            residual_mm = (reading_mm - qz) * normal_on_ray
            if abs(residual_mm) > _OFF_FACE_MM + 2 * tolerance_mm:
                continue
            if iteration == len(tolerances_mm) - 1:
                _bulge_row(
                    x, y, relief_mm[at], z + residual_mm / min(nz, -0.4), importance, bulge_rows, paired
                )
            if abs(residual_mm) < _OFF_FACE_MM:
                found += importance
                spread_mm += importance * abs(residual_mm)
            scale_mm = slack_mm[at] + tolerance_mm
            weight = 1 / math.sqrt(scale_mm**2 + residual_mm**2)
            rows[0, paired] = weight * (y * nz - z * ny)
            rows[1, paired] = weight * (z * nx - x * nz)
            rows[2, paired] = weight * (x * ny - y * nx)
            rows[3, paired] = weight * nx
            rows[4, paired] = weight * ny
            rows[5, paired] = weight * nz
            for mode in range(len(shape)):
                along = modes_mm[at, 0, mode] * nx + modes_mm[at, 1, mode] * ny + modes_mm[at, 2, mode] * nz
                rows[6 + mode, paired] = weight * along
            rows[unknowns, paired] = weight * residual_mm
            paired += 1
        normal = damped_normal(unknowns, 0.15, 15.0)
        step = np.zeros(unknowns)
        for mode in range(len(shape)):
            normal[6 + mode, 6 + mode] = _SHAPE_PRIOR
            step[6 + mode] = -_SHAPE_PRIOR * shape[mode]
        least_squares(rows, paired, normal, step)
        move_in_place(rotation, position_mm, step)
        for mode in range(len(shape)):
            shape[mode] += step[6 + mode]
    if paired < _FEWEST_PAIRS:
        return 0.0, _OFF_FACE_MM, 0.0, 0.0
    likeness, relief_gain = _relief_match(bulge_rows, paired)
    return found / facing, spread_mm / max(found, 1e-9), likeness, relief_gain


@kernel
def _bulge_row(x: float, y: float, relief: float, z: float, weight: float, rows: Float64, at: int) -> None:
    x, y = x / 50, y / 50
    for term, value in enumerate((1.0, x, y, x * x, x * y, y * y, x * x * x * x, relief, z)):
        rows[term, at] = weight * value


@kernel
def _relief_match(rows: Float64, count: int) -> tuple[float, float]:
    """Partial correlation and slope of the last row on the one before, given the smooth terms above them."""
    terms = len(rows)
    gram = np.zeros((terms, terms))
    for first in range(terms):
        for second in range(first + 1):
            total = 0.0
            for at in range(count):
                total += rows[first, at] * rows[second, at]
            gram[first, second] = gram[second, first] = total
    for pivot in range(terms - 2):
        for first in range(pivot + 1, terms):
            for second in range(pivot + 1, terms):
                gram[first, second] -= gram[first, pivot] * gram[pivot, second] / (gram[pivot, pivot] + 1e-9)
    relief, shared, surface = max(gram[-2, -2], 1e-9), gram[-2, -1], max(gram[-1, -1], 1e-9)
    return shared / math.sqrt(relief * surface), shared / relief
