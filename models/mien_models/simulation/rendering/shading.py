"""Lights a posed mesh, with cast shadows, and colours its pixels."""

import cv2
import numpy as np

from mien_models.maths.arrays import Float32, Float64, Int32, UInt8
from mien_models.simulation.conditions import Light
from mien_models.simulation.people.mesh import unit
from mien_sensors.frame import Intrinsics
from mien_sensors.jit import kernel
from mien_sensors.rasterise import rasterise

_LAMP_DISTANCE_MM = 2000.0
_SHADOW_MAP = Intrinsics(96, 112, 700.0, 700.0, 47.5, 55.5)
# Under a weaker lamp than this, cast shadows are too faint to be worth their time.
_SHADOWS_FROM_CONTRAST = 0.4


def unshadowed(vertices_mm: Float32, casters: Int32, light: Light, nose_mm: Float64) -> Float32:
    """Compute how much of the lamp reaches each vertex, from 0 to 1."""
    reached = np.ones(len(vertices_mm), np.float32)
    to_lamp = unit(np.array(light.direction))
    # A lamp beside the lens throws its shadows out of sight.
    if light.contrast > _SHADOWS_FROM_CONTRAST and to_lamp[2] > -0.97:
        x, y, z = -to_lamp
        axes = unit(np.array([(z, 0, -x), (-x * y, x * x + z * z, -y * z), (x, y, z)]))
        lamp_mm = nose_mm + np.array([0, 10, 50]) + _LAMP_DISTANCE_MM * to_lamp
        move = np.column_stack([axes, -axes @ lamp_mm])
        from_lamp = np.asarray(cv2.transform(vertices_mm[None], move)[0], np.float32)
        nearest_mm = rasterise(from_lamp, casters, _SHADOW_MAP, cull_backs=True).depth_mm
        _unshadowed(from_lamp, nearest_mm, _SHADOW_MAP.fx, reached)
    return reached


def illuminate(paint: Float32, normals: Float32, reached: Float32, light: Light, nose_mm: Float64) -> None:
    """Multiply the light into `paint`, whose columns `surface` names."""
    to_lamp = unit(np.array(light.direction))
    halfway = unit(to_lamp - unit(nose_mm))
    _light(paint, normals, reached, np.array([to_lamp, halfway], np.float32), float(light.contrast))


@kernel
def _unshadowed(from_lamp: Float32, nearest_mm: Float32, focal_px: float, reached: Float32) -> None:
    height, width = nearest_mm.shape
    for i in range(len(from_lamp)):
        z = from_lamp[i, 2]
        x = from_lamp[i, 0] / z * focal_px + (width - 1) / 2
        y = from_lamp[i, 1] / z * focal_px + (height - 1) / 2
        if not (0 <= x < width - 1 and 0 <= y < height - 1):
            continue
        column, row, blocked = int(x), int(y), 0.0
        for down in range(2):
            for right in range(2):
                blocker = nearest_mm[row + down, column + right]
                if blocker > 0:
                    weight = (1 - abs(x - column - right)) * (1 - abs(y - row - down))
                    blocked += weight * min(max((z - blocker - 5) / 8, 0.0), 1.0)
        reached[i] = 1 - blocked


@kernel
def _light(paint: Float32, normals: Float32, reached: Float32, toward: Float32, contrast: float) -> None:
    for i in range(len(paint)):
        x, y, z = normals[i, 0], normals[i, 1], normals[i, 2]
        facing = x * toward[0, 0] + y * toward[0, 1] + z * toward[0, 2]
        # Light scatters inside skin, and so wraps a little way round it.
        direct = contrast * reached[i] * max(facing + 0.15, 0.0) / 0.85
        ambient = (1 - contrast) * (0.9 - 0.1 * z - 0.08 * y)
        seen = np.sqrt(ambient + direct) * (0.75 + 0.25 * (ambient + direct))
        mirrored = max(x * toward[1, 0] + y * toward[1, 1] + z * toward[1, 2], 0.0)
        for _ in range(5):
            mirrored *= mirrored
        paint[i, 2] *= seen
        for channel in range(3, 6):
            paint[i, channel] = paint[i, channel] * seen + 255 * paint[i, 7] * mirrored * direct


@kernel
def color_pixels(
    nearest: Int32,
    weights: Float32,
    triangles: Int32,
    paint: Float32,
    texture: Float32,
    shade: Float32,
    strands: Float32,
    pixels: UInt8,
) -> None:
    """Draw the painted triangles over the background in `pixels`."""
    one, zero, white = np.float32(1), np.float32(0), np.float32(255)
    last_column, last_row = np.float32(shade.shape[1] - 1.01), np.float32(shade.shape[0] - 1.01)
    for row in range(nearest.shape[0]):
        for column in range(nearest.shape[1]):
            if nearest[row, column] < 0:
                continue
            t = np.uint32(nearest[row, column])
            corners = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
            of_b, of_c = weights[row, column, 0], weights[row, column, 1]
            shares = one - of_b - of_c, of_b, of_c
            x = min(max(_between(paint, corners, shares, 0), zero), last_column)
            y = min(max(_between(paint, corners, shares, 1), zero), last_row)
            u, v = np.uint32(x), np.uint32(y)
            flat = one + _between(paint, corners, shares, 6) * strands[v, u]
            blue = flat * _between(paint, corners, shares, 3)
            green = flat * _between(paint, corners, shares, 4)
            red = flat * _between(paint, corners, shares, 5)
            gain = _between(paint, corners, shares, 2)
            if gain > zero:
                right, down = x - np.float32(u), y - np.float32(v)
                for j in range(2):
                    for i in range(2):
                        p, q = np.uint32(v + j), np.uint32(u + i)
                        weight = (
                            gain * (down if j else one - down) * (right if i else one - right) * shade[p, q]
                        )
                        blue += weight * texture[p, q, 0]
                        green += weight * texture[p, q, 1]
                        red += weight * texture[p, q, 2]
            pixels[row, column, 0] = np.uint8(min(max(blue, zero), white))
            pixels[row, column, 1] = np.uint8(min(max(green, zero), white))
            pixels[row, column, 2] = np.uint8(min(max(red, zero), white))


@kernel
def _between(
    paint: Float32, corners: tuple[np.uint32, ...], shares: tuple[np.float32, ...], column: int
) -> np.float32:
    first, second, third = paint[corners[0], column], paint[corners[1], column], paint[corners[2], column]
    return np.float32(shares[0] * first + shares[1] * second + shares[2] * third)
