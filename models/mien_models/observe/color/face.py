"""A face in one colour picture."""

from dataclasses import dataclass

from mien_models.maths.arrays import Float32, Float64
from mien_models.observe.color.alignment import Alignment
from mien_models.observe.color.landmarks.topology import MESH_POINTS
from mien_models.observe.color.patch import ColorPatch


@dataclass(frozen=True, slots=True)
class ColorFace:
    """Holds no reference to the picture."""

    id: int
    box: tuple[int, int, int, int]  # x, y, width and height, within the picture
    # (520, 3): the mesh, then `topology.REFINED`. z grows away from the camera, at the scale of x and y.
    points_px: Float32
    alignment: Alignment
    patch: ColorPatch
    quality: float  # 0 to 1
    warnings: tuple[str, ...]

    @property
    def landmarks_px(self) -> Float32:
        return self.points_px[:MESH_POINTS]

    @property
    def refined_px(self) -> Float32:
        return self.points_px[MESH_POINTS:]

    @property
    def rotation(self) -> Float64:
        """Against the line of sight, so a face that looks at the camera has none, wherever it is."""
        return self.alignment.rotation
