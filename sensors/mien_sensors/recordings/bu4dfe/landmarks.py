"""`.bnd` files: 83 marked points, a row of `vertex x y z` each."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mien_sensors.errors import SourceError
from mien_sensors.files import read_text

_POINTS = 83
_SPACES = str.maketrans(';|"', "   ")
_EYES = (slice(0, 8), slice(8, 16))
_NOSE = slice(36, 48)
_MOUTH = slice(48, 68)
# The nose's points run round its base, and none is on the tip, which lies this near to their middle.
_TIP_REACH_MM = 40.0


def read_landmarks(path: Path) -> NDArray[np.float64]:
    """Read the points as (83, 3), in the mesh's own coordinates. Rows after these are ignored."""
    points: list[list[float]] = []
    for number, line in enumerate(read_text(path, limit_bytes=1 << 20).translate(_SPACES).splitlines(), 1):
        # Four values that are apart without their commas have decimal commas.
        apart = len(words := line.split()) >= 4 and not words[0].endswith(",")
        cells = line.replace(",", "." if apart else " ").split()
        if len(points) == _POINTS or len(cells) < 2 or not cells[0][0].isdigit():
            continue
        try:
            x, y, z = map(float, cells[1:4])
        except ValueError as error:
            raise SourceError(f"{path}: line {number} is not `vertex x y z`") from error
        points.append([x, y, z])
    if len(points) < _POINTS or not np.abs(points).max() < 1e9:
        raise SourceError(f"{path} doesn't hold {_POINTS} rows of `vertex x y z`")
    return np.array(points)


def eyes_and_nose(
    landmarks_mm: NDArray[np.float32], vertices_mm: NDArray[np.float32]
) -> NDArray[np.float64] | None:
    """Place the eye centres and the nose tip, or return None where the points fit no face on this mesh.

    The result is (3, 3) in the camera's axes, with the eye on the picture's left first.
    """
    left, right = sorted((landmarks_mm[eye].mean(axis=0) for eye in _EYES), key=lambda centre: centre[0])
    forward = np.cross(landmarks_mm[_MOUTH].mean(axis=0) - left, right - left)
    middle = landmarks_mm[_NOSE].mean(axis=0)
    strip = vertices_mm.compress(np.abs(vertices_mm[:, 0] - middle[0]) < _TIP_REACH_MM / 2, axis=0)
    nose = strip[np.square(strip - middle).sum(axis=1) < _TIP_REACH_MM**2]
    if not len(nose) or not 35 < np.linalg.norm(right - left) < 100:
        return None
    return np.array([left, right, nose[np.argmax(nose @ forward)]], np.float64)
