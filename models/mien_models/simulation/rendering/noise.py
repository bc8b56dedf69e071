"""Noise cut from sheets that are drawn once, which is far quicker than drawing it for every frame."""

import math
from functools import lru_cache

import cv2
import numpy as np

from mien_models.maths.arrays import Float32

_SHEET_PX = 1024


def noise(rng: np.random.Generator, shape: tuple[int, ...], grain_px: float = 0.0) -> Float32:
    """Draw a read-only (height, width) image of unit variance, correlated over `grain_px`."""
    side = _SHEET_PX * (1 + (max(shape) + 200) // _SHEET_PX)
    top, left = rng.integers(side - shape[0]), rng.integers(side - shape[1])
    return _sheet(_nearest_grain_px(grain_px), side)[top : top + shape[0], left : left + shape[1]]


def _nearest_grain_px(grain_px: float) -> float:
    """Steps of √2 keep the sheets few."""
    return float(2 ** (round(2 * math.log2(grain_px)) / 2)) if grain_px > 0.25 else 0.0


@lru_cache(maxsize=24)
def _sheet(grain_px: float, side: int) -> Float32:
    sheet = np.random.default_rng(int(grain_px * 10)).standard_normal((side, side), np.float32)
    if grain_px:
        sheet = np.asarray(cv2.GaussianBlur(sheet, (0, 0), grain_px), np.float32)
        sheet /= sheet.std()
    sheet.flags.writeable = False
    return sheet
