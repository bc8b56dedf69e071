"""Changes to a face that hide nothing, though they could be taken for a cover."""

import cv2
import numpy as np

from mien_models.observe.color.landmarks.mesh import CROP_SIZE
from mien_models.observe.color.landmarks.topology import INNER_LIPS
from mien_models.training.default.cover.canvas import (
    LOWER_LIP,
    NOSE_ROOT,
    SIZE,
    UPPER_LIP,
    Canvas,
    flat,
    heading,
    shaded,
)

_ROWS, _COLUMNS = np.indices(SIZE, dtype=np.float32)
_PARTED = 0.05  # in spans


def gape(canvas: Canvas) -> None:
    """Pull parted lips wide open, as in a shout, which few everyday photos show."""
    points, random = canvas.points, canvas.random
    (middle, upper), lower = points[UPPER_LIP].tolist(), float(points[LOWER_LIP, 1])
    if lower - upper < _PARTED * canvas.span:
        return
    drop_px = min(canvas.span * random.uniform(0.1, 0.4), 4 * (lower - upper))
    reach_px = 0.65 * float(np.ptp(points[list(INNER_LIPS), 0])) + 1
    across = np.exp(-(((_COLUMNS[0] - middle) / reach_px) ** 2))
    start = upper + random.uniform(0.2, 0.6) * (lower - upper)  # the upper teeth stay as they are
    down = np.clip((_ROWS - start) / (lower - start + drop_px * across), 0, 1)
    rows = np.asarray(_ROWS - drop_px * across * down, np.float32)
    canvas.pixels = np.asarray(cv2.remap(canvas.pixels, _COLUMNS, rows, cv2.INTER_LINEAR), np.uint8)
    depth = random.uniform(0.6, 1) * np.clip(14 * down * (1 - down) * (across - 0.62), 0, 1)
    tongue = random.uniform(0, 0.8) * np.clip(3 * down - random.uniform(0.5, 2), 0, 1)
    inside = shaded(flat(canvas.skin * (0.75, 0.65, 1)), random.uniform(0.08, 0.3) + tongue)
    share = depth.astype(np.float32)
    canvas.pixels = np.asarray(cv2.blendLinear(inside, canvas.pixels, share, 1 - share), np.uint8)
    below = points[:, 1] > start
    points[below, 1] += drop_px * np.exp(-(((points[below, 0] - middle) / reach_px) ** 2))


def shadow(canvas: Canvas) -> None:
    """Throw a shadow with a hard or soft edge over part of the face, most often one side."""
    random = canvas.random
    angle = random.uniform(0, 2 * np.pi) if random.random() < 0.4 else random.choice((-1, 1)) * np.pi / 2
    (x, y), (across, down) = canvas.near(canvas.points[NOSE_ROOT] + (0, 15), 0.15), heading(angle)
    depth = np.clip(((_COLUMNS - x) * across + (_ROWS - y) * down) / random.uniform(1, 25) + 0.5, 0, 1)
    canvas.shade(1 - random.uniform(0.35, 0.8) * depth)


def crop_tightly(canvas: Canvas) -> None:
    """End the picture close to the face. Beyond its edge, the last pixels repeat or all is black."""
    random, points = canvas.random, canvas.points
    margins_px = canvas.span * random.uniform((-0.1, -0.25, -0.1, -0.2), 0.15)
    gaps_px = np.concatenate((points.min(axis=0), CROP_SIZE - points.max(axis=0)))
    left, top, right, bottom = (gaps_px - margins_px).clip(1, 64).astype(int).tolist()
    border = cv2.BORDER_REPLICATE if random.random() < 0.7 else cv2.BORDER_CONSTANT
    kept = canvas.pixels[top:-bottom, left:-right]
    canvas.pixels = np.asarray(cv2.copyMakeBorder(kept, top, bottom, left, right, border), np.uint8)
