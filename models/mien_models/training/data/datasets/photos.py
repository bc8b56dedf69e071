"""Telling a folder of unrelated photos from the frames of a film, and naming whoever is in a photo."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from mien_sensors import files
from mien_sensors.errors import InputError
from mien_sensors.recordings.image_decoder import read_color

_PAIRS = 7
_GLANCE_PX = (48, 48)
# Neighbours correlate by 0.94 from a camera that is swung round, and by 0.78 for two people in one studio.
_LEAST_LIKENESS = 0.87
_MAX_PHOTO_BYTES = 1 << 30


def are_frames(images: Sequence[Path]) -> bool:
    """Whether each picture looks like the next. Names can't tell: collections of photos are numbered too."""
    likenesses = []
    for first in np.unique(np.linspace(0, len(images) - 2, _PAIRS, dtype=int)) if len(images) > 1 else ():
        with suppress(InputError):  # it is reported when the take is read
            likenesses.append(_likeness(images[first], images[first + 1]))
    return not likenesses or bool(np.median(likenesses) >= _LEAST_LIKENESS)


def stranger_in(photo: Path) -> str:
    """Name a photo's subject by its content, so that a model knows it again wherever it is moved."""
    return f"photo {hashlib.sha256(files.read_bytes(photo, _MAX_PHOTO_BYTES)).hexdigest()[:12]}"


def _likeness(one: Path, other: Path) -> float:
    pictures = read_color(one), read_color(other)
    if pictures[0].shape != pictures[1].shape:
        return 0.0
    first, second = (
        cv2.resize(each, _GLANCE_PX, interpolation=cv2.INTER_AREA).mean(axis=2) for each in pictures
    )
    # The 1 keeps two blank pictures alike.
    return float(1 - (first - second).var() / (first.var() + second.var() + 1))
