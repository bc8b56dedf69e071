"""The `paper` profile's features, frame by frame: alignment, normalisation and motion of the level curves."""

from dataclasses import dataclass

import cv2
import numpy as np

from mien_models.maths.arrays import Float32, Float64
from mien_models.observe.depth.level_curves import FEATURES, SIZE_PX, Curves, chamfer_distances, level_curves
from mien_models.observe.depth.range_image import Grid, range_image
from mien_models.observe.depth.tracker import Head

EYE_LEVEL = 0.4

# The face area is an ellipse about the nose tip, for eyes that lie like this from it.
_HALF_WIDTH_MM, _HALF_HEIGHT_MM = 70.0, 90.0
_EYE_ASIDE_MM, _EYE_ABOVE_MM = 32.0, 29.0
_PITCH_MM = 2.0
_SMOOTHING_MM = 2.4  # fills small holes, and halves the flicker of the curves on a still face
_OUTSIDE = np.hypot(*(np.indices((SIZE_PX, SIZE_PX)) - (SIZE_PX - 1) / 2)) > SIZE_PX / 2


@dataclass(frozen=True)
class Proportions:
    """Measured once for a sequence. A scale that followed each blink would move every curve."""

    nose_mm: Float64  # in the tracked head's axes
    scale: float  # of the face area
    eye_depth_mm: float  # behind the nose tip


class CurveMotion:
    """How one head's level curves move. Each frame's curves are made once, and kept for the next."""

    def __init__(self) -> None:
        self._proportions: Proportions | None = None
        self._curves: Curves | None = None

    def step(self, head: Head, marks_mm: Float64 | None) -> Float32 | None:
        """Return the Chamfer distances from the frame before: zeros at first, and None for a hidden face."""
        heights = self.normalise(head, marks_mm)
        if heights is None:
            return None
        before, self._curves = self._curves, level_curves(heights)
        return np.zeros(FEATURES, np.float32) if before is None else chamfer_distances(before, self._curves)

    def normalise(self, head: Head, marks_mm: Float64 | None) -> Float32 | None:
        """Make the 200×200 range image: the nose tip in the middle at 1, eyes at 0.4, NaN off the face."""
        self._proportions = self._proportions or _measure(head, marks_mm)
        return None if self._proportions is None else _normalised(head, self._proportions)


def _normalised(head: Head, proportions: Proportions) -> Float32:
    height_mm = _heights_mm(head, proportions.nose_mm, proportions.scale)
    seen = np.isfinite(height_mm)
    known = np.dstack([np.where(seen, height_mm, 0), seen]).astype(np.float32)
    smooth = cv2.GaussianBlur(known, (0, 0), _SMOOTHING_MM / _PITCH_MM)
    resized = np.asarray(cv2.resize(smooth, (SIZE_PX, SIZE_PX), interpolation=cv2.INTER_LINEAR), np.float32)
    weights = np.where(_OUTSIDE | (resized[..., 1] < 0.25), np.float32(np.nan), resized[..., 1])
    return np.asarray(1 + (1 - EYE_LEVEL) / proportions.eye_depth_mm * resized[..., 0] / weights, np.float32)


def _grid(scale: float) -> Grid:
    rows, columns = round(2 * _HALF_HEIGHT_MM / _PITCH_MM), round(2 * _HALF_WIDTH_MM / _PITCH_MM)
    pitch_mm = scale * _PITCH_MM
    return Grid(rows, columns, -pitch_mm * (columns - 1) / 2, -pitch_mm * (rows - 1) / 2, pitch_mm)


def _heights_mm(head: Head, nose_mm: Float64, scale: float) -> Float32:
    rotation = head.fit.rotation
    return range_image(head.patch, rotation, head.fit.position_mm + rotation @ nose_mm, _grid(scale))


def _measure(head: Head, marks_mm: Float64 | None) -> Proportions | None:
    """Where the data set marks no eyes and nose, they lie where they do on the mean face.

    Their depths are read from the surface in either case. None if they can't be seen.
    """
    nose_mm = np.zeros(3)
    eyes_mm = np.array([[-_EYE_ASIDE_MM, -_EYE_ABOVE_MM, 0], [_EYE_ASIDE_MM, -_EYE_ABOVE_MM, 0]])
    if marks_mm is not None:
        in_head_mm = (marks_mm - head.fit.position_mm) @ head.fit.rotation
        nose_mm, eyes_mm = in_head_mm[2] * (1, 1, 0), in_head_mm[:2] - in_head_mm[2]
    scale = float(np.clip(abs(eyes_mm[0, 0] - eyes_mm[1, 0]) / (2 * _EYE_ASIDE_MM), 0.7, 1.3))
    height_mm = _heights_mm(head, nose_mm, scale)
    x_mm, y_mm = _grid(scale).coordinates_mm()
    from_eyes_mm = np.min([np.hypot(x_mm - x, y_mm - y) for x, y, _ in eyes_mm], axis=0)
    at_nose = height_mm[np.isfinite(height_mm) & (np.hypot(x_mm, y_mm) < 10)]
    at_eyes = height_mm[np.isfinite(height_mm) & (from_eyes_mm < 8)]
    if not (at_nose.size and at_eyes.size):
        return None
    tip_mm = float(at_nose.max())
    return Proportions(nose_mm - (0, 0, tip_mm), scale, max(tip_mm - float(np.median(at_eyes)), 10.0))
