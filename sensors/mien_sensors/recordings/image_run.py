"""Telling the frames of one recording from a folder of unrelated pictures."""

import re
import statistics
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from mien_sensors.errors import SourceError
from mien_sensors.recordings.image_decoder import read_color, stored_size

_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)")
# A recording may have lost some frames, and may have a cut.
_LEAST_EVEN_STEPS = 0.8
_MOST_UNLIKE_PAIRS = 0.25
_PLACES_COMPARED = 3
_PAIRS_IN_A_ROW = 3
_SIDE_PX = 96
_MIDDLE = np.s_[_SIDE_PX // 4 : -_SIDE_PX // 4, _SIDE_PX // 4 : -_SIDE_PX // 4]
_DETAIL_PX = 2.0
# Neighbouring frames of real videos stay under 0.2, and aligned studio portraits of two people over 0.27.
_UNLIKE = 0.22


def why_no_sequence(paths: Sequence[Path]) -> str | None:
    """Say why these images, in this order, aren't the frames of one recording. None means that they are."""
    if not _count_evenly([path.stem for path in paths]):
        return "their names aren't one numbered run"
    if _neighbours_differ(paths):
        return "neighbours look unrelated"
    return "their sizes differ" if _sizes_differ(paths) else None


def _count_evenly(stems: Sequence[str]) -> bool:
    """Whether the names differ in one number alone, which rises in like steps. It may be a time."""
    parts = [_NUMBER.split(stem.casefold()) for stem in stems]
    if len({len(one) for one in parts}) > 1:
        return False
    varying = [at for at, column in enumerate(zip(*parts, strict=True)) if len(set(column)) > 1]
    if len(varying) != 1 or varying[0] % 2 == 0:
        return False
    steps = [float(b - a) for a, b in pairwise(Decimal(one[varying[0]]) for one in parts)]
    usual = statistics.median_low(steps)
    uneven = sum(not usual / 2 < step < usual * 3 / 2 for step in steps)
    # One lost frame doesn't break even a short run.
    return min(steps) > 0 and uneven <= max((1 - _LEAST_EVEN_STEPS) * len(steps), len(steps) > 2)


def _sizes_differ(paths: Sequence[Path]) -> bool:
    sizes = set()
    for path in paths:
        with suppress(SourceError):  # it is reported when its turn comes
            sizes.add(stored_size(path))
        if len(sizes) > 1:
            return True
    return False


def _neighbours_differ(paths: Sequence[Path]) -> bool:
    # In rows, so that a folder with two or three pictures of each person shows its changes.
    starts = np.linspace(0, max(len(paths) - 1 - _PAIRS_IN_A_ROW, 0), _PLACES_COMPARED, dtype=int).tolist()
    firsts = sorted(
        {min(start + step, len(paths) - 2) for start in starts for step in range(_PAIRS_IN_A_ROW)}
    )
    thumbnail, unlike = cache(_thumbnail), 0
    for first in firsts:
        with suppress(SourceError):
            unlike += _unlikeness(thumbnail(paths[first]), thumbnail(paths[first + 1])) > _UNLIKE
        if unlike > _MOST_UNLIKE_PAIRS * len(firsts):
            return True
    return False


def _thumbnail(path: Path) -> NDArray[np.uint8]:
    small = cv2.resize(read_color(path), (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), np.uint8)


def _unlikeness(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> float:
    """The share of fine detail that motion doesn't explain: 0 for the same picture, 1 for unrelated ones.

    The middle is also judged alone, as different people may sit before one background.
    """
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = finder.calc(first, second, None)  # type: ignore[call-overload]
    rows, columns = np.indices(first.shape, np.float32)
    moved = cv2.remap(
        second, columns + flow[..., 0], rows + flow[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    pictures = np.array([first, moved], np.float32)
    a, b = (picture - cv2.GaussianBlur(picture, (0, 0), _DETAIL_PX) for picture in pictures)
    unexplained, detail = (a - b) ** 2, a**2 + b**2 + 1  # a grey level of noise is no detail
    return float(max(unexplained[part].sum() / detail[part].sum() for part in (np.s_[:], _MIDDLE)))
