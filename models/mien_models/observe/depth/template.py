"""The generic face that depth is fitted to, in head axes with the nose tip at the origin."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mien_models.maths.arrays import Float32, Float64
from mien_models.storage import Format

TEMPLATE_PATH = Path(__file__).with_name("face_template.safetensors")


@dataclass(frozen=True)
class FaceTemplate:
    """The mean face and how people differ from it.

    Points are ordered so that any leading run of them covers the whole face. The first is the nose tip.
    """

    points_mm: Float64  # (points, 3)
    normals: Float64  # (points, 3), out of the face
    modes_mm: Float64  # (points, 3, modes): how people differ, per standard deviation
    slack_mm: Float64  # (points,) what the modes leave unexplained along the normal; large where skin moves
    relief_mm: Float64  # (points,) what is left of the face without its best-fitting smooth bulge
    # (rows, columns) of `range_image.LIVE_GRID`:
    height_mm: Float32  # the mean face
    rigidity: Float32  # 1 where expressions move nothing, falling to 0
    coverage: Float32  # 1 on the face, 0 beside it


TEMPLATE_FORMAT = Format("template", 1, FaceTemplate)


@cache
def face_template() -> FaceTemplate:
    """Load the template that ships with Mien, once for each process."""
    return TEMPLATE_FORMAT.from_bytes(TEMPLATE_PATH.read_bytes(), TEMPLATE_PATH.name)
