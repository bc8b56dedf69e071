"""What surrounds a face: hair, glasses, shoulders and hands, in head axes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mien_models.maths.arrays import Float32, Floats
from mien_models.simulation.people.face_model import EYES, FaceModel
from mien_models.simulation.people.mesh import BodyMesh, Material, bump, join, sheet, smoothstep, tube

Hair = Literal["bald", "short", "long"]
_NECK_AXIS_MM = np.array([0.0, 148.0])  # x and z
_SKULL_CENTRE_MM = np.array([0.0, -45.0, 122.0])


@dataclass(frozen=True, slots=True)
class Style:
    """A person's hair, beard and glasses."""

    hair: Hair = "short"
    hair_thickness_mm: float = 10.0
    hairline_mm: float = 58.0  # above the brows
    fringe_mm: float | None = None  # how far above the brows it ends
    beard_mm: float = 0.0
    glasses: bool = False

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Style":
        hair: Hair = ("bald", "short", "long")[rng.choice(3, p=(0.07, 0.55, 0.38))]
        return cls(
            hair,
            hair_thickness_mm=0.0 if hair == "bald" else 4 + rng.gamma(2.5, 4.5),
            hairline_mm=rng.uniform(42, 70),
            fringe_mm=rng.uniform(0, 35) if hair != "bald" and rng.random() < 0.25 else None,
            beard_mm=rng.uniform(0.5, 9) if hair != "long" and rng.random() < 0.25 else 0.0,
            glasses=rng.random() < 0.2,
        )


def scalp(model: FaceModel, style: Style) -> Float32:
    """Weigh each vertex by whether hair grows there, from 0 to 1."""
    _, y, z = model.mesh.vertices_mm.T
    front = -56 - style.hairline_mm
    hairline = np.interp(
        z, (40, 58, 72, 92, 104, 114, 140, 175), (front, front + 12, -72, -34, -18, -40, -38, 35)
    )
    grows = smoothstep(y - hairline, 5, -7) * (model.vertex_materials == Material.SKIN)
    return np.asarray(grows * (style.hair != "bald"), np.float32)


def beard(points_mm: Floats) -> Float32:
    """Weigh (..., 2) points of the mean face, seen from the front, by whether a full beard grows there."""
    x, y = np.abs(points_mm[..., 0]), points_mm[..., 1]
    cheek_line = np.interp(x, (0, 18, 34, 55, 75), (18, 19, 30, 18, -8))
    lips = smoothstep(np.hypot(x / 27, (y - 38.5) / 11), 0.85, 1.15)
    return (smoothstep(y - cheek_line, -3, 7) * lips * smoothstep(y, 112, 88)).astype(np.float32)


def headgear(rng: np.random.Generator, model: FaceModel, head_mm: Float32, style: Style) -> list[BodyMesh]:
    """Make the parts that turn with the head but don't move with its skin."""
    landmarks = head_mm[model.landmarks]
    parts = []
    if style.hair == "long":
        parts.append(_long_hair(rng, landmarks, style))
    if style.fringe_mm is not None:
        parts.append(_fringe(rng, model, head_mm, landmarks[17:27, 1].mean() - style.fringe_mm))
    if style.glasses:
        parts.append(_glasses(rng, landmarks))
    return parts


def tuck_into_collar(model: FaceModel, head_mm: Float32) -> None:
    """Narrow the neck in place. The kit's flares into shoulders, which would show through clothes."""
    _, y, z = model.mesh.vertices_mm.T
    lowness_mm = y + 0.5 * np.clip(z - 100, 0, 50)
    low = np.flatnonzero(lowness_mm > 112)
    offsets_mm = head_mm[low][:, ::2] - _NECK_AXIS_MM
    reach = np.linalg.norm(offsets_mm / (60, 60), axis=1)
    excess = np.maximum(1 - 1 / reach, 0) * smoothstep(lowness_mm[low], 112, 132)
    head_mm[low, ::2] -= excess[:, None] * offsets_mm


def torso(rng: np.random.Generator) -> BodyMesh:
    """Draw clothed shoulders and a chest."""
    heights = np.array([108, 128, 150, 174, 220, 310, 480, 800])[:, None] + rng.normal(0, 6)
    half_widths = np.array([66, 92, 155, 200, 222, 228, 225, 215])[:, None] * rng.uniform(0.88, 1.12)
    half_depths = np.array([66, 76, 88, 98, 112, 128, 125, 120])[:, None] * rng.uniform(0.95, 1.15)
    half_widths[0], half_depths[0] = 42, 40  # inside any neck
    angles = np.linspace(-np.pi, np.pi, 33)
    neckline = np.cos(angles) * np.array([22, 26, 24, 20, 8, 0, 0, 0])[:, None]
    points = [
        half_widths * np.sin(angles),
        heights + neckline,
        _NECK_AXIS_MM[1] - half_depths * np.cos(angles),
    ]
    return sheet(np.stack(points, axis=-1), Material.CLOTH)


def hand(rng: np.random.Generator) -> BodyMesh:
    """Draw a hand with its forearm, fingers up, and the middle of the palm at the origin."""
    arm = [(0, y, z) for y, z in ((-42, 0), (-36, 0), (10, 0), (50, 0), (120, -15), (330, -70))]
    parts = [tube(arm, (20, 42, 44, 29, 33, 44), Material.HAND, depth_ratio=0.5)]
    spread, curl = rng.uniform(0, 0.35), rng.uniform(0, 30)
    reach = np.array([0, 0.4, 0.75, 0.95, 1])[:, None]
    for x, length in ((-30, 72), (-10, 88), (10, 94), (30, 86)):
        path = (x, -25, 0) + reach * (x * spread * 3, -length, 0) + reach**2 * (0, 0, curl)
        parts.append(tube(path, (11, 10, 9, 7, 1), Material.HAND))
    parts.append(tube((30, 30, 0) + reach * (48, -62, 10), (16, 13, 11, 8, 1), Material.HAND))
    return join(parts)


def _long_hair(rng: np.random.Generator, landmarks: Float32, style: Style) -> BodyMesh:
    half_width = (landmarks[16, 0] - landmarks[0, 0]) / 2 + style.hair_thickness_mm
    heights = np.array([-128, -105, -70, -30, 20, rng.uniform(60, 110), rng.uniform(115, 200)])[:, None]
    flare = np.array([0.55, 0.9, 1.08, 1.14, 1.14, rng.uniform(1, 1.25), rng.uniform(0.9, 1.3)])[:, None]
    opening = np.radians(rng.uniform(48, 85, 2))
    angles = np.linspace(opening[0], 2 * np.pi - opening[1], 22)
    radius = flare * (1 + rng.normal(0, 0.025, (len(heights), len(angles))))
    points = [
        half_width * radius * np.sin(angles),
        heights + rng.normal(0, 4, radius.shape),
        _SKULL_CENTRE_MM[2] - 100 * radius * np.cos(angles),
    ]
    return sheet(np.stack(points, axis=-1), Material.HAIR)


def _fringe(rng: np.random.Generator, model: FaceModel, head_mm: Float32, end_mm: float) -> BodyMesh:
    x = np.linspace(-64, 64, 25)
    ends = end_mm + rng.normal(0, 3, len(x)) - np.maximum(rng.normal(0, 0.3) * (x + rng.normal(0, 20)), 0)
    y = np.linspace(-138, np.maximum(ends, -120), 6)
    front = head_mm[(model.vertex_materials == Material.SKIN) & (model.mesh.vertices_mm[:, 1] < -40)][::3]
    front = front[front[:, 2] < _SKULL_CENTRE_MM[2] - 15]
    grid = np.stack(np.broadcast_arrays(x * np.linspace(0.7, 1, 6)[:, None], y), axis=-1)
    nearness = bump(grid[:, :, None], front[:, :2], 4.0) + 1e-30
    z = nearness @ front[:, 2] / nearness.sum(axis=-1) - rng.uniform(8, 14) + rng.normal(0, 1, len(x))
    return sheet(np.dstack([grid, z]), Material.HAIR)


def _glasses(rng: np.random.Generator, landmarks: Float32) -> BodyMesh:
    radius, half_height, squareness = rng.uniform(0.6, 2.4), rng.uniform(14, 22), rng.uniform(0.5, 1)
    z, drop = landmarks[27, 2] - rng.uniform(4, 9), rng.uniform(1, 6)
    angles = np.linspace(0, 2 * np.pi, 19)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    outline = np.sign(circle) * np.abs(circle) ** squareness * (26, half_height)
    parts, inner_edges = [], []
    for eye, side, ear in zip(EYES, (-1, 1), landmarks[[0, 16]], strict=True):
        x, y, _ = landmarks[eye].mean(axis=0) + np.array([3 * side, drop, 0])
        rim = np.column_stack([outline + np.array([x, y]), z + 0.12 * side * outline[:, 0] + 3])
        hinge = (x + 26 * side, y - 6, z + 6)
        temple = [hinge, (ear[0], y - 6, z + 14), ear + np.array([6 * side, -2, 25])]
        parts += [tube(rim, radius, Material.GLASSES), tube(temple, radius, Material.GLASSES)]
        inner_edges.append((x - 25 * side, y - 6, z))
    return join([*parts, tube(inner_edges, radius, Material.GLASSES)])
