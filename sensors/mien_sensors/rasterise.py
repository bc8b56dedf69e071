"""Triangle meshes as a pinhole camera sees them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from mien_sensors.frame import Intrinsics
from mien_sensors.jit import kernel

# Triangles that come nearer than this are left out, not clipped.
NEAR_MM = 10.0


@dataclass(frozen=True, slots=True)
class Fragments:
    """The nearest surface at the centre of each pixel."""

    depth_mm: NDArray[np.float32]  # (height, width), 0 where there is none
    triangle: NDArray[np.int32]  # (height, width), -1 where there is none
    weights: NDArray[np.float32]  # (height, width, 2) of its second and third corners; unset where none


def rasterise(
    vertices_mm: NDArray[np.float32],
    triangles: NDArray[np.int32],
    intrinsics: Intrinsics,
    *,
    cull_backs: bool = False,
) -> Fragments:
    """Vertices are (n, 3) in the camera's axes. A front runs anticlockwise in the picture."""
    _require_indices(triangles, len(vertices_mm))
    shape = (intrinsics.height, intrinsics.width)
    fragments = Fragments(
        np.zeros(shape, np.float32), np.full(shape, -1, np.int32), np.empty((*shape, 2), np.float32)
    )
    _rasterise(
        np.ascontiguousarray(vertices_mm, np.float32),
        np.ascontiguousarray(triangles, np.int32),
        np.array([intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy], np.float32),
        cull_backs,
        fragments.depth_mm,
        fragments.triangle,
        fragments.weights,
    )
    return fragments


def interpolate(
    fragments: Fragments, triangles: NDArray[np.int32], values: NDArray[np.float32], outside: float = 0.0
) -> NDArray[np.float32]:
    """(height, width, channels) from (n, channels) values, which `triangles` indexes corner by corner."""
    _require_indices(triangles, len(values))
    if fragments.triangle.max() >= len(triangles):
        raise ValueError("the fragments come from a mesh with more triangles")
    image = np.full((*fragments.triangle.shape, values.shape[1]), outside, np.float32)
    _interpolate(
        fragments.triangle,
        fragments.weights,
        np.ascontiguousarray(triangles, np.int32),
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
    """The textured mesh on black. `triangles` indexes `texels_px`, (n, 2) columns and rows of the texture."""
    lookup = interpolate(fragments, triangles, texels_px, outside=-2.0)
    return np.asarray(cv2.remap(texture, lookup, np.empty(0, np.float32), cv2.INTER_LINEAR), np.uint8)


def _require_indices(triangles: NDArray[np.int32], count: int) -> None:
    if triangles.size and not 0 <= triangles.min() <= triangles.max() < count:
        raise ValueError(f"a triangle names a corner outside 0 to {count - 1}")


@kernel
def _rasterise(
    vertices: NDArray[np.float32],
    triangles: NDArray[np.int32],
    camera: NDArray[np.float32],
    cull_backs: bool,
    depth: NDArray[np.float32],
    nearest: NDArray[np.int32],
    weights: NDArray[np.float32],
) -> None:
    height, width = depth.shape
    zero, one = np.float32(0), np.float32(1)
    slack = np.float32(-1e-4)  # so that rounding opens no crack along a shared edge
    screen = np.zeros((len(vertices), 3), np.float32)
    for i in range(len(vertices)):
        inverse = one / vertices[i, 2]
        x = vertices[i, 0] * inverse * camera[0] + camera[2]
        y = vertices[i, 1] * inverse * camera[1] + camera[3]
        if vertices[i, 2] > NEAR_MM and abs(x) < 1e6 and abs(y) < 1e6:
            screen[i, 0], screen[i, 1], screen[i, 2] = x, y, inverse

    # `depth` holds inverse depth until the end, since that is linear across the picture.
    for t in range(len(triangles)):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        ax, ay, bx, by = screen[a, 0], screen[a, 1], screen[b, 0], screen[b, 1]
        cx, cy = screen[c, 0], screen[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area == zero or (cull_backs and area > zero):
            continue
        left = max(int(np.ceil(min(ax, bx, cx))), 0)
        right = min(int(np.floor(max(ax, bx, cx))), width - 1)
        top = max(int(np.ceil(min(ay, by, cy))), 0)
        bottom = min(int(np.floor(max(ay, by, cy))), height - 1)
        az, bz, cz = screen[a, 2], screen[b, 2], screen[c, 2]
        if left > right or top > bottom or min(az, bz, cz) == zero:
            continue
        scale = one / area
        b_per_x, b_per_y = (cy - ay) * scale, (ax - cx) * scale
        c_per_x, c_per_y = (ay - by) * scale, (bx - ax) * scale
        for row in range(top, bottom + 1):
            dy = np.float32(row) - ay
            for column in range(left, right + 1):
                dx = np.float32(column) - ax
                of_b = dx * b_per_x + dy * b_per_y
                of_c = dx * c_per_x + dy * c_per_y
                of_a = one - of_b - of_c
                if min(of_a, of_b, of_c) < slack:
                    continue
                inverse = of_a * az + of_b * bz + of_c * cz
                v, u = np.uint32(row), np.uint32(column)
                if inverse > depth[v, u]:
                    depth[v, u] = inverse
                    nearest[v, u] = t
                    weights[v, u, 0] = of_b * bz / inverse
                    weights[v, u, 1] = of_c * cz / inverse

    for row in range(height):
        for column in range(width):
            inverse = depth[row, column]
            depth[row, column] = one / inverse if inverse > zero else zero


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
