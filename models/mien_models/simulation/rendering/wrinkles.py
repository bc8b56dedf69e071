"""Furrows and folds that come with each action, as changes of brightness on the atlas."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mien_models.maths.arrays import Float32, Float64
from mien_models.simulation.people import atlas
from mien_models.simulation.people.controls import vector

_ALONG = np.linspace(0, 1, 13)[:, None]
_MARGIN = 14  # texels


@dataclass(frozen=True, slots=True)
class Crease:
    """A group of lines in the skin, and the controls that deepen it."""

    driver: Float32  # (controls,): its strength is this times the controls
    at_rest: float
    box: tuple[slice, slice]
    shade: Float32  # what it adds to a brightness of 1, at full strength


@dataclass(frozen=True, slots=True)
class _Group:
    driver: dict[str, float]
    depth: float
    width_mm: float
    curves: list[Float64]


def draw_creases(rng: np.random.Generator, individuality: float) -> list[Crease]:
    """Draw one person's creases. Young skin hardly has any, and old skin keeps its lines at rest."""
    age = individuality * rng.beta(1.3, 2)
    creases = []
    for group in _groups(rng):
        depth = min(0.6, group.depth * (0.55 + age) * rng.lognormal(0, 0.35))
        at_rest = max(0.0, rng.normal(0.9 * age - 0.35, 0.12))
        box, groove = _groove(group.curves, group.width_mm * rng.uniform(0.8, 1.3))
        # Light from above leaves the upper wall of a groove dark and its lower lip bright.
        wide = atlas.blur(groove, 1.6 * group.width_mm)
        shade = depth * (0.45 * np.roll(wide, 3, axis=0) - groove)
        creases.append(Crease(vector(group.driver), at_rest, box, shade.astype(np.float32)))
    return creases


def _groups(rng: np.random.Generator) -> Iterator[_Group]:
    def curve(*points: ArrayLike, wobble_mm: float = 1.0) -> Float64:
        start, pull, end = np.array(points) + rng.normal(0, wobble_mm, (3, 2))
        line = (1 - _ALONG) ** 2 * start + 2 * _ALONG * (1 - _ALONG) * pull + _ALONG**2 * end
        return np.asarray(line + rng.normal(0, 0.25 * wobble_mm, line.shape))

    def paired(*points: ArrayLike, wobble_mm: float = 1.0) -> list[Float64]:
        return [curve(*points, wobble_mm=wobble_mm) * (side, 1) for side in (-1, 1)]

    def several(lines: list[list[Float64]]) -> list[Float64]:
        return [line for pair in lines for line in pair]

    rows = -rng.uniform(64, 71) - rng.uniform(5.5, 9) * np.arange(rng.integers(2, 6))
    middle = [curve((-32, y - 1), (0, y + rng.normal(1, 2.5)), (32, y - 1)) for y in rows]
    yield _Group({"AU01": 1, "AU02": 0.15}, 0.22, 0.8, middle)
    outer = several([paired((12, y), (38, y - 6), (56, y + 7)) for y in rows[:3]])
    yield _Group({"AU02": 1}, 0.19, 0.8, outer)

    x, top = rng.uniform(3.5, 8), -rng.uniform(60, 72)
    furrows = paired((x + 1, -40), (x - 2, -52), (x + 1, top))
    if rng.random() < 0.4:
        furrows.append(curve((0, -42), (0, -54), (0, top)))
    yield _Group({"AU04": 1, "AU09": 0.3}, 0.36, 0.9, furrows)
    dents = paired((14, -60), (24, -66), (34, -60)) + paired((9, -38), (16, -42), (34, -42))
    yield _Group({"AU04": 1}, 0.14, 2.5, dents)
    # Lowered brows put the eyes in shadow.
    yield _Group({"AU04": 0.8}, 0.1, 4.0, paired((8, -34), (22, -40), (44, -35)))

    bridge = [curve((-9, y), (0, y - 1), (9, y), wobble_mm=0.7) for y in (-37, -32)[: rng.integers(1, 3)]]
    yield _Group({"AU09": 1, "AU04": 0.3}, 0.3, 0.8, bridge)
    bunny = several([paired((4, y), (10, y + 2), (16, y + 10), wobble_mm=0.8) for y in (-29, -24, -18)])
    yield _Group({"AU09": 1}, 0.3, 0.7, bunny)

    fan = several([paired((47, -30 + y / 4), (55, -30 + y / 2), (63, -28 + y)) for y in (-7, 1, 9, 16)])
    yield _Group({"AU06": 1, "AU07": 0.3}, 0.24, 0.6, fan)
    sag = rng.uniform(-18, -11)
    bags = paired((19, -24), (32, sag), (49, -24), wobble_mm=0.7)
    yield _Group({"AU06": 0.8, "AU07": 0.6, "AU09": 0.3, "AU12": 0.35}, 0.24, 0.9, bags)

    sneer = paired((15, -4), (30, 7), (34, 32), wobble_mm=1.3)
    yield _Group({"AU10": 1, "AU09": 0.6}, 0.36, 1.5, sneer)
    fold = paired((19, 3), (rng.uniform(31, 38), 20), (rng.uniform(32, 37), rng.uniform(42, 56)))
    yield _Group(
        {"AU12": 0.7, "AU06": 0.3, "AU20": 0.25, "AU10": 0.2, "spread": 0.6, "upper_lip": 0.3},
        0.14,
        1.3,
        fold,
    )
    yield _Group(
        {"AU12": 0.5, "AU14": 1, "spread": 0.5}, 0.2, 1.3, paired((26, 35), (28, 38), (27, 42), wobble_mm=0.4)
    )
    yield _Group({"AU14": 1}, 0.3, 1.3, paired((29, 30), (35, 39), (30, 49)))
    yield _Group({"AU15": 1, "AU17": 0.2}, 0.3, 1.3, paired((24, 37), (31, 43), (32, 58)))
    yield _Group({"AU20": 1, "spread": 0.5}, 0.22, 1.3, paired((31, 28), (39, 42), (33, 62)))

    yield _Group({"AU17": 1}, 0.28, 1.5, [curve((-19, 58), (0, 47), (19, 58))])
    pits = rng.normal((0, 68), (8, 5), (18, 2))
    yield _Group({"AU17": 1, "AU24": 0.25}, 0.13, 1.1, [curve(pit - 1, pit, pit + 1) for pit in pits])
    spokes = [
        curve((x, 38.5 + 4 * way), (1.1 * x, 38.5 + 9 * way), (1.25 * x, 38.5 + 15 * way), wobble_mm=0.7)
        for x in np.linspace(-16, 16, 7)
        for way in (-1, 1)
    ]
    yield _Group({"AU23": 1, "pucker": 0.7}, 0.13, 0.6, spokes)


def _groove(curves: list[Float64], width_mm: float) -> tuple[tuple[slice, slice], Float32]:
    """Lines of height 1 that fade towards their ends, in the box that holds them."""
    points = atlas.texels(np.array(curves))
    left, top = np.maximum(points.min(axis=(0, 1)).astype(int) - _MARGIN, 0)
    right, bottom = np.minimum(points.max(axis=(0, 1)).astype(int) + _MARGIN, (atlas.COLUMNS, atlas.ROWS))
    sixteenths = np.rint(16 * (points - (left, top))).astype(np.int32)
    lines = np.zeros((bottom - top, right - left), np.uint8)
    for trim, level in enumerate((70, 150, 215, 255)):
        middles = [line[trim : len(line) - trim] for line in sixteenths]
        cv2.polylines(lines, middles, False, (level,), 1, cv2.LINE_AA, shift=4)
    groove = atlas.blur(lines.astype(np.float32), width_mm)
    return (slice(top, bottom), slice(left, right)), groove / groove.max()
