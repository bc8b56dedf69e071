"""The faces of a picture that stands alone, found and placed alike in its mirror image."""

from collections.abc import Sequence

import cv2
import numpy as np

from mien_models.maths.arrays import UInt8
from mien_models.observe.color.landmarks.mesh import FaceMesh, refit_both_ways
from mien_models.observe.color.landmarks.region import Region
from mien_models.observe.color.landmarks.search import SearchView, candidates, confirm, search_plan

# A view may miss a face whose region is under this share of it.
_SMALL_FACE = 0.2


def find_meshes(pixels: UInt8, most: int, every: bool, known: Sequence[Region] = ()) -> list[FaceMesh]:
    """Find the faces of a picture that lie in no known region, largest first.

    The first `most` are fitted with care. Unless `every` is set, the search may stop when it has those.
    No network is symmetric, so of a picture and its mirror image, the same one is always searched.
    """
    if not _is_brighter_on_the_right(pixels):
        return _find(pixels, most, every, known)
    mirrored, width = np.asarray(cv2.flip(pixels, 1), np.uint8), pixels.shape[1]
    meshes = _find(mirrored, most, every, [region.in_mirror(width) for region in known])
    return [mesh.in_mirror(width) for mesh in meshes]


def _is_brighter_on_the_right(pixels: UInt8) -> bool:
    """A test that outlasts saving the picture again. The outermost columns that differ break a tie."""
    columns = cv2.reduce(pixels, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0].sum(axis=1, dtype=np.int64)
    excess = (columns[::-1] - columns)[: len(columns) // 2]
    return bool((excess.sum() or next(iter(excess[excess != 0]), 0)) > 0)


def _find(pixels: UInt8, most: int, every: bool, known: Sequence[Region]) -> list[FaceMesh]:
    plan = search_plan(*pixels.shape[:2])
    meshes, taken = list[FaceMesh](), list(known)

    def search(view: SearchView) -> None:
        for candidate in reversed(candidates(pixels, view, hunches=True)):
            if mesh := confirm(pixels, candidate, taken):
                meshes.append(mesh)
                taken.append(mesh.next_region)

    def has_the_largest(searched: SearchView) -> bool:
        return not every and sum(one.side > _SMALL_FACE * searched.region.side for one in taken) >= most

    search(plan.padded)
    if not any(region.side > plan.whole.region.side for region in taken):
        search(plan.whole)
        for view in plan.hard:
            if not has_the_largest(plan.whole) and (view.detector or not taken):
                search(view)
    larger = last = plan.whole
    for tile in plan.tiles:
        larger, last = last if tile.region.side < last.region.side else larger, tile
        if has_the_largest(larger):
            break
        search(tile)
    meshes.sort(key=lambda mesh: -mesh.next_region.side)
    return [refit_both_ways(pixels, mesh) for mesh in meshes[:most]] + meshes[most:]
