"""Where the landmarks of a photograph lie on the mean face."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator, RBFInterpolator

from mien_models.maths.arrays import Float32, Float64, Floats, Int64
from mien_models.observe.color.landmarks import topology
from mien_models.simulation.people.face_model import FaceModel
from mien_models.simulation.people.mesh import Material, bump

# fmt: off
OVAL = [10, 297, 284, 389, 454, 361, 397, 379, 400, 152, 176, 150, 172, 132, 234, 162, 54, 67]
# fmt: on
NOSE = [168, 197, 4, 2, 129, 358, 98, 327]
BROWS = [*topology.LEFT_BROW, *topology.RIGHT_BROW]
LIDS = [[topology.refined(point) for point in lids] for lids in (topology.LEFT_LIDS, topology.RIGHT_LIDS)]
OUTER_LIPS, INNER_LIPS = list(topology.OUTER_LIPS), list(topology.INNER_LIPS)
# These keep their places in a smile.
STEADY = [33, 133, 362, 263, 168, 6, 197, 195, 10, 151, 109, 338, 127, 356, 21, 251, 234, 454]
FEATURES = [*OVAL, *NOSE, *BROWS, *LIDS[0], *LIDS[1], *OUTER_LIPS]

# Contours from corner to corner, as a photograph's landmarks and as the model's 68.
_CONTOURS = (
    (LIDS[0][:9], [36, 41, 40, 39]),
    ([LIDS[0][0], *LIDS[0][9:], LIDS[0][8]], [36, 37, 38, 39]),
    (LIDS[1][:9], [42, 47, 46, 45]),
    ([LIDS[1][0], *LIDS[1][9:], LIDS[1][8]], [42, 43, 44, 45]),
    (OUTER_LIPS[:11], [48, 49, 50, 51, 52, 53, 54]),
    ([*OUTER_LIPS[10:], OUTER_LIPS[0]], [48, 59, 58, 57, 56, 55, 54]),
    (INNER_LIPS[:11], [60, 61, 62, 63, 64]),
    ([*INNER_LIPS[10:], INNER_LIPS[0]], [60, 67, 66, 65, 64]),
)
# Points of the mean face's outline and nose that its 68 landmarks miss.
_OUTLINE_MM = {152: (0, 83), 234: (-74, -10), 454: (74, -10), 172: (-58, 48), 397: (58, 48), 10: (0, -88)}
_NOSE_MM = {4: (0, 0), 2: (0, 16), 129: (-19, 6), 358: (19, 6)}


@dataclass(frozen=True, slots=True)
class Correspondence:
    """Ties the landmarks of photographs to places and vertices of the mean face."""

    mean_mm: Float64  # (landmarks, 3) of the photographs, laid over the mean face
    places_mm: Float64  # (landmarks, 2): the same points of the mean face
    vertices: Int64  # (landmarks,) the nearest to each place
    spread: Float32  # (vertices, features): carries moves of `FEATURES` smoothly to the whole mesh

    @classmethod
    def of(cls, model: FaceModel, landmarks_px: list[Float64]) -> "Correspondence":
        mean = np.mean([superimpose(points, landmarks_px[0], FEATURES) for points in landmarks_px], axis=0)
        # Into the sitters' average pose, which faces the camera.
        mean = superimpose(mean, np.mean(landmarks_px, axis=0), FEATURES)
        points = model.mesh.vertices_mm
        marks = points[model.landmarks]
        pairs = [33, 263, 61, 291]
        mean *= np.linalg.norm(marks[[36, 45, 48, 54], :2].std(axis=0)) / np.linalg.norm(
            mean[pairs, :2].std(axis=0)
        )
        mean += marks[[36, 45, 48, 54]].mean(axis=0) - mean[pairs].mean(axis=0)

        known: dict[int, tuple[float, float]] = {**_OUTLINE_MM, **_NOSE_MM}
        for ours, theirs in _CONTOURS:
            across, (x, y) = mean[ours, 0], marks[theirs, :2].T
            x_mm = x[0] + (across - across.min()) / np.ptp(across) * np.ptp(x)
            known |= dict(zip(ours, zip(x_mm, PchipInterpolator(x, y)(x_mm), strict=True), strict=True))
        anchors = [point for point in known if point not in INNER_LIPS]
        warp = RBFInterpolator(mean[anchors, :2], [known[point] for point in anchors], smoothing=5)
        places = warp(mean[:, :2])
        places[list(known)] = list(known.values())

        front = np.flatnonzero((model.vertex_materials == Material.SKIN) & (model.normals[:, 2] < -0.1))
        front = front[points[front, 2] < 100]
        # Of two layers of skin, the nearer is the one in the photograph.
        costs = np.linalg.norm(places[:, None] - points[front, :2], axis=-1) + 0.1 * points[front, 2]
        at = places[FEATURES]
        spread = _covariance(points[:, :2], at) @ np.linalg.inv(_covariance(at, at) + 0.05 * np.eye(len(at)))
        return cls(mean, places, front[costs.argmin(axis=1)], spread.astype(np.float32))


def superimpose(points: Floats, target: Floats, using: list[int]) -> Float64:
    """Turn, scale and move (n, 3) points so that the chosen ones best match the target's."""
    ours, theirs = points[using] - points[using].mean(axis=0), target[using] - target[using].mean(axis=0)
    left, strengths, right = np.linalg.svd(ours.T @ theirs)
    turned = (points - points[using].mean(axis=0)) @ left @ right * strengths.sum() / (ours**2).sum()
    return np.asarray(turned + target[using].mean(axis=0), np.float64)


def _covariance(points_mm: Floats, places_mm: Floats) -> Float64:
    return bump(points_mm[:, None], places_mm, 11.0) + 2 * bump(points_mm[:, None], places_mm, 40.0)
