"""Paints what people hold up to their faces: hands, microphones, cups, phones and anything else."""

import cv2
import numpy as np

from mien_models.maths.arrays import Float64, UInt8
from mien_models.observe.color.landmarks.topology import LEFT_LIDS, RIGHT_LIDS
from mien_models.training.default.cover.canvas import (
    CHIN,
    LOWER_LIP,
    NOSE_ROOT,
    UPPER_LIP,
    Canvas,
    blank,
    flat,
    heading,
    mottle,
    oval,
    polygon,
    shaded,
    stroke,
    whole,
)
from mien_models.training.default.cover.fabrics import any_color, fabric

_FINGER_LENGTHS = (0.85, 0.95, 0.88, 0.7)  # in spans, from the forefinger on
# A limb is drawn as strokes of these shares of its width, each brighter than the one round it.
_ROUNDING = ((1.0, 0.0), (0.82, 0.55), (0.6, 0.85), (0.32, 1.0))


def hand(canvas: Canvas) -> None:
    """Paint a hand or a fist on the mouth, an eye, the brow or the chin."""
    random = canvas.random
    angle = random.normal(0, 0.9) if random.random() < 0.8 else random.choice((-1, 1)) * 1.5
    _hand(canvas, _target(canvas), angle, fist=random.random() < 0.25)


def both_hands(canvas: Canvas) -> None:
    """Paint two hands, over the mouth and nose, over the eyes, or on the cheeks."""
    random = canvas.random
    apart, drop, lean = random.uniform((0.2, -0.1, 0), (0.75, 0.9, 0.6))
    for side in (-1, 1):
        place = canvas.points[NOSE_ROOT] + canvas.span * np.array([side * apart, drop])
        _hand(canvas, canvas.near(place, 0.05), -side * lean, fist=False)


def microphone(canvas: Canvas) -> None:
    """Paint a microphone at or below the mouth."""
    random, span = canvas.random, canvas.span
    head = canvas.near(canvas.points[LOWER_LIP] + (0, 0.1 * span), (0.22, 0.18))
    down, width_px = heading(random.normal(np.pi, 0.8)), span * random.uniform(0.35, 0.75)
    shape, gains = blank(), blank(128)
    _limb(canvas, shape, gains, np.array([head, head + 2 * span * down]), 0.55 * width_px, 0.6)
    _limb(canvas, shape, gains, np.array([head, head + random.uniform(0, 0.35) * span * down]), width_px, 0.6)
    color = any_color(canvas) if random.random() < 0.4 else np.full(3, canvas.light * random.uniform(15, 130))
    grille = mottle(random, (70, 70), random.uniform(0, 0.3))
    canvas.paint(shape, shaded(flat(color), cv2.blur(gains, (5, 5)) * grille / 128))


def gadget(canvas: Canvas) -> None:
    """Paint a cup, a phone, a camera or a card, often with the hand that holds it."""
    random = canvas.random
    radii_px, turn = canvas.span * random.uniform((0.25, 0.35), (0.5, 0.8)), random.normal(0, 0.6)
    middle = _target(canvas) - 0.5 * radii_px[1] * heading(turn)
    outline, colors = oval(middle, radii_px, random.uniform(3, 12), turn), fabric(canvas, 0.3)
    stroke(colors, outline, any_color(canvas), random.uniform(1, 6), closed=True)
    if random.random() < 0.5:
        rim = oval(middle + 0.6 * radii_px[1] * heading(turn), radii_px[0] * random.uniform(0.3, 1, 2))
        cv2.fillPoly(colors, [whole(rim)], any_color(canvas).tolist())
    canvas.paint(polygon(outline), colors)
    if random.random() < 0.5:
        side = random.choice((-1, 1))
        grip = middle + canvas.span * np.array([0.45 * side, 0.2])
        _hand(canvas, grip, -side * random.uniform(0.6, 1.6), fist=random.random() < 0.5)


def anything(canvas: Canvas) -> None:
    """Paint a shape of no kind, so that the network learns what is missing and not what is there."""
    random, middle = canvas.random, _target(canvas)
    outline = oval(np.zeros(2), canvas.span * random.uniform(0.2, 0.8, 2), 2, random.uniform(0, np.pi))[::3]
    canvas.paint(polygon(middle + outline * random.uniform(0.7, 1.3, (len(outline), 1))), fabric(canvas, 0.6))


def _target(canvas: Canvas) -> Float64:
    places = ((UPPER_LIP,), LEFT_LIDS, RIGHT_LIDS, (NOSE_ROOT,), (CHIN,))
    chosen = canvas.random.choice(len(places), p=(0.52, 0.11, 0.11, 0.12, 0.14))
    return canvas.near(canvas.middle(places[chosen]), (0.2, 0.14))


def _hand(canvas: Canvas, place: Float64, angle: float, fist: bool) -> None:
    """The fingers point along `angle`, and `place` lies somewhere under them or the back of the hand."""
    random = canvas.random
    size_px, side = canvas.span * random.uniform(0.9, 1.3), random.choice((-1, 1))
    up, across = heading(angle), side * heading(angle + np.pi / 2)
    knuckles = place - up * size_px * (random.uniform(-0.2, 0.2) if fist else random.uniform(-0.15, 0.6))
    finger_px, edge = 0.2 * size_px, random.uniform(0.15, 0.55)
    shape, gains, nails = blank(), blank(128), blank()
    wrist = knuckles - 0.8 * size_px * up
    thumb = wrist - 0.3 * size_px * across
    thumb_tip = thumb + 0.85 * size_px * heading(angle - side * random.uniform(0.1, 0.9))
    _limb(canvas, shape, gains, np.array([thumb, thumb_tip]), 1.2 * finger_px, edge)
    forearm = wrist - 2 * size_px * heading(angle * random.uniform(0.3, 1))
    _limb(canvas, shape, gains, np.array([wrist, forearm]), 3.2 * finger_px, edge)
    spread, bend = random.exponential(0.06), random.normal(0, 0.2)
    for at, length in enumerate(_FINGER_LENGTHS):
        root = knuckles + (at - 1.5) * finger_px * across - 0.06 * size_px * abs(at - 1) * up
        pointing = angle + side * (at - 1.5) * spread + random.normal(0, 0.03)
        curled = fist and (at > 0 or random.random() < 0.75)
        half_px = 0.5 * size_px * length * (0.4 if curled else random.uniform(0.85, 1.05))
        joint = root + half_px * heading(pointing)
        tip = joint + half_px * heading(pointing + bend)
        _limb(canvas, shape, gains, np.array([root, joint, tip]), finger_px * 1.05, edge)
        wrinkle = joint + np.outer((-0.3, 0.3), finger_px * across)
        stroke(gains, wrinkle, 128 * (1 - edge * random.random() / 2), 2)
        if not curled:
            stroke(nails, (tip, tip + 0.12 * (joint - tip)), 255, 0.55 * finger_px)
    back, back_gains = blank(), blank(128)
    palm = np.array([knuckles - 0.36 * size_px * up, wrist + 0.1 * size_px * up])
    _limb(canvas, back, back_gains, palm, 4.3 * finger_px, edge)
    share = cv2.blur(back, (13, 13)) / np.float32(255)
    blended = cv2.blendLinear(cv2.blur(back_gains, (9, 9)), cv2.blur(gains, (3, 3)), share, 1 - share)
    gloved = random.random() < 0.05
    skin = canvas.skin * random.lognormal(0.08, 0.17) * random.lognormal(0, 0.035, 3)
    colors = flat(any_color(canvas) if gloved else skin)
    nail = any_color(canvas) if random.random() < 0.15 else skin * random.uniform(0.95, 1.25)
    cv2.copyTo(flat(nail), nails, colors)
    light = mottle(random, (5, 5), random.uniform(0.05, 0.25)) * mottle(random, (24, 24), 0.04)
    lit = shaded(colors, blended * light / 128)
    # Skin is redder in its creases, where light has passed through it.
    lit[..., 2] = cv2.multiply(colors[..., 2], (blended * light / 128) ** 0.8, dtype=cv2.CV_8U)
    canvas.paint(shape | back, lit)


def _limb(canvas: Canvas, shape: UInt8, gains: UInt8, path: Float64, width_px: float, edge: float) -> None:
    """Add a rounded rod to a shape, and to its gains of 128 for 1. Its rim is darker by the share `edge`."""
    stroke(shape, path, 255, width_px)
    to_light = canvas.random.normal((0, -0.12), 0.07)
    for share, brightness in _ROUNDING:
        shift = to_light * width_px * (1 - share)
        stroke(gains, path + shift, 134 * (1 - edge * (1 - brightness)), width_px * share)
