"""The plane that every skin texture shares: the mean face, seen from the front."""

import cv2
import numpy as np

from mien_models.maths.arrays import Float32, Floats

TEXEL_MM = 0.6
COLUMNS, ROWS = 280, 384
ORIGIN_MM = np.array([-(COLUMNS - 1) / 2 * TEXEL_MM, -126.0])


def texels(points_mm: Floats) -> Float32:
    """Give the columns and rows of (..., 2 or 3) points."""
    return np.asarray((points_mm[..., :2] - ORIGIN_MM) / TEXEL_MM, np.float32)


def grid_mm(step: int = 1) -> Float32:
    """Give the (rows, columns, 2) centres of blocks of `step` texels, for `enlarge`."""
    columns, rows = np.meshgrid(np.arange(0, COLUMNS, step), np.arange(0, ROWS, step))
    return np.asarray((np.dstack([columns, rows]) + (step - 1) / 2) * TEXEL_MM + ORIGIN_MM, np.float32)


def enlarge(image: Floats) -> Float32:
    """Resize a coarse image to the whole atlas."""
    return np.asarray(cv2.resize(image.astype(np.float32), (COLUMNS, ROWS)), np.float32)


def blur(image: Floats, sigma_mm: float) -> Float32:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma_mm / TEXEL_MM), np.float32)


def region(outline_mm: Floats, grow_mm: float, soft_mm: float) -> Float32:
    """Make a mask that is 1 inside the outline, fading over `soft_mm` to 0 at `grow_mm` outside it."""
    inside = np.zeros((ROWS, COLUMNS), np.uint8)
    cv2.fillPoly(inside, [np.rint(texels(outline_mm)).astype(np.int32)], (1,))
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 5) - cv2.distanceTransform(1 - inside, cv2.DIST_L2, 5)
    return np.clip((depth * TEXEL_MM + grow_mm) / soft_mm, 0, 1).astype(np.float32)
