"""Geometry between a frame's two cameras. Only the few points that a face needs are ever mapped."""

import math

import numpy as np

from mien_models.maths.arrays import Float64, Floats
from mien_sensors.frame import DepthImage, Frame, Intrinsics


def project(points_mm: Floats, lens: Intrinsics) -> Float64:
    """Project (..., 3) points in a camera's axes to its (..., 2) pixels."""
    return np.asarray(points_mm[..., :2] / points_mm[..., 2:] * (lens.fx, lens.fy) + (lens.cx, lens.cy))


def to_picture_camera(points_mm: Float64, frame: Frame) -> Float64:
    """Move points from the depth camera to the one whose image gives the frame its size."""
    if frame.color is None or frame.depth_to_color is None:
        return points_mm
    return points_mm @ frame.depth_to_color[:3, :3].T + frame.depth_to_color[:3, 3]


def line_of_sight(position_mm: Floats) -> Float64:
    """Give the least rotation that turns the optical axis to that point."""
    x, y, z = (position_mm / math.hypot(*position_mm)).tolist()
    bend = 1 / (1 + z)
    return np.array([[1 - x * x * bend, -x * y * bend, x], [-x * y * bend, 1 - y * y * bend, y], [-x, -y, z]])


def surface_behind(pixel: Floats, guess_mm: float, frame: Frame) -> Float64 | None:
    """Find the point in the depth camera that a colour pixel shows, if depth has a reading there."""
    assert frame.depth and frame.color
    lens = frame.color.intrinsics
    ray = np.array([(pixel[0] - lens.cx) / lens.fx, (pixel[1] - lens.cy) / lens.fy, 1.0])
    to_depth = np.eye(4) if frame.depth_to_color is None else np.linalg.inv(frame.depth_to_color)
    distance_mm = guess_mm
    for _ in range(3):
        point_mm = to_depth[:3, :3] @ (distance_mm * ray) + to_depth[:3, 3]
        reading_mm = _median_mm(frame.depth, project(point_mm, frame.depth.intrinsics))
        if reading_mm is None:
            return None
        distance_mm += reading_mm - point_mm[2]
    return np.asarray(to_depth[:3, :3] @ (distance_mm * ray) + to_depth[:3, 3])


def _median_mm(depth: DepthImage, pixel: Float64) -> float | None:
    column, row = np.rint(np.clip(pixel, -10, 1e5)).astype(int).tolist()
    window = depth.pixels[max(row - 2, 0) : max(row + 3, 0), max(column - 2, 0) : max(column + 3, 0)]
    readings = np.sort(window[window > 0])
    return float(readings[len(readings) // 2] * depth.unit_mm) if len(readings) else None
