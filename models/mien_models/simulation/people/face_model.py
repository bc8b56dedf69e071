"""ICT-FaceKit in head axes, thinned to what a camera can see."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mien_models.maths.arrays import Bool, Float32, Floats, Int32, Int64
from mien_models.simulation.people.ict import VERTEX_COUNT, FaceKit
from mien_models.simulation.people.mesh import BodyMesh, Material, vertex_normals

Detail = Literal["fine", "medium", "coarse"]

# The kit's vertices at the 68 Multi-PIE landmarks.
# fmt: off
_LANDMARKS = (
    1225, 1888, 1052, 367, 1719, 1722, 2199, 1447, 966, 3661, 4390, 3927, 3924, 2608, 3272, 4088, 3443,
    268, 493, 1914, 2044, 1401, 3615, 4240, 4114, 2734, 2509,
    978, 4527, 4942, 4857, 1140, 2075, 1147, 4269, 3360,
    1507, 1542, 1537, 1528, 1518, 1511, 3742, 3751, 3756, 3721, 3725, 3732,
    5708, 5695, 2081, 0, 4275, 6200, 6213, 6346, 6461, 5518, 5957, 5841,
    5702, 5711, 5533, 6216, 6207, 6470, 5517, 5966,
)
# fmt: on
NOSE_TIP = 30
EYES = (slice(36, 42), slice(42, 48))  # on the picture's left, then its right

# Where each part of the kit ends, its material, and the size of the cells in which its vertices merge.
_PARTS = (
    (6706, Material.SKIN, 0.0),  # face
    (11248, Material.SKIN, 3.5),  # ears, scalp and neck
    (13294, Material.CAVITY, 7.0),
    (14062, Material.HAND, 3.0),  # eye sockets
    (17039, Material.TONGUE, 4.5),
    (21451, Material.TEETH, 2.2),
    (22221, Material.EYE, 3.0),
    (23021, None, 0.0),  # irises are painted on the eyeballs
    (23791, Material.EYE, 3.0),
    (VERTEX_COUNT, None, 0.0),
)


@dataclass(frozen=True, slots=True)
class FaceModel:
    """The mean head with its nose tip at the origin: x right, y down, z away."""

    mesh: BodyMesh
    normals: Float32  # (vertices, 3)
    vertex_materials: Int64
    identity_mm: Float32  # (modes, vertices, 3)
    blendshapes_mm: dict[str, Float32]
    landmarks: Int32  # (68,) vertices
    stand_ins: dict[Detail, Int32]  # the vertex that takes the place of each, where less detail will do

    def lip_gap_mm(self, vertices_mm: Floats) -> Floats:
        """Measure the gap between the lips, of (..., vertices, 3) meshes or offsets."""
        return self._span(vertices_mm, [61, 62, 63], [67, 66, 65])

    def eye_opening_mm(self, vertices_mm: Floats) -> Floats:
        """Measure the mean gap between the lids, of (..., vertices, 3) meshes or offsets."""
        return self._span(vertices_mm, [37, 38, 43, 44], [41, 40, 47, 46])

    def _span(self, vertices_mm: Floats, upper: list[int], lower: list[int]) -> Floats:
        heights = vertices_mm[..., 1]
        return np.asarray(
            (heights[..., self.landmarks[lower]] - heights[..., self.landmarks[upper]]).mean(-1)
        )


def thin(kit: FaceKit) -> FaceModel:
    """Turn the kit into head axes, merge its finest vertices, and drop what no camera sees."""
    flip = np.array([1, -1, -1], np.float32)
    neutral = (kit.neutral_mm - kit.neutral_mm[_LANDMARKS[NOSE_TIP]]) * flip
    part = np.searchsorted([end for end, _, _ in _PARTS], np.arange(VERTEX_COUNT), side="right")
    material = np.array([-1 if kind is None else kind for _, kind, _ in _PARTS])[part]

    cell_mm = np.array([cell for _, _, cell in _PARTS])[part]
    seams = kit.triangles[np.ptp(part[kit.triangles], axis=1) > 0]
    cell_mm[seams.ravel()] = 0
    cell_mm[list(_LANDMARKS)] = 0
    groups = np.column_stack(
        [part, _moving_parts(kit.blendshapes_mm), vertex_normals(neutral, kit.triangles)[:, 2] < 0]
    )
    triangles = _merge(neutral, cell_mm, groups)[kit.triangles]

    kinds = material[kit.triangles].max(axis=1)
    hidden_behind_mm = np.select([kinds == Material.EYE, kinds == Material.TEETH], [49, 62], np.inf)
    visible = (kinds >= 0) & (neutral[triangles, 2].min(axis=1) < hidden_behind_mm)
    visible &= distinct(triangles)
    kept, renumbered = np.unique(triangles[visible], return_inverse=True)
    mesh = BodyMesh(
        neutral[kept], renumbered.reshape(-1, 3).astype(np.int32), kinds[visible].astype(np.uint8)
    )
    return FaceModel(
        mesh,
        vertex_normals(mesh.vertices_mm, mesh.triangles),
        material[kept],
        np.ascontiguousarray(kit.identity_mm[:, kept] * flip),
        {name: shape[kept] * flip for name, shape in kit.blendshapes_mm.items()},
        np.searchsorted(kept, _LANDMARKS).astype(np.int32),
        {
            "fine": np.arange(len(kept), dtype=np.int32),
            "medium": _merge(mesh.vertices_mm, np.full(len(kept), 3.6), groups[kept, :-1]),
            "coarse": _merge(mesh.vertices_mm, np.full(len(kept), 7.0), groups[kept, :-1]),
        },
    )


def distinct(triangles: Int32) -> Bool:
    """Mark the triangles that still have three corners."""
    a, b, c = triangles.T
    return np.asarray((a != b) & (b != c) & (c != a))


def _moving_parts(blendshapes_mm: dict[str, Float32]) -> Int64:
    """Tells the two lips apart, and the two lids, which touch but must not merge."""
    jaw = np.linalg.norm(blendshapes_mm["jawOpen"], axis=1)
    lids = np.linalg.norm(blendshapes_mm["eyeBlink_L"] + blendshapes_mm["eyeBlink_R"], axis=1)
    return np.asarray((jaw > 6).astype(int) + (jaw > 20) + 3 * (lids > 3), np.int64)


def _merge(points_mm: Float32, cell_mm: Floats, groups: Int64) -> Int32:
    """For each vertex, the first of its group in the same cell of a grid. A cell of 0 leaves it alone."""
    alone = np.where(cell_mm > 0, -1, np.arange(len(points_mm)))
    keys = np.column_stack([groups, alone, np.floor(points_mm / np.maximum(cell_mm, 1)[:, None])])
    _, first, merged = np.unique(keys.astype(np.int32), axis=0, return_index=True, return_inverse=True)
    return first[merged.ravel()].astype(np.int32)
