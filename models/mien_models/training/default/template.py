"""Derives the face template from the ICT face model."""

import cv2
import numpy as np
from scipy.interpolate import griddata
from scipy.spatial import cKDTree

from mien_models.maths.arrays import Float64, Int32, Int64
from mien_models.observe.depth.range_image import LIVE_GRID
from mien_models.observe.depth.template import FaceTemplate
from mien_models.simulation.people.ict import FaceKit

_NOSE_TIP = 4857
_FACE_VERTICES = 9409
_POINTS = 420
_MODES = 10
_TO_HEAD_AXES = np.array([1.0, -1.0, -1.0])


def build_template(kit: FaceKit) -> FaceTemplate:
    """The mean face's points and normals, with the ways in which faces differ from it."""
    neutral_mm, identity_mm = kit.neutral_mm.astype(np.float64), kit.identity_mm.astype(np.float64)
    expression_mm = np.array(list(kit.blendshapes_mm.values()), np.float64)
    normals = _vertex_normals(neutral_mm, kit.triangles)[:_FACE_VERTICES] * _TO_HEAD_AXES
    skin_mm = (neutral_mm[:_FACE_VERTICES] - neutral_mm[_NOSE_TIP]) * _TO_HEAD_AXES
    identity_mm = identity_mm[:, :_FACE_VERTICES] * _TO_HEAD_AXES
    expression_mm = expression_mm[:, :_FACE_VERTICES] * _TO_HEAD_AXES
    outer = _outer_surface(skin_mm, normals)
    # Sensors blur a face, and ICP slides better on smooth normals.
    normals = _blur(skin_mm[outer], normals[outer], skin_mm, 3.0)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    moved_mm = np.sqrt((np.einsum("evc,vc->ev", expression_mm, normals) ** 2).sum(axis=0))
    moved_mm = _blur(skin_mm[outer], moved_mm[outer, None], skin_mm, 4.0)[:, 0]

    x_mm, y_mm = skin_mm[:, 0], skin_mm[:, 1]
    chosen = _spread_out(skin_mm, outer[(x_mm[outer] / 62) ** 2 + ((y_mm[outer] + 5) / 82) ** 2 < 1])
    points_mm = skin_mm[chosen]
    modes_mm, unexplained_mm = _shape_modes(
        points_mm, normals[chosen], identity_mm[:, chosen], moved_mm[chosen]
    )
    fringe_mm = np.clip((-points_mm[:, 1] - 55) / 10, 0, None)
    slack_mm = np.sqrt(0.7**2 + unexplained_mm**2 + (0.5 * moved_mm[chosen]) ** 2 + fringe_mm**2)

    x, y = points_mm[:, 0] / 50, points_mm[:, 1] / 50
    bulge = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y, x**4])
    relief_mm = points_mm[:, 2] - bulge @ np.linalg.lstsq(bulge, points_mm[:, 2])[0]

    grid_x_mm, grid_y_mm = LIVE_GRID.coordinates_mm()

    def on_grid(values: Float64) -> Float64:
        linear, nearest = (
            griddata(skin_mm[outer, :2], values[outer], (grid_x_mm, grid_y_mm), method)
            for method in ("linear", "nearest")
        )
        image = cv2.GaussianBlur(np.where(np.isnan(linear), nearest, linear), (0, 0), 0.7)
        return np.asarray((image + image[:, ::-1]) / 2, np.float64)

    half_width_mm = np.interp(grid_y_mm, [-82, -55, 10, 45, 75, 97], [44, 62, 64, 54, 38, 22])
    coverage = np.abs(grid_x_mm) < half_width_mm
    inside = np.abs(grid_x_mm) < half_width_mm - 6
    rigidity = inside * (grid_y_mm < 8) * (grid_y_mm > -75) / (1 + (on_grid(moved_mm) / 1.5) ** 2)
    return FaceTemplate(
        points_mm=points_mm,
        normals=normals[chosen],
        modes_mm=modes_mm,
        slack_mm=slack_mm,
        relief_mm=relief_mm,
        height_mm=on_grid(-skin_mm[:, 2]).astype(np.float32),
        rigidity=rigidity.astype(np.float32),
        coverage=coverage.astype(np.float32),
    )


def _vertex_normals(vertices_mm: Float64, triangles: Int32) -> Float64:
    a, b, c = vertices_mm[triangles].transpose(1, 0, 2)
    normals = np.zeros_like(vertices_mm)
    np.add.at(normals, triangles, np.cross(b - a, c - a)[:, None])
    return np.asarray(normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12))


def _outer_surface(skin_mm: Float64, normals: Float64) -> Int64:
    """The vertices that a camera in front sees: not those inside the lips, lids and nostrils."""
    neighbours = cKDTree(skin_mm[:, :2]).query_ball_point(skin_mm[:, :2], 2.5)
    front_mm = np.array([skin_mm[near, 2].min() for near in neighbours])
    return np.flatnonzero((normals[:, 2] < -0.2) & (skin_mm[:, 2] < front_mm + 6))


def _blur(points_mm: Float64, values: Float64, at_mm: Float64, sigma_mm: float) -> Float64:
    distances_mm, nearest = cKDTree(points_mm).query(at_mm, 40)
    weights = np.exp(-0.5 * (distances_mm**2 - distances_mm[:, :1] ** 2) / sigma_mm**2)[..., None]
    return np.asarray((weights * values[nearest]).sum(axis=1) / weights.sum(axis=1))


def _spread_out(skin_mm: Float64, allowed: Int64) -> Int64:
    """Farthest-point order from the nose tip, denser on the nose, whose slopes stop the fit from sliding."""
    density = 1 + 0.7 * np.exp(-((skin_mm[allowed, 0] / 25) ** 2) - ((skin_mm[allowed, 1] + 10) / 35) ** 2)
    chosen, gaps_mm = [_NOSE_TIP], np.full(len(allowed), np.inf)
    while len(chosen) < _POINTS:
        gaps_mm = np.minimum(gaps_mm, np.linalg.norm(skin_mm[allowed] - skin_mm[chosen[-1]], axis=1))
        chosen.append(int(allowed[np.argmax(gaps_mm * density)]))
    return np.array(chosen)


def _shape_modes(
    points_mm: Float64, normals: Float64, identity_mm: Float64, moved_mm: Float64
) -> tuple[Float64, Float64]:
    """The leading ways in which faces differ along their normals, once rigid motion is taken out."""
    weights = 1 / np.sqrt(1 + (0.5 * moved_mm) ** 2)
    turns = [np.cross(axis, points_mm) for axis in np.eye(3)]
    shifts = [np.broadcast_to(axis, points_mm.shape) for axis in np.eye(3)]
    rigid = np.stack(turns + shifts)
    weighted_rigid = (rigid * weights[:, None]).reshape(6, -1)
    weighted_identity = (identity_mm * weights[:, None]).reshape(len(identity_mm), -1)
    amounts = np.linalg.lstsq(weighted_rigid.T, weighted_identity.T)[0]
    identity_mm = identity_mm - np.einsum("rm,rvc->mvc", amounts, rigid)
    along_mm = np.einsum("mvc,vc->mv", identity_mm, normals)
    mixing = np.linalg.svd(along_mm * weights, full_matrices=False)[0]
    unexplained_mm = np.linalg.norm(mixing[:, _MODES:].T @ along_mm, axis=0)
    return np.ascontiguousarray(np.einsum("mk,mvc->vck", mixing[:, :_MODES], identity_mm)), unexplained_mm
