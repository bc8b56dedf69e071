"""Lids and brows from the iris network, which follows blinks that the mesh hardly sees."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mien_models.arrays import Float32, UInt8
from mien_models.color.mesh import Mesh, place
from mien_models.color.networks import network
from mien_models.color.region import Region
from mien_models.color.topology import INNER_EYE_CORNERS, OUTER_EYE_CORNERS
from mien_sensors.jit import kernel

_CROP_SIZE = 64
_REGION_PER_EYE = 2.3
# The network's contour points that match the lids and brow of `topology.REFINED`.
_LIDS_AND_BROW = np.array([*range(16), 50, 51, 52, 53, 69, 64, 65, 66, 67, 68])
# While an eye's look stays this close (RMS) to the one last given to the network, its answer stands. On real
# video that spares about 70% of runs, and moves lids less than the network's own frame-to-frame noise does.
_UNCHANGED = 0.085
_FAINTEST_CONTRAST = 0.02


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
    look = _look(crop, mesh.level)
    if previous and cv2.norm(look, previous.look) < _UNCHANGED * math.sqrt(look.size):
        eye = previous
    else:
        contour, _ = network("iris_landmark").run(crop, mesh.gain)
        eye = Eye(look, contour.reshape(-1, 3)[_LIDS_AND_BROW])
    points_px = eye.contour.copy()
    place(points_px, region.to_picture(_CROP_SIZE, mirrored=bool(side)))
    return points_px, eye


def _look(crop: UInt8, level: float) -> Float32:
    """The eye and its brow in 12 × 5 cells, at unit contrast."""
    look = np.empty((12, 5), np.float32)
    _average_cells(crop, _FAINTEST_CONTRAST * max(level, 1.0), look)
    return look


@kernel
def _average_cells(crop: UInt8, faintest: float, look: Float32) -> None:
    total = squares = 0.0
    for row in range(look.shape[0]):
        for column in range(look.shape[1]):
            green = 0
            for y in range(4 * row, 4 * row + 4):
                for x in range(12 + 8 * column, 20 + 8 * column):
                    green += crop[y, x, 1]
            look[row, column] = green / 32
            total, squares = total + green / 32, squares + (green / 32) ** 2
    mean = total / look.size
    contrast = math.sqrt(max(squares / look.size - mean**2, 0.0)) + faintest
    for row in range(look.shape[0]):
        for column in range(look.shape[1]):
            look[row, column] = (look[row, column] - mean) / contrast


def _eye_region(points_px: Float32, side: int) -> Region:
    outer_x, outer_y, _ = points_px[OUTER_EYE_CORNERS[side]].tolist()
    inner_x, inner_y, _ = points_px[INNER_EYE_CORNERS[side]].tolist()
    rightwards = -1 if side else 1
    across, down = rightwards * (inner_x - outer_x), rightwards * (inner_y - outer_y)
    width = max(math.hypot(across, down), 1.0)
    return Region(
        (outer_x + inner_x) / 2, (outer_y + inner_y) / 2, width * _REGION_PER_EYE, math.atan2(down, across)
    )
