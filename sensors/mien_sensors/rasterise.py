"""Triangle meshes as a pinhole camera sees them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from mien_sensors.frame import Intrinsics
from mien_sensors.jit import kernel

# Triangles that come nearer than this are left out, not clipped.
NEAR_MM = 10.0
# A pixel's inverse depth and triangle share one integer, so that the depth test is a maximum with no branch.
_TRIANGLE_BITS = 24
_STEPS_PER_INVERSE_MM = 2.0**40


@dataclass(frozen=True, slots=True)
class Fragments:
    """The nearest surface at the centre of each pixel."""

    depth_mm: NDArray[np.float32]  # (height, width), 0 where there is none
    triangle: NDArray[np.int32]  # (height, width), -1 where there is none
    triangles: NDArray[np.int32]
    projected: NDArray[np.float32]  # (vertices, 3): column, row and inverse depth


def rasterise(
    vertices_mm: NDArray[np.float32],
    triangles: NDArray[np.int32],
    intrinsics: Intrinsics,
    *,
    cull_backs: bool = False,
) -> Fragments:
    """Find the nearest triangle and its depth at each pixel.

    Vertices are (n, 3) in the camera's axes. A front runs anticlockwise in the picture.
    """
    triangles = _checked(triangles, len(vertices_mm))
    camera = np.array([intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy], np.float32)
    projected = _project(np.ascontiguousarray(vertices_mm, np.float32), camera)
    keys = np.zeros((intrinsics.height, intrinsics.width), np.int64)
    _fill(projected, triangles, cull_backs, keys)
    fragments = Fragments(
        np.empty(keys.shape, np.float32), np.empty(keys.shape, np.int32), triangles, projected
    )
    _unpack(keys.ravel(), fragments.depth_mm.ravel(), fragments.triangle.ravel())
    return fragments


def interpolate(
    fragments: Fragments, triangles: NDArray[np.int32], values: NDArray[np.float32], outside: float = 0.0
) -> NDArray[np.float32]:
    """Spread (n, channels) values over the picture. `triangles` indexes them, corner by corner."""
    if len(triangles) != len(fragments.triangles):
        raise ValueError("the fragments come from a mesh with another number of triangles")
    image = np.full((*fragments.triangle.shape, values.shape[1]), outside, np.float32)
    _interpolate(
        fragments.triangle,
        corner_weights(fragments),
        _checked(triangles, len(values)),
        np.ascontiguousarray(values, np.float32),
        image,
    )
    return image


def paint(
    fragments: Fragments,
    triangles: NDArray[np.int32],
    texels_px: NDArray[np.float32],
    texture: NDArray[np.uint8],
) -> NDArray[np.uint8]:
    """Draw the textured mesh on black. `triangles` indexes `texels_px`, (n, 2) columns and rows."""
    lookup = interpolate(fragments, triangles, texels_px, outside=-2.0)
    columns, rows = cv2.split(lookup)
    return np.asarray(cv2.remap(texture, columns, rows, cv2.INTER_LINEAR), np.uint8)


def corner_weights(fragments: Fragments) -> NDArray[np.float32]:
    """Weigh the second and third corners of each pixel's triangle, in perspective.

    The result is (height, width, 2), and unset where there is no triangle.
    """
    weights = np.empty((*fragments.triangle.shape, 2), np.float32)
    _weigh(fragments.triangle, fragments.triangles, fragments.projected, weights)
    return weights


def _checked(triangles: NDArray[np.int32], corner_count: int) -> NDArray[np.int32]:
    triangles = np.ascontiguousarray(triangles, np.int32)
    if len(triangles) >> _TRIANGLE_BITS:
        raise ValueError(f"a mesh must have fewer than {1 << _TRIANGLE_BITS} triangles")
    if triangles.size and triangles.view(np.uint32).max() >= corner_count:
        raise ValueError(f"a triangle names a corner outside 0 to {corner_count - 1}")
    return triangles


@kernel
def _project(vertices: NDArray[np.float32], camera: NDArray[np.float32]) -> NDArray[np.float32]:
    """A vertex that is too near, or not finite, gets an inverse depth of 0."""
    projected = np.zeros((len(vertices), 3), np.float32)
    for i in range(len(vertices)):
        inverse = np.float32(1) / vertices[i, 2]
        x = vertices[i, 0] * inverse * camera[0] + camera[2]
        y = vertices[i, 1] * inverse * camera[1] + camera[3]
        if vertices[i, 2] > NEAR_MM and abs(x) < 1e6 and abs(y) < 1e6:
            projected[i, 0], projected[i, 1], projected[i, 2] = x, y, inverse
    return projected


@kernel
def _fill(
    projected: NDArray[np.float32], triangles: NDArray[np.int32], cull_backs: bool, keys: NDArray[np.int64]
) -> None:
    height, width = keys.shape
    zero, last_row, last_column = np.float32(0), np.float32(height - 1), np.float32(width - 1)
    slack = np.float32(1e-3)  # so that rounding opens no crack along a shared edge

    # Most triangles of a fine mesh face away or cover no pixel. They are dropped without a branch.
    drawn, count = np.empty(len(triangles) + 1, np.uint32), 0
    for t in range(len(triangles)):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        ax, ay, bx, by = projected[a, 0], projected[a, 1], projected[b, 0], projected[b, 1]
        cx, cy = projected[c, 0], projected[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        facing = (area < zero) | ((area > zero) & (not cull_backs))
        wide = max(np.ceil(min(ax, bx, cx)), zero) <= min(max(ax, bx, cx), last_column)
        tall = max(np.ceil(min(ay, by, cy)), zero) <= min(max(ay, by, cy), last_row)
        drawn[count] = t
        count += facing & wide & tall & (min(projected[a, 2], projected[b, 2], projected[c, 2]) > zero)

    for t in drawn[:count]:
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        a, b = (b, a) if projected[a, 1] > projected[b, 1] else (a, b)
        b, c = (c, b) if projected[b, 1] > projected[c, 1] else (b, c)
        a, b = (b, a) if projected[a, 1] > projected[b, 1] else (a, b)
        ax, ay, az = projected[a, 0], projected[a, 1], projected[a, 2]
        bx, by, bz = projected[b, 0] - ax, projected[b, 1] - ay, projected[b, 2] - az
        cx, cy, cz = projected[c, 0] - ax, projected[c, 1] - ay, projected[c, 2] - az
        area = bx * cy - by * cx
        if area == zero:
            continue
        z_per_x, z_per_y = (bz * cy - cz * by) / area, (cz * bx - bz * cx) / area
        least, most = az + min(zero, bz, cz), az + max(zero, bz, cz)
        step = (
            np.int64(min(max(z_per_x, least - most), most - least) * _STEPS_PER_INVERSE_MM) << _TRIANGLE_BITS
        )
        long_slope, upper_slope, lower_slope = cx / cy, bx / by, (cx - bx) / (cy - by)
        for row in range(int(max(np.ceil(ay), zero)), int(min(projected[c, 1], last_row)) + 1):
            dy = np.float32(row) - ay
            one_edge = dy * long_slope
            other_edge = dy * upper_slope if dy < by else bx + (dy - by) * lower_slope
            other_edge = bx if dy == by else other_edge
            left = max(np.ceil(ax + min(one_edge, other_edge) - slack), zero)
            right = min(np.floor(ax + max(one_edge, other_edge) + slack), last_column)
            inverse = min(max(az + (left - ax) * z_per_x + dy * z_per_y, least), most)
            key = (np.int64(inverse * _STEPS_PER_INVERSE_MM) << _TRIANGLE_BITS) | np.int64(t)
            while left <= right:
                at = np.uint32(row), np.uint32(left)
                keys[at] = max(keys[at], key)
                key += step
                left += np.float32(1)


@kernel
def _unpack(keys: NDArray[np.int64], depth_mm: NDArray[np.float32], triangle: NDArray[np.int32]) -> None:
    for i in range(len(keys)):
        steps = np.float32(keys[i] >> _TRIANGLE_BITS)
        depth_mm[i] = np.float32(_STEPS_PER_INVERSE_MM) / steps if steps > 0 else np.float32(0)
        triangle[i] = keys[i] & ((1 << _TRIANGLE_BITS) - 1) if steps > 0 else -1


@kernel
def _weigh(
    nearest: NDArray[np.int32],
    triangles: NDArray[np.int32],
    projected: NDArray[np.float32],
    weights: NDArray[np.float32],
) -> None:
    for row in range(nearest.shape[0]):
        for column in range(nearest.shape[1]):
            if nearest[row, column] < 0:
                continue
            t, x, y = np.uint32(nearest[row, column]), np.float32(column), np.float32(row)
            a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
            ax, ay, bx, by = (
                projected[a, 0] - x,
                projected[a, 1] - y,
                projected[b, 0] - x,
                projected[b, 1] - y,
            )
            cx, cy = projected[c, 0] - x, projected[c, 1] - y
            of_a = abs(bx * cy - by * cx) * projected[a, 2]
            of_b = abs(cx * ay - cy * ax) * projected[b, 2]
            of_c = abs(ax * by - ay * bx) * projected[c, 2]
            scale = np.float32(1) / max(of_a + of_b + of_c, np.float32(1e-30))
            weights[row, column, 0], weights[row, column, 1] = of_b * scale, of_c * scale


@kernel
def _interpolate(
    nearest: NDArray[np.int32],
    weights: NDArray[np.float32],
    triangles: NDArray[np.int32],
    values: NDArray[np.float32],
    image: NDArray[np.float32],
) -> None:
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            t = nearest[row, column]
            if t < 0:
                continue
            a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            of_b, of_c = weights[row, column, 0], weights[row, column, 1]
            for k in range(image.shape[2]):
                first = values[a, k]
                image[row, column, k] = first + of_b * (values[b, k] - first) + of_c * (values[c, k] - first)
