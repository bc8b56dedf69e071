"""Which parts of a face are hidden in one frame: by a small network in colour, and by shape in depth."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from mien_models.maths.arrays import Float32, Float64, Int64, UInt8, require
from mien_models.maths.convolution import ConvNet
from mien_models.observe.color.thumbnail import THUMBNAIL_SHAPE
from mien_models.observe.depth.range_image import LIVE_GRID
from mien_models.observe.depth.template import face_template
from mien_models.vocabulary import FACE_PARTS, FacePart

# Each half reaches a little past the middle, which a turned mouth crosses.
HALF_SHAPE = (THUMBNAIL_SHAPE[0], 40, 3)
_ROOT_LEVELS = np.sqrt(np.arange(256, dtype=np.float32))
_NOISE_LEVELS = 4.0

# Where each part lies in the range image: top and bottom, then least and most distance from the middle.
_PLACES_MM: dict[FacePart, tuple[float, float, float, float]] = {
    "brows": (-60, -42, 8, 46),
    "eyes": (-42, -24, 16, 46),
    "mouth": (20, 52, 0, 28),
}
_IN_FRONT_MM = 17.0  # of the mean face, which no lips or brows reach
# A hand leaves holes and raised cells. A turned head leaves holes too, in up to half of a part.
_RAISED_WEIGHT = 2.0
_HIDDEN_SHARE = 0.55
_LOG_ODDS_PER_SHARE = 20.0


@dataclass(frozen=True)
class CoverNetwork:
    """Tells from a thumbnail whether the brows, the eyes and the mouth are hidden.

    One network reads each half of the face and the answers add up, so a mirror changes nothing.
    """

    network: ConvNet

    def __post_init__(self) -> None:
        fits = self.network.shape == HALF_SHAPE and self.network.output.dimensions == len(FACE_PARTS)
        require(fits, "the network reads half a thumbnail, and has an output for each part of the face")

    def log_odds(self, thumbnail: UInt8) -> Float64:
        """Give the log-odds that each of `FACE_PARTS` is hidden."""
        left, right = self.network.run(halves(thumbnail))[1]
        return np.asarray(left + right, np.float64)


def halves(thumbnail: UInt8) -> Float32:
    """Cut a thumbnail's halves, the second mirrored, with brightness and contrast taken out."""
    rows, columns, _ = HALF_SHAPE
    mean, spread = (value.item() for value in cv2.meanStdDev(thumbnail.reshape(rows, -1)))
    # The root keeps a dark face's detail beside a white mask.
    table = (_ROOT_LEVELS - mean**0.5) * (2 * mean**0.5 / (spread + _NOISE_LEVELS))
    both = np.concatenate((thumbnail[:, :columns], cv2.flip(thumbnail[:, -columns:], 1)))
    return np.asarray(cv2.LUT(both, table), np.float32).reshape(2, *HALF_SHAPE)


def depth_log_odds(values: Float32) -> list[float]:
    """Give the log-odds that each of `FACE_PARTS` is hidden in a depth reading: missing, or too near."""
    log_odds = []
    for cells, highest_mm in _depth_parts():
        height_mm = values.take(cells)
        missing, raised = np.count_nonzero(np.isnan(height_mm)), np.count_nonzero(height_mm > highest_mm)
        share = (missing + _RAISED_WEIGHT * raised) / len(cells)
        log_odds.append(float(_LOG_ODDS_PER_SHARE * (share - _HIDDEN_SHARE)))
    return log_odds


@cache
def _depth_parts() -> list[tuple[Int64, Float32]]:
    """Each part's cells, and the greatest height at which they can be skin."""
    x_mm, y_mm = LIVE_GRID.coordinates_mm()
    parts = []
    for top, bottom, inner, outer in map(_PLACES_MM.__getitem__, FACE_PARTS):
        cells = np.flatnonzero((top < y_mm) & (y_mm < bottom) & (inner < abs(x_mm)) & (abs(x_mm) < outer))
        parts.append((cells, face_template().height_mm.take(cells) + np.float32(_IN_FRONT_MM)))
    return parts
