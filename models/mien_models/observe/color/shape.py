"""The 28 feature points of Tong, Chen and Ji (section 3.2), as a 2D and a 3D shape."""

import numpy as np

from mien_models.maths.arrays import Float32
from mien_models.observe.color.face import ColorFace
from mien_models.observe.color.landmarks.topology import refined
from mien_models.observe.color.patch import SPAN_PX

_EYE_CORNERS = (33, 133, 362, 263)
_NOSE = (168, 4, 98, 2, 327, 195)  # root, tip, left wing, base, right wing and bridge
_BROWS = (70, 105, 107, 336, 334, 300)
_LIDS = tuple(refined(point) for point in (159, 145, 386, 374))
_MOUTH = (61, 39, 13, 269, 291, 405, 14, 181)  # the two middle points lie on the lips' inner edges
SHAPE_POINTS = np.array(_EYE_CORNERS + _NOSE + _BROWS + _LIDS + _MOUTH)

# Rows of a shape. Expressions hardly move the global points.
GLOBAL = tuple(range(10))
BROWS = tuple(range(10, 16))
EYES = tuple(range(16, 20))
MOUTH = tuple(range(20, 28))


def shape_2d(face: ColorFace) -> Float32:
    """Give the (28, 2) shape in eye spans from the global points' centre. Only roll is taken out."""
    upright = face.patch.from_picture[:, :2].T / SPAN_PX
    shape = face.points_px[SHAPE_POINTS, :2] @ upright
    return np.asarray(shape - shape[: len(GLOBAL)].sum(axis=0) / len(GLOBAL), np.float32)


def shape_3d(face: ColorFace) -> Float32:
    """Give the (28, 3) shape in the head's axes, in eye spans. Its mean at rest is the personal shape."""
    return face.alignment.frontal.take(SHAPE_POINTS, axis=0)
