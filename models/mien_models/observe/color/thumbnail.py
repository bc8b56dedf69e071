"""The face as a small upright colour picture, for networks that read pixels."""

import math

import cv2
import numpy as np

from mien_models.maths.arrays import UInt8
from mien_models.observe.color.alignment import Alignment
from mien_models.observe.color.landmarks.mesh import FaceMesh

THUMBNAIL_SHAPE = (80, 64, 3)  # from mid-forehead to a dropped chin, and cheek to cheek
_SPAN_PX = 40.0  # between the outer eye corners: about 2.2 mm a pixel
# The eyes' inner corners, and the nose's root and base. Their middle stays on the face as the head turns.
_MIDDLE_POINTS = np.array([133, 362, 168, 2])
_MIDDLE_PX = np.array([31.5, 30.0])


def cut_thumbnail(mesh: FaceMesh, alignment: Alignment) -> UInt8:
    """Cut the thumbnail from the mesh's own crop. It is drawn twice as large first, against aliasing."""
    scale = 2 * _SPAN_PX / alignment.span_px
    roll = math.atan2(alignment.rotation[1, 0], alignment.rotation[0, 0])
    turn = scale * np.array([[math.cos(roll), math.sin(roll)], [-math.sin(roll), math.cos(roll)]])
    from_crop = turn @ mesh.to_picture
    from_crop[:, 2] += 2 * _MIDDLE_PX + 0.5 - turn @ mesh.points_px[_MIDDLE_POINTS, :2].mean(axis=0)
    rows, columns, _ = THUMBNAIL_SHAPE
    doubled = cv2.warpAffine(mesh.crop, from_crop, (2 * columns, 2 * rows), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(doubled, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)
