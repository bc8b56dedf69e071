"""Lids and brows from the iris network, which follows blinks that the mesh hardly sees."""

import math
from dataclasses import dataclass

import numpy as np

from mien_models.arrays import Float32, UInt8
from mien_models.color.mesh import Mesh, place
from mien_models.color.networks import network
from mien_models.color.region import Region
from mien_models.color.topology import INNER_EYE_CORNERS, OUTER_EYE_CORNERS

_CROP_SIZE = 64
_REGION_PER_EYE = 2.3
# The network's contour points that match the lids and brow of `topology.REFINED`.
_LIDS_AND_BROW = np.array([*range(16), 50, 51, 52, 53, 69, 64, 65, 66, 67, 68])


@dataclass(frozen=True, slots=True)
class Eye:
    """The network's latest answer, with the look of the eye that it was given."""

    look: Float32
    contour: Float32  # (26, 3), in the pixels of the eye's crop


def refine_eye(pixels: UInt8, mesh: Mesh, side: int, previous: Eye | None) -> tuple[Float32, Eye]:
    """The (26, 3) lid and brow points of the left (0) or right (1) eye, in the picture's pixels."""
    region = _eye_region(mesh.points_px, side)
    # The network knows only left eyes.
    crop = region.crop(pixels, _CROP_SIZE, mirrored=bool(side))
    contour, _ = network("iris_landmark").run(crop, mesh.gain)
    eye = Eye(contour, contour.reshape(-1, 3)[_LIDS_AND_BROW])
    points_px = eye.contour.copy()
    place(points_px, region.to_picture(_CROP_SIZE, mirrored=bool(side)))
    return points_px, eye


def _eye_region(points_px: Float32, side: int) -> Region:
    outer_x, outer_y, _ = points_px[OUTER_EYE_CORNERS[side]].tolist()
    inner_x, inner_y, _ = points_px[INNER_EYE_CORNERS[side]].tolist()
    rightwards = -1 if side else 1
    across, down = rightwards * (inner_x - outer_x), rightwards * (inner_y - outer_y)
    width = max(math.hypot(across, down), 1.0)
    return Region(
        (outer_x + inner_x) / 2, (outer_y + inner_y) / 2, width * _REGION_PER_EYE, math.atan2(down, across)
    )
