"""Paints what people wear on their faces: masks, scarves, glasses, hats and hair."""

import cv2
import numpy as np

from mien_models.maths.arrays import Float64
from mien_models.observe.color.landmarks.topology import LEFT_LIDS, NOSE_TIP, RIGHT_LIDS
from mien_models.training.default.cover.canvas import (
    CHIN,
    FOREHEAD,
    LOWER_LIP,
    NOSE_BASE,
    NOSE_ROOT,
    UPPER_LIP,
    Canvas,
    blank,
    flat,
    mottle,
    oval,
    polygon,
    shaded,
    stroke,
    whole,
)
from mien_models.training.default.cover.fabrics import any_color, fabric

_JAW = [234, 93, 132, 58, 172, 136, 150, 149, 176, 148, 152, 377, 400, 378, 379, 365, 397, 288, 361, 323, 454]
_TEMPLES = [127, 356]


def mask(canvas: Canvas) -> None:
    """Paint a surgical or cloth mask. A few have slipped below the nose, or down to the chin."""
    random, points = canvas.random, canvas.points
    slip = random.choice(3, p=(0.85, 0.08, 0.07))
    upper, lower = ((NOSE_ROOT, NOSE_TIP), (NOSE_BASE, UPPER_LIP), (LOWER_LIP, CHIN))[slip]
    top = points[upper] + random.uniform(0.1, 0.75) * (points[lower] - points[upper])
    first = (int(random.integers(0, 3)), 2, 4)[slip]
    mouth = points[UPPER_LIP]
    jaw = mouth + (points[_JAW[first : len(_JAW) - first]] - mouth) * random.uniform((0.85, 1), (1.08, 1.3))
    edge = _arch(jaw[-1], top, jaw[0], random.uniform(1, 2.2))
    shape = polygon(np.concatenate((jaw, edge))) | polygon(oval(mouth, (0.3 * canvas.span, 4))) * (slip < 2)
    creases = blank(128)
    if random.random() < 0.55:
        for drop in np.cumsum(random.uniform(0.12, 0.3, 4)) * canvas.span:
            middle = top + np.array([0, drop * random.uniform(1, 1.3)])
            right, left = jaw[[-1, 0]] + (0, 0.5 * drop)
            pleat = _arch(right, middle, left, 2)
            stroke(creases, pleat, random.uniform(70, 120), random.uniform(1, 4))
    elif random.random() < 0.6:  # a seam, with one side in shade
        seam = (top, points[NOSE_TIP], points[CHIN] + (0, 30), jaw[0] + (-30, 99), jaw[0] - (30, 30))
        cv2.fillPoly(creases, [whole(seam)], (random.uniform(85, 150),))
    if random.random() < 0.4:
        stroke(creases, edge, random.uniform(100, 190), random.uniform(2, 7))
    for corner, temple in zip((jaw[0], jaw[-1]), _TEMPLES, strict=True):
        stroke(shape, (corner, points[temple]), 255, random.uniform(1, 3))
    canvas.paint(shape, shaded(fabric(canvas, 0.35), cv2.blur(creases, (3, 3)) / np.float32(128)))


def respirator(canvas: Canvas) -> None:
    """Paint a stiff cup over nose and mouth, perhaps with valves or filters."""
    random, span = canvas.random, canvas.span
    middle = canvas.near(canvas.middle((NOSE_TIP, LOWER_LIP, LOWER_LIP)), 0.05)
    shape = polygon(oval(middle, span * random.uniform((0.48, 0.5), (0.75, 0.7)), random.uniform(1.5, 2.6)))
    colors = fabric(canvas, 0.1)
    for side in (-1, 1):
        for rise in (-0.4, 0.3):
            stroke(shape, (middle, middle + span * np.array([0.85 * side, rise])), 255, random.uniform(1, 5))
    for _ in range(random.integers(0, 3)):
        valve = oval(canvas.near(middle, (0.3, 0.1)), span * random.uniform(0.1, 0.24), random.uniform(2, 4))
        cv2.fillPoly(colors, [whole(valve)], any_color(canvas).tolist())
        stroke(colors, valve, any_color(canvas) / 2, random.uniform(1, 3), closed=True)
    canvas.paint(shape, colors)


def scarf(canvas: Canvas) -> None:
    """Paint a scarf, veil or collar up to anywhere between the chin and the eyes."""
    random = canvas.random
    top = canvas.points[NOSE_ROOT] + (0, canvas.span * random.uniform(0.15, 1.25))
    left, right = (top + canvas.span * np.array([side, random.normal(0.15, 0.25)]) for side in (-1.4, 1.4))
    outline = (*_arch(left, top, right, 2), (right[0], 200), (left[0], 200))
    canvas.paint(polygon(outline), fabric(canvas, 0.6))


def sunglasses(canvas: Canvas) -> None:
    """Paint dark or mirrored glasses."""
    random = canvas.random
    tint = any_color(canvas) if random.random() < 0.2 else canvas.skin * random.uniform(0.03, 0.3)
    lenses = shaded(flat(tint + random.uniform(0, 20, 3)), mottle(random, (12, 12), random.uniform(0, 0.6)))
    rims = _rims(canvas, random.uniform((0.24, 0.16), (0.33, 0.28)))
    canvas.paint(polygon(rims[0]) | polygon(rims[1]), lenses, random.uniform(0.88, 1))
    _frame(canvas, rims, random.uniform(1, 7))


def clear_glasses(canvas: Canvas) -> None:
    """Paint glasses through which the eyes show."""
    random = canvas.random
    rims = _rims(canvas, random.uniform((0.24, 0.13), (0.32, 0.24)))
    glare = shaded(flat(any_color(canvas)), mottle(random, (14, 14), 0.5))
    canvas.paint(polygon(rims[0]) | polygon(rims[1]), glare, random.uniform(0, 0.22), hides=False)
    _frame(canvas, rims, random.uniform(1, 5))


def hat(canvas: Canvas) -> None:
    """Paint a cap or a band, down to anywhere between the forehead and the lids."""
    random = canvas.random
    edge = canvas.points[NOSE_ROOT] + (0, canvas.span * random.uniform(-0.45, 0.12))
    droop = random.normal(0.1, 0.15)
    left, right = (edge + canvas.span * np.array([side, random.normal(droop, 0.08)]) for side in (-1, 1))
    outline = (*_arch(left, edge, right, 2), (right[0], 0), (left[0], 0))
    canvas.paint(polygon(outline), fabric(canvas, 0.3))


def hair(canvas: Canvas) -> None:
    """Paint a fringe, or hair that falls over one side."""
    random, span = canvas.random, canvas.span
    shape, shine = blank(), blank(128)
    crown = canvas.near(canvas.points[FOREHEAD] - (0, 0.5 * span), (0.2, 0.02))
    aside = random.choice((-1, 1)) * (random.random() < 0.5)
    length = random.uniform(0.2, 0.9) if aside else random.uniform(-0.35, 0.02)
    for across in random.uniform(0.1 if aside else -0.9, 0.9, 50):
        tip = canvas.near(canvas.points[NOSE_ROOT] + span * np.array([across * (aside or 1), length]), 0.04)
        strand = (crown, (0.25 * crown[0] + 0.75 * tip[0], (crown[1] + tip[1]) / 2), tip)
        stroke(shape, strand, 255, random.uniform(2, 8))
        stroke(shine, strand, random.uniform(70, 190), random.uniform(1, 3))
    color = canvas.light * random.uniform(0.1, 1) ** 2 * random.uniform((60, 130, 180), (130, 160, 200))
    canvas.paint(shape, shaded(flat(color + 8), shine * mottle(random, (5, 5), 0.3) / 128))


def _arch(start: Float64, top: Float64, end: Float64, roundness: float) -> Float64:
    """A curve through three places, which is pointed at a `roundness` of 1 and smooth at 2."""
    away = np.linspace(0, 1, 7)[:, None] ** np.array([1, roundness])
    return np.concatenate(((top + away * (start - top))[::-1], top + away * (end - top)))


def _rims(canvas: Canvas, radii: Float64) -> list[Float64]:
    eyes = np.array([canvas.middle(LEFT_LIDS), canvas.middle(RIGHT_LIDS)])
    apart = eyes[1] - eyes[0]
    shift = canvas.near(np.array([0, 0.02 * canvas.span]), (0.02, 0.035))
    radii_px, squareness = radii * (1.45 * apart[0], canvas.span), canvas.random.uniform(2, 4)
    middles = eyes + shift + np.outer((-0.04, 0.04), apart)
    return [oval(middle, radii_px, squareness) for middle in middles]


def _frame(canvas: Canvas, rims: list[Float64], width_px: float) -> None:
    shape = blank()
    left, right = rims
    for rim in rims:
        stroke(shape, rim, 255, width_px, closed=True)
    temples = canvas.points[_TEMPLES]
    for bar in ((left[-1], right[15]), (left[15], temples[0]), (right[-1], temples[1])):
        stroke(shape, bar, 255, width_px)
    color = any_color(canvas) * (1 if canvas.random.random() < 0.4 else 0.15)
    canvas.paint(shape, flat(color), hides=False)
