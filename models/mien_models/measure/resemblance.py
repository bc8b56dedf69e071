"""Whether two readings show the same person, whatever their expression, pose and light.

This tells apart the few people who come before one camera. It would not pick anyone out of a crowd.
"""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from mien_models.maths.arrays import Float32
from mien_models.maths.projection import Projection
from mien_models.observe.depth.template import face_template
from mien_models.observe.readings import SHAPE_2D, as_range_image
from mien_models.storage import Format
from mien_models.vocabulary import Input

RESEMBLANCE_PATH = Path(__file__).with_name("resemblance.safetensors")

# Where a face lies among all faces, for each input that sees it.
Signature = dict[Input, Float32]


@dataclass(frozen=True)
class Resemblance:
    """For each input, the directions in which people differ more than one person's readings do.

    They are scaled so that two people hardly ever come within 1 of each other.
    """

    projections: dict[Input, Projection]


RESEMBLANCE_FORMAT = Format("resemblance", 1, Resemblance)


def traits(name: Input, values: Float32) -> Float32:
    """Select the part of a reading that can tell people apart. Holes in depth count as the mean face."""
    if name == "color":
        return values[: SHAPE_2D.start]
    template = face_template()
    relief_mm = np.nan_to_num(as_range_image(values) - template.height_mm).clip(-15, 15) * template.coverage
    return np.asarray(cv2.pyrDown(relief_mm), np.float32).reshape(-1)


def signature_of(values: dict[Input, Float32]) -> Signature:
    """Place a face among all faces. A colour reading counts only if it has the whole Gabor bank."""
    projections = _resemblance().projections
    points = {name: projections[name].transform(traits(name, one)) for name, one in values.items()}
    return {name: np.asarray(point, np.float32) for name, point in points.items() if np.isfinite(point).all()}


def unlikeness(one: Signature, other: Signature) -> float:
    """Compare two faces: below 1 they are one person's. Infinite if no input saw both."""
    distances = [math.dist(one[name], other[name]) for name in one.keys() & other.keys()]
    return sum(distances) / len(distances) if distances else math.inf


@cache
def _resemblance() -> Resemblance:
    return RESEMBLANCE_FORMAT.from_bytes(RESEMBLANCE_PATH.read_bytes(), RESEMBLANCE_PATH.name)
