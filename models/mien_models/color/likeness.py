"""Whether two nearby frames show the same face. The mesh alone would follow a stranger across a cut."""

import cv2
import numpy as np

from mien_models.color.face import ColorFace


def likeness(one: ColorFace, other: ColorFace) -> float:
    a, b = (face.patch.levels[2][6:30, 8:28] for face in (one, other))
    return float(np.asarray(cv2.matchTemplate(a, b, cv2.TM_CCOEFF_NORMED))[0, 0])


def same_face(one: ColorFace, other: ColorFace) -> bool:
    return likeness(one, other) > 0.7
