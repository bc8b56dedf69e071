"""The faces of a picture that stands alone, found and placed alike in its mirror image."""

import cv2
import numpy as np

from mien_models.maths.arrays import UInt8
from mien_models.observe.color.landmarks.mesh import FaceMesh, refit_both_ways
from mien_models.observe.color.landmarks.search import closer_views, search, whole_view

# Beside a face under this share of the picture, there may be others too small for the whole view.
_SMALL_FACE = 0.15


def find_meshes(pixels: UInt8, most: int) -> list[FaceMesh]:
    """Find up to `most` faces of a picture, largest first.

    No network is symmetric, so of a picture and its mirror image, the same one is always searched.
    """
    if _is_brighter_on_the_right(pixels):
        mirrored = np.asarray(cv2.flip(pixels, 1), np.uint8)
        return [mesh.in_mirror(pixels.shape[1]) for mesh in _find(mirrored, most)]
    return _find(pixels, most)


def _is_brighter_on_the_right(pixels: UInt8) -> bool:
    """A test that outlasts saving the picture again. The outermost columns that differ break a tie."""
    columns = cv2.reduce(pixels, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0].sum(axis=1, dtype=np.int64)
    excess = (columns[::-1] - columns)[: len(columns) // 2]
    return bool((excess.sum() or next(iter(excess[excess != 0]), 0)) > 0)


def _find(pixels: UInt8, most: int) -> list[FaceMesh]:
    padded, *closer = closer_views(pixels)
    meshes = search(pixels, padded, (), most)
    if not any(mesh.next_region.side > max(pixels.shape) for mesh in meshes):
        meshes += search(pixels, whole_view(pixels), [mesh.next_region for mesh in meshes], most)
    for view in closer:
        regions = [mesh.next_region for mesh in meshes]
        if regions and min(region.side for region in regions) > _SMALL_FACE * max(pixels.shape):
            break
        if len(meshes) < most:
            meshes += search(pixels, view, regions, most - len(meshes))
    meshes.sort(key=lambda mesh: -mesh.next_region.side)
    return [refit_both_ways(pixels, mesh) for mesh in meshes[:most]]
