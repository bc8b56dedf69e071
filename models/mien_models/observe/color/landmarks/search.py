"""Where and when to look for new faces. A detector costs more than following a face does."""

import math
from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from mien_models.maths.arrays import UInt8
from mien_models.observe.color.landmarks.detector import (
    FAR,
    FAR_IN_SHADOW,
    NEAR,
    NEAR_IN_SHADOW,
    Detector,
    detect,
)
from mien_models.observe.color.landmarks.mesh import SURE_PRESENCE, FaceMesh, fit_mesh
from mien_models.observe.color.landmarks.region import Region

SearchView = tuple[Detector | None, Region]  # without a detector, the mesh is tried on the region itself

# Seconds between searches, and how many searches it takes for one to use a closer view.
_BESIDE_FACES = (0.5, 3)
_IN_AN_EMPTY_PICTURE = (0.1, 2)
_TILE_SHARE = 0.56  # of the longer side, so that two tiles overlap by more than a small face
# Neither detector knows a face that fills its view.
_PADDED_SHARE = 1.5
_LARGEST_UNTILED_PX = 320  # the whole view of such a picture shows every face that can be read
_CROP_SHARE = 1.35  # the region of a face that a small picture was cut to fit
_GLANCE_SIZE = (16, 12)
_CUT_LEVELS = 20.0  # a glance's mean change of level that counts as a cut
_SAME_PLACE = 0.25  # regions whose centres are within this share of a side hold one face


def whole_view(pixels: UInt8) -> SearchView:
    """Choose the usual search: the full-range detector on the whole picture."""
    height, width = pixels.shape[:2]
    return FAR, Region((width - 1) / 2, (height - 1) / 2, max(width, height))


def padded_view(pixels: UInt8) -> SearchView:
    """Choose the search for a face that fills the picture."""
    _, whole = whole_view(pixels)
    return NEAR, replace(whole, side=whole.side * _PADDED_SHARE)


def closer_views(pixels: UInt8) -> list[SearchView]:
    """List the searches for faces that are close, sharply tilted, dim, or under 6% of the picture."""
    _, whole = whole_view(pixels)
    side = whole.side * _TILE_SHARE

    def centres(length: int) -> set[float]:
        return {(length - 1) / 2} if length <= 1.05 * side else {side / 2, length - 1 - side / 2}

    height, width = pixels.shape[:2]
    tiles = [Region(x, y, side) for y in sorted(centres(height)) for x in sorted(centres(width))]
    padded = padded_view(pixels)
    shadows = [(FAR_IN_SHADOW, whole), (NEAR_IN_SHADOW, whole), (NEAR_IN_SHADOW, padded[1])]
    last: list[SearchView] = [(FAR, tile) for tile in tiles]
    if whole.side <= _LARGEST_UNTILED_PX:
        last = [(None, replace(whole, side=whole.side * _CROP_SHARE))]
    return [padded, (NEAR, whole), *shadows, *last]


def search(
    pixels: UInt8, view: SearchView, known: Iterable[Region], most: int, least_side: float = 0
) -> list[FaceMesh]:
    """Find the largest faces of a view that lie in no known region."""
    taken, meshes = list(known), list[FaceMesh]()
    detector, part = view
    for region in sorted(
        detect(detector, pixels, part) if detector else [part], key=lambda region: -region.side
    ):
        if len(meshes) == most or region.side < least_side:
            break
        mesh = None if overlaps(region, taken) else fit_mesh(pixels, region)
        if mesh and (detector or mesh.presence >= SURE_PRESENCE) and not overlaps(mesh.next_region, taken):
            taken.append(mesh.next_region)
            meshes.append(mesh)
    return meshes


def overlaps(region: Region, others: Iterable[Region]) -> bool:
    """Say whether a region is centred on the same face as any of the others."""
    return any(
        math.hypot(region.x - other.x, region.y - other.y) < _SAME_PLACE * max(region.side, other.side)
        for other in others
    )


class SearchSchedule:
    """Decides when to search. It follows media time, so a file and a live stream are searched alike."""

    def __init__(self) -> None:
        self._searched_s = -math.inf
        self._searches = 0
        self._empty_glance: UInt8 | None = None

    def views(self, pixels: UInt8, time_s: float, following: bool, lately_lost: bool) -> list[SearchView]:
        """List what to search in this frame. Later views are for when the earlier ones find no face."""
        before, self._empty_glance = self._empty_glance, None if following else _glance(pixels)
        if self._empty_glance is not None and _is_cut(before, self._empty_glance):
            self._searched_s = time_s
            return [whole_view(pixels), *closer_views(pixels)]
        if lately_lost:
            return [whole_view(pixels), (NEAR_IN_SHADOW, whole_view(pixels)[1]), padded_view(pixels)]
        every_s, closer_every = _BESIDE_FACES if following else _IN_AN_EMPTY_PICTURE
        if 0 <= time_s - self._searched_s < every_s - 1e-3:
            return []
        self._searched_s = time_s
        self._searches += 1
        turn, step = divmod(self._searches, closer_every)
        closer = closer_views(pixels)
        return [whole_view(pixels) if step else closer[turn % len(closer)]]


def _glance(pixels: UInt8) -> UInt8:
    return np.asarray(cv2.resize(pixels, _GLANCE_SIZE, interpolation=cv2.INTER_LINEAR))


def _is_cut(before: UInt8 | None, now: UInt8) -> bool:
    """Also true of the first frame, and of the first one after the last face was lost."""
    return before is None or cv2.norm(before, now, cv2.NORM_L1) > _CUT_LEVELS * now.size
