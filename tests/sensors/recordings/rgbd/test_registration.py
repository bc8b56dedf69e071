import cv2
import numpy as np

from mien_sensors.frame import DepthImage, Intrinsics
from mien_sensors.recordings.rgbd.registration import depth_seen_from

DEPTH_CAMERA = Intrinsics(212, 120, 106, 106, 105.2, 60.4)
COLOR_CAMERA = Intrinsics(160, 120, 154, 154, 80.3, 58.9)
TO_COLOR = np.eye(4)
TO_COLOR[:3, :3], TO_COLOR[:3, 3] = cv2.Rodrigues(np.array([0.01, -0.02, 0.015]))[0], (15, 1, -2)


def ray_traced(camera, centre_mm, radius_mm=150):
    """Depth in millimetres of a sphere, and 0 around it."""
    u, v = np.meshgrid(np.arange(camera.width), np.arange(camera.height))
    rays = np.dstack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, np.ones_like(u)])
    a, b = (rays**2).sum(axis=2), rays @ centre_mm
    discriminant = b**2 - a * (centre_mm @ centre_mm - radius_mm**2)
    return np.where(discriminant > 0, (b - np.sqrt(np.abs(discriminant))) / a, 0)


def test_a_sphere_before_a_wall_matches_its_ray_traced_view():
    centre = np.array([20.0, -10, 700])
    sphere = ray_traced(DEPTH_CAMERA, centre)
    readings = np.rint(np.where(sphere > 0, sphere, 1500) * 10).astype(np.uint16)
    seen_mm = depth_seen_from(DepthImage(readings, 0.1, DEPTH_CAMERA, 0), COLOR_CAMERA, TO_COLOR).pixels / 10
    expected = ray_traced(COLOR_CAMERA, (TO_COLOR @ [*centre, 1])[:3])
    inner = cv2.erode((expected > 0).astype(np.uint8), np.ones((13, 13))) > 0
    assert np.abs(seen_mm - expected)[inner].max() < 0.4
    assert not np.any((seen_mm > 720) & (seen_mm < 1400)), "an edge was blended into the wall"
