"""The surfaces of painted things."""

import cv2
import numpy as np

from mien_models.maths.arrays import Float64, UInt8
from mien_models.training.default.cover.canvas import SIZE, Canvas, flat, mottle, oval, shaded, stroke, whole

# Blue, green and red: surgical blue and green, white, black and grey.
_USUAL_COLORS = ((230, 200, 150), (200, 205, 140), (238, 235, 232), (238, 235, 232), (28, 25, 25), (120,) * 3)


def any_color(canvas: Canvas) -> Float64:
    """Draw a colour in the face's light. Some are the skin's own."""
    random, kind = canvas.random, canvas.random.random()
    if kind < 0.1:
        return canvas.skin * random.lognormal(0, 0.2) * random.lognormal(0, 0.06, 3)
    if kind < 0.65:
        usual = _USUAL_COLORS[random.integers(len(_USUAL_COLORS))]
        return canvas.light * random.lognormal(0, 0.05, 3) * usual
    return canvas.light * random.uniform(10, 255, 3) * random.uniform(0.4, 1)


def fabric(canvas: Canvas, patterned: float) -> UInt8:
    """Draw an unevenly lit surface, which has a pattern with the given probability."""
    random = canvas.random
    colors = _pattern(canvas) if random.random() < patterned else flat(any_color(canvas))
    folds = (int(random.integers(4, 14)), int(random.integers(6, 30)))
    gains = mottle(random, (4, 4), random.uniform(0.05, 0.3)) * mottle(random, folds, random.uniform(0, 0.12))
    return shaded(colors, gains)


def _pattern(canvas: Canvas) -> UInt8:
    random, colors = canvas.random, flat(any_color(canvas))
    inks = [any_color(canvas) for _ in range(random.integers(1, 4))]
    match random.integers(5):
        case 0:  # stripes or checks
            period_px = random.uniform(5, 28)
            for ink in inks[:2]:
                along = random.normal(0, 1, 2)
                along /= np.linalg.norm(along)
                width_px = period_px * random.uniform(0.1, 0.5)
                for offset_px in np.arange(-130, 130, period_px):
                    middle = SIZE[0] / 2 + offset_px * along[::-1] * (1, -1)
                    stroke(colors, (middle - 140 * along, middle + 140 * along), ink, width_px)
        case 1:  # dots and flowers
            radius_px = random.uniform(1.5, 10)
            for at, place in enumerate(whole(random.uniform(20, 175, (int(500 / radius_px), 2))).tolist()):
                cv2.circle(colors, place, round(radius_px), inks[at % len(inks)].tolist(), -1)
        case 2:  # blotches
            for ink in inks:
                cells = int(random.integers(8, 45))
                cv2.copyTo(flat(ink), (mottle(random, (cells, cells), 1) > 1.6).view(np.uint8), colors)
        case 3:  # a print or lettering
            for at in range(random.integers(2, 12)):
                outline = oval(random.uniform(50, 160, 2), random.uniform(2, 18, 2), 4, random.uniform(0, 3))
                stroke(colors, outline[: random.integers(8, 28)], inks[at % len(inks)], random.uniform(1, 5))
        case _:  # the hair, hat or background above the face
            top, left = random.integers(10, 35), random.integers(0, 130)
            piece = cv2.resize(canvas.pixels[top : top + 30, left : left + 60], (96, 48))
            colors = np.tile(np.concatenate((piece, piece[::-1])), (2, 2, 1))
    return colors
