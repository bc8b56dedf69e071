"""Films a person who follows a script."""

from collections.abc import Iterable, Iterator

import numpy as np

from mien_models.arrays import Float64
from mien_models.simulation.conditions import Canvas, Conditions
from mien_models.simulation.depth_camera import DepthCamera
from mien_models.simulation.person import Person
from mien_models.simulation.scene import Scene
from mien_models.simulation.script import Script
from mien_sensors.frame import DepthImage, Frame, Intrinsics
from mien_sensors.rasterise import rasterise

WIDTH, HEIGHT = 640, 480
# A tight canvas reaches this far from the middle of the head: left, up, right and down.
_MARGINS_MM = np.array([-135, -150, 135, 185])
_HEAD_MIDDLE_MM = np.array([0, -20, 75])


def render(
    person: Person, script: Script, conditions: Conditions, frames: Iterable[int] | None = None
) -> Iterator[Frame]:
    """Every frame of the script, or the chosen ones. `Frame.index` is the script's row."""
    scene = Scene(person, script, conditions)
    middles_mm = scene.nose_mm() + script.rotation @ _HEAD_MIDDLE_MM
    assert conditions.sensor
    intrinsics = _intrinsics(conditions.sensor.focal_px, conditions.canvas, middles_mm)
    camera = DepthCamera(conditions.sensor, intrinsics, conditions)
    for index in range(len(script)) if frames is None else frames:
        time_s = float(script.time_s[index])
        fragments = rasterise(scene.vertices_mm(index), scene.mesh.triangles, intrinsics, cull_backs=True)
        depth = DepthImage(
            camera.read(fragments, scene.mesh.materials), conditions.sensor.unit_mm, intrinsics, time_s
        )
        yield Frame(int(index), time_s, depth, simulated=True)


def _intrinsics(focal_px: float, canvas: Canvas, middles_mm: Float64) -> Intrinsics:
    focal_px = float(focal_px)
    if canvas == "full":
        return Intrinsics(WIDTH, HEIGHT, focal_px, focal_px, (WIDTH - 1) / 2, (HEIGHT - 1) / 2)
    edges_px = focal_px * (np.tile(middles_mm[:, :2], 2) + _MARGINS_MM) / middles_mm[:, 2:]
    left, top = np.floor(edges_px[:, :2].min(axis=0)).tolist()
    right, bottom = np.ceil(edges_px[:, 2:].max(axis=0)).tolist()
    return Intrinsics(int(right - left), int(bottom - top), focal_px, focal_px, -left, -top)
