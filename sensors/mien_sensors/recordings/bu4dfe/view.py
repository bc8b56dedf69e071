"""A mesh as a depth camera in front of it would see it."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from mien_sensors.frame import ColorImage, DepthImage, Intrinsics
from mien_sensors.rasterise import paint, rasterise
from mien_sensors.recordings.bu4dfe.vrml import Mesh

# 0.75 mm a pixel at the face, finer than the scanner's vertices, and 36 cm from top to bottom.
CAMERA = Intrinsics(480, 480, 800.0, 800.0, 239.5, 239.5)
DISTANCE_MM = 600.0
UNIT_MM = 0.05
# The scene has y up and z toward the viewer.
_SCENE_TO_CAMERA = np.diag([1.0, -1.0, -1.0])
_FACE_SIZE_MM = (50.0, 2000.0)
_MOST_LAYERS = 200


@dataclass(frozen=True, slots=True)
class Viewpoint:
    """Where the camera stands. One serves a whole sequence, so that the head's own motion is kept."""

    offset_mm: NDArray[np.float32]

    @classmethod
    def facing(cls, mesh: Mesh) -> Self:
        """Stand in front of the nearest third of the scan, which is the face and not the shoulders."""
        points = cls(np.zeros(3, np.float32)).place(mesh, mesh.vertices)
        nose_z, face_z = np.percentile(points[:, 2], [0.5, 33])
        x, y, _ = np.median(points[points[:, 2] <= face_z], axis=0)
        return cls(np.array([-x, -y, DISTANCE_MM - nose_z], np.float32))

    def place(self, mesh: Mesh, points: NDArray[np.floating]) -> NDArray[np.float32]:
        """Move points from the mesh's own coordinates to the camera's."""
        matrix = np.column_stack([_SCENE_TO_CAMERA @ mesh.to_scene, self.offset_mm])
        placed = cv2.transform(points.astype(np.float32, copy=False)[None], matrix)
        return np.asarray(placed, np.float32).reshape(-1, 3)


def render(
    mesh: Mesh, vertices_mm: NDArray[np.float32], texture: NDArray[np.uint8], time_s: float
) -> tuple[DepthImage, ColorImage]:
    """Draw a mesh whose vertices are placed before the camera. Raises `ValueError` for what is no scan."""
    _require_scan(vertices_mm, mesh.triangles)
    fragments = rasterise(vertices_mm, mesh.triangles, CAMERA)
    height, width = texture.shape[:2]
    texels_px = np.empty_like(mesh.texture_points)
    texels_px[:, 0] = np.clip(mesh.texture_points[:, 0] * width - 0.5, 0, width - 1)
    texels_px[:, 1] = np.clip((1 - mesh.texture_points[:, 1]) * height - 0.5, 0, height - 1)
    steps = np.minimum(fragments.depth_mm * (1 / UNIT_MM) + 0.5, 65535).astype(np.uint16)
    return (
        DepthImage(steps, UNIT_MM, CAMERA, time_s),
        ColorImage(paint(fragments, mesh.texture_triangles, texels_px, texture), CAMERA, time_s),
    )


def _require_scan(vertices_mm: NDArray[np.float32], triangles: NDArray[np.int32]) -> None:
    """Judged on a sample. Scrambled triangles would each cover the picture, and take minutes to draw."""
    step = len(triangles) // 256 + 1
    corners = vertices_mm[triangles[::step]][..., :2]
    size_mm = float(np.ptp(corners, axis=(0, 1)).max())
    if not _FACE_SIZE_MM[0] < size_mm < _FACE_SIZE_MM[1]:
        raise ValueError(f"it is {size_mm:.3g} units across, and a face is expected in millimetres")
    if np.ptp(corners, axis=1).prod(axis=1).sum() * step > _MOST_LAYERS * size_mm**2:
        raise ValueError("its triangles are scrambled")
