"""The shapes that controls are mixed from, and each person's own version of them."""

from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float32, Float64, Floats
from mien_models.simulation.people.controls import CONTROLS, INDEX, RECIPES
from mien_models.simulation.people.face_model import FaceModel
from mien_models.simulation.people.mesh import Material, bump, smoothstep

_NAMES = tuple(sorted({name for recipe in RECIPES.values() for name in recipe}))
_FIELD_COUNT = 24
# A lid or a seal that strayed would no longer close.
_EXACT = [INDEX[name] for name in ("AU45", "seal", "jaw_slack", "gaze_down", "gaze_up", "gaze_sideways")]


@dataclass(frozen=True, slots=True)
class Blendshapes:
    """The kit's shapes and some sculpted ones, with the ways in which people's versions differ."""

    shapes_mm: Float32  # (names, vertices, 3)
    lowest: Float32  # (controls, names) ends of the recipes' ranges
    highest: Float32
    fields: Float32  # (fields, vertices): smooth, and of unit variance under N(0, 1) weights; 0 off the skin
    side: Float32  # (vertices,) from -1 on the picture's left to 1 on its right; 0 off the skin
    flattening: Float32  # (vertices,) along z: a lower nose and shallower eyes, as many faces have

    @classmethod
    def of(cls, model: FaceModel) -> "Blendshapes":
        known: dict[str, Floats] = {**model.blendshapes_mm, **_sculpted(model)}
        shapes = [
            known[name] if name in known else known[f"{name}_L"] + known[f"{name}_R"] for name in _NAMES
        ]
        ranges = np.array(
            [[RECIPES[control].get(name, (0, 0)) for name in _NAMES] for control in CONTROLS], np.float32
        )
        points = model.mesh.vertices_mm
        soft = np.isin(model.vertex_materials, (Material.SKIN, Material.CAVITY, Material.HAND))
        rng = np.random.default_rng(0)
        waves = np.cos(
            rng.normal(0, 1 / 30, (_FIELD_COUNT, 3)) @ points.T + rng.uniform(0, 7, (_FIELD_COUNT, 1))
        )
        eyes = sum(bump(points, (x, -29, 40), (18, 14, 40)) for x in (-30, 30))
        return cls(
            np.array(shapes, np.float32),
            ranges[..., 0],
            ranges[..., 1],
            (waves * np.sqrt(2 / _FIELD_COUNT) * soft).astype(np.float32),
            (np.tanh(points[:, 0] / 20) * soft).astype(np.float32),
            (bump(points, (0, -10, 8), (11, 22, 16)) - 0.7 * eyes).astype(np.float32),
        )

    def typical(self) -> Float32:
        """Mix each control's average shape, as (controls, vertices, 3)."""
        return np.tensordot((self.lowest + self.highest) / 2, self.shapes_mm, 1)

    def personal(self, rng: np.random.Generator, individuality: float) -> Float32:
        """Draw one person's (controls, vertices, 3) shapes: another mix, lopsided and warped."""
        shares = 0.5 + individuality * rng.uniform(-0.5, 0.5, self.lowest.shape).astype(np.float32)
        weights = self.lowest + shares * (self.highest - self.lowest)
        shapes = np.tensordot(weights, self.shapes_mm, 1)
        freedom = np.full((len(CONTROLS), 1), individuality, np.float32)
        freedom[_EXACT] = 0
        freedom[INDEX["jaw"]] *= 0.3
        lopsided = freedom * rng.normal(0, 0.1, (len(CONTROLS), 1)).astype(np.float32) * self.side + 1
        for axis, spread in enumerate((0.2, 0.14, 0.28)):
            amounts = freedom * rng.normal(0, spread, (len(CONTROLS), _FIELD_COUNT)).astype(np.float32)
            shapes[..., axis] *= amounts @ self.fields + lopsided
        return shapes


def _sculpted(model: FaceModel) -> dict[str, Float64]:
    """Movements of real faces that the kit lacks."""
    points, outward = model.mesh.vertices_mm, model.normals
    smile = model.blendshapes_mm["mouthSmile_L"] + model.blendshapes_mm["mouthSmile_R"]
    swelling_mm = np.maximum((smile * outward).sum(axis=1), 0)
    mirrored = np.column_stack([np.abs(points[:, 0]), points[:, 1:]])
    skin = (model.vertex_materials == Material.SKIN)[:, None]
    mouth = points[model.landmarks[[62, 66]]].mean(axis=0)

    cheeks = (
        smoothstep(mirrored[:, 0], 14, 30)
        * smoothstep(points[:, 1], -26, -12)
        * (1 - bump(points, mouth, (26, 10, 30)))
    )
    brow_heads = bump(mirrored, (15, -52, 25), (13, 13, 25))[:, None]
    inward = np.tanh(points[:, :1] / 8) * (-1, 0, 0)
    lips = bump(points, mouth, (20, 10, 16))[:, None]
    near_mouth = bump(points, mouth, (30, 9, 25))[:, None]
    # Lips that move back must not let the teeth through.
    teeth_back = np.isin(model.vertex_materials, (Material.TEETH, Material.TONGUE))[:, None] * np.array(
        [0, 0, 1]
    )
    return {
        "cheekBulge": (cheeks * swelling_mm)[:, None] * outward * skin,
        "throatSag": bump(points, (0, 92, 68), (40, 14, 22))[:, None] * (0, 3, -3) * skin,
        "tongueLift": (model.vertex_materials == Material.TONGUE)[:, None]
        * bump(points, (0, 42, 55), (14, 9, 30))[:, None]
        * (0, -14, -10),
        "eyeRetract": (model.vertex_materials == Material.EYE)[:, None] * np.array([0, 0, 0.7]),
        "browDrop": bump(mirrored, (20, -52, 25), (22, 13, 30))[:, None] * (0, 3.5, -0.8) * skin,
        "browKnit": brow_heads * (2.5 * inward + (0, 0, -1.2)) * skin,
        "lipsFlatten": lips * (0, 0, 2.5) * skin + 1.2 * teeth_back,
        "lipsThin": near_mouth * (mouth - points) * (0, 0.35, 0) * skin + 2.5 * teeth_back,
        "lipsNarrow": near_mouth * (mouth - points) * (0.1, 0.3, 0) * skin,
    }
