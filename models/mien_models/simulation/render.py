"""Films a person who follows a script."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from mien_models.maths.arrays import Float64
from mien_models.maths.pose import Pose
from mien_models.simulation.acting.script import Script
from mien_models.simulation.conditions import Conditions
from mien_models.simulation.person import Person
from mien_models.simulation.rendering.color_camera import ColorCamera
from mien_models.simulation.rendering.depth_camera import DepthCamera
from mien_models.simulation.rendering.scene import Scene
from mien_sensors.frame import ColorImage, DepthImage, Frame, Intrinsics
from mien_sensors.rasterise import rasterise

# A tight canvas reaches this far from the middle of the head: left, up, right and down.
_MARGINS_MM = np.array([-122, -135, 122, 165])
_HEAD_MIDDLE_MM = np.array([0, -20, 75])


def render(
    person: Person, script: Script, conditions: Conditions, frames: Iterable[int] | None = None
) -> Iterator[Frame]:
    """Film every frame of the script, or the chosen ones. `Frame.index` is the script's row."""
    scene = Scene(person, script, conditions)
    mesh, sensor, video = scene.mesh, conditions.sensor, conditions.video
    noses_mm = scene.nose_mm()
    middles_mm = noses_mm + script.rotation @ _HEAD_MIDDLE_MM
    depth_to_color = (
        _depth_to_color(conditions.seed) if sensor and video and not conditions.registered else None
    )
    move = np.eye(4) if depth_to_color is None else depth_to_color
    if sensor:
        depth_lens = _intrinsics(sensor.focal_px, conditions, middles_mm)
        depth_camera = DepthCamera(sensor, depth_lens, conditions)
    if video:
        own_lens = _intrinsics(video.focal_px, conditions, middles_mm @ move[:3, :3].T + move[:3, 3])
        color_lens = depth_lens if sensor and conditions.registered else own_lens
        color_camera = ColorCamera(video, color_lens, conditions, person, script, mesh)

    for index in range(len(script)) if frames is None else frames:
        time_s, vertices_mm = float(script.time_s[index]), scene.vertices_mm(index)
        depth = color = None
        if sensor:
            # A sensor's own smoothing hides the finest triangles.
            triangles, materials = scene.surfaces("medium" if sensor.blur_px else "fine", index)
            fragments = rasterise(vertices_mm, triangles, depth_lens, cull_backs=True)
            depth = DepthImage(
                depth_camera.read(fragments, materials, float(noses_mm[index, 2])),
                sensor.unit_mm,
                depth_lens,
                time_s,
            )
        if video:
            if depth_to_color is not None:
                vertices_mm = np.asarray(cv2.transform(vertices_mm[None], move[:3])[0], np.float32)
            seen, casters = scene.surfaces("fine", index)[0], scene.surfaces("coarse", index)[0]
            pixels = color_camera.read(vertices_mm, seen, casters, index, noses_mm[index])
            color = ColorImage(pixels, color_lens, time_s)
        yield Frame(int(index), time_s, depth, color, depth_to_color, simulated=True)


def _depth_to_color(seed: int) -> Float64:
    """The colour camera sits beside the depth camera, and never quite parallel to it."""
    rng = np.random.default_rng([4, seed])
    move = np.eye(4)
    move[:3, :3] = Pose(*rng.normal(0, 0.4, 3)).rotation()
    move[:3, 3] = rng.normal((15, 0, 0), 0.4)
    return move


def _intrinsics(focal_px: float, conditions: Conditions, middles_mm: Float64) -> Intrinsics:
    focal_px = float(focal_px)
    if conditions.canvas == "full":
        width, height = conditions.size_px
        return Intrinsics(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)
    edges_px = focal_px * (np.tile(middles_mm[:, :2], 2) + _MARGINS_MM) / middles_mm[:, 2:]
    left, top = np.floor(edges_px[:, :2].min(axis=0)).tolist()
    right, bottom = np.ceil(edges_px[:, 2:].max(axis=0)).tolist()
    return Intrinsics(int(right - left), int(bottom - top), focal_px, focal_px, -left, -top)
