"""A look-alike of BU-4DFE: its sequences as frames, or as scans in its folders and formats."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from mien_models.maths.arrays import Float32, Float64, Int32
from mien_models.simulation import scripts
from mien_models.simulation.acting.script import Script
from mien_models.simulation.assets import Assets
from mien_models.simulation.conditions import SENSORS, Conditions, DepthSensor, Light, Video
from mien_models.simulation.people.body import Style
from mien_models.simulation.people.face_model import EYES, NOSE_TIP
from mien_models.simulation.people.london import Split
from mien_models.simulation.people.mesh import grid_triangles
from mien_models.simulation.person import Person, make_person
from mien_models.simulation.render import render
from mien_models.simulation.rendering.noise import noise
from mien_sensors.frame import DepthImage, Frame

FOLDERS = {
    "anger": "Angry",
    "disgust": "Disgust",
    "fear": "Fear",
    "happiness": "Happy",
    "sadness": "Sad",
    "surprise": "Surprise",
}
LANDMARK_FOLDER = "BU4DFE_BND_V1.1"
SUBJECT_COUNT = 101
FRAMES = 100
FPS = 25

_SCANNER = Conditions(None, light=Light((0, -0.3, -1), 0.2), distance_mm=1000, wall_mm=None, plain_room=True)
_VIEW_WIDTH_MM = 230.0
_SCANNER_NOISE_MM = 0.15
_NOSE_IN_SCENE_MM = np.array([0.0, 0.0, -100.0])
# The sizes of the grid of vertices and of the texture.
_REAL_SIZE = ((212, 271), (1040, 1329))
_SMALL_SIZE = ((78, 100), (260, 332))
# The 83 marked points, as paths through the 68 landmarks with the number of points on each.
_MARKED_PATHS = (
    ((36, 37, 38, 39, 40, 41, 36), 8),
    ((42, 43, 44, 45, 46, 47, 42), 8),
    ((17, 18, 19, 20, 21, 20, 19, 18, 17), 10),
    ((22, 23, 24, 25, 26, 25, 24, 23, 22), 10),
    ((28, 31, 32, 33, 34, 35, 28), 12),
    ((*range(48, 60), 48), 12),
    ((*range(60, 68), 60), 8),
    (tuple(range(1, 17)), 15),
)


def subject_name(index: int) -> str:
    """Name a subject as BU-4DFE does: F001 to F058 and M001 to M043, alternating while both last."""
    return f"{'FM'[index % 2]}{index // 2 + 1:03}" if index < 86 else f"F{index - 42:03}"


def subject(assets: Assets, seed: int, split: Split = "test") -> Person:
    """Make a person whose face is clear of glasses and hair, as for any scan."""
    style = Style.draw(np.random.default_rng([5, seed]))
    return make_person(assets, seed, split, style=replace(style, glasses=False, fringe_mm=None, beard_mm=0.0))


def sequence_script(person: Person, expression: str, frames: int = FRAMES) -> Script:
    """Script one expression as BU-4DFE's are posed: at 25 fps, with the head nearly still."""
    return scripts.take(person, expression, fps=FPS, rest_s=0.4, duration_s=frames / FPS, turn_deg=5)


def look_alike(
    assets: Assets, subject_index: int, expression: str, sensor: DepthSensor = SENSORS["ideal"]
) -> Iterator[Frame]:
    """Render the depth frames of one sequence, without writing its meshes."""
    person = subject(assets, subject_index)
    script = sequence_script(person, expression)
    seed = subject_index * len(FOLDERS) + list(FOLDERS).index(expression)
    conditions = Conditions(sensor, wall_mm=None, canvas="tight", seed=seed)
    name = f"{subject_name(subject_index)}/{FOLDERS[expression]}"
    for frame in render(person, script, conditions):
        marks = _landmarks_mm(person, script, frame.index) + conditions.place_mm
        eyes_and_nose = np.array([*(marks[eye].mean(axis=0) for eye in EYES), marks[NOSE_TIP]])
        yield replace(frame, sequence=name, label=FOLDERS[expression], eyes_and_nose_mm=eyes_and_nose)


def write_scans(person: Person, script: Script, folder: Path, landmark_folder: Path, real_size: bool) -> None:
    """Write each frame's mesh, texture and marked points. As in real scans, no two share vertices."""
    grid_px, texture_px = _REAL_SIZE if real_size else _SMALL_SIZE
    focal_per_px = _SCANNER.distance_mm / _VIEW_WIDTH_MM
    sensor = replace(SENSORS["ideal"], focal_px=grid_px[0] * focal_per_px, unit_mm=0.025)
    video = Video(focal_px=texture_px[0] * focal_per_px)
    shapes = render(person, script, replace(_SCANNER, sensor=sensor, size_px=grid_px))
    photos = render(person, script, replace(_SCANNER, video=video, size_px=texture_px))
    rng = np.random.default_rng(person.seed)
    for shape, photo in zip(shapes, photos, strict=True):
        assert shape.depth and photo.color
        stem = f"{shape.index:03}"
        points_mm, texture_points, triangles = _scan(rng, shape.depth)
        vertices = _in_scene(points_mm - _SCANNER.place_mm)
        (folder / f"{stem}.wrl").write_bytes(
            _vrml(vertices, texture_points, triangles, f"{stem}.jpg").encode()
        )
        (folder / f"{stem}.jpg").write_bytes(cv2.imencode(".jpg", photo.color.pixels)[1].tobytes())
        marks = _in_scene(_marked_points(_landmarks_mm(person, script, shape.index)))
        nearest = [np.square(vertices - mark).sum(axis=1).argmin() for mark in marks]
        rows = _rows("%d\t%.4f\t%.4f\t%.4f\n", np.column_stack([nearest, vertices[nearest]]))
        (landmark_folder / f"{stem}.bnd").write_bytes(rows.encode())


def _landmarks_mm(person: Person, script: Script, frame: int) -> Float64:
    marks = person.vertices_mm(script.controls[frame])[person.assets.model.landmarks]
    return np.asarray(marks @ script.rotation[frame].T + script.position_mm[frame])


def _marked_points(landmarks_mm: Float64) -> Float64:
    paths = []
    for path, count in _MARKED_PATHS:
        along = np.linspace(0, len(path) - 1, count, endpoint=False)
        paths.append([np.interp(along, range(len(path)), axis) for axis in landmarks_mm[list(path)].T])
    return np.hstack(paths).T


def _in_scene(points_mm: Float64) -> Float64:
    return np.asarray(points_mm * (1, -1, -1) + _NOSE_IN_SCENE_MM)


def _scan(rng: np.random.Generator, depth: DepthImage) -> tuple[Float64, Float32, Int32]:
    """Points in the camera, their places in the texture, and the triangles between neighbouring pixels."""
    lens = depth.intrinsics
    z = depth.pixels * depth.unit_mm + _SCANNER_NOISE_MM * noise(rng, depth.pixels.shape, 1.0)
    rows, columns = np.indices(z.shape)
    points = np.dstack([(columns - lens.cx) / lens.fx * z, (rows - lens.cy) / lens.fy * z, z]).reshape(-1, 3)
    places = np.dstack([(columns + 0.5) / lens.width, 1 - (rows + 0.5) / lens.height]).reshape(-1, 2)
    triangles = grid_triangles(*z.shape)
    behind_nose_mm = z.ravel()[triangles] - _SCANNER.distance_mm
    whole = (np.abs(behind_nose_mm).max(axis=1) < 150) & (np.ptp(behind_nose_mm, axis=1) < 45)
    used, renumbered = np.unique(triangles[whole], return_inverse=True)
    return points[used], places[used].astype(np.float32), renumbered.reshape(-1, 3).astype(np.int32)


def _vrml(vertices: Float64, texture_points: Float32, triangles: Int32, texture_name: str) -> str:
    polygons = _rows("%d, %d, %d, -1,\n", triangles)
    points, places = _rows("%.4f %.4f %.4f,\n", vertices), _rows("%.6f %.6f,\n", texture_points)
    return (
        "#VRML V2.0 utf8\n# simulated\nShape {\n"
        f'appearance Appearance {{ texture ImageTexture {{ url "{texture_name}" }} }}\n'
        "geometry IndexedFaceSet {\n"
        f"coord Coordinate {{ point [\n{points}] }}\n"
        f"texCoord TextureCoordinate {{ point [\n{places}] }}\n"
        f"coordIndex [\n{polygons}]\ntexCoordIndex [\n{polygons}]\n"
        "}\n}\n"
    )


def _rows(pattern: str, table: Float64 | Float32 | Int32) -> str:
    return pattern * len(table) % tuple(table.ravel().tolist())
