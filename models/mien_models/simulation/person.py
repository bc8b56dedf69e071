"""Simulated people: a shape, a resting face and their own way of moving it."""

from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float32, Floats
from mien_models.simulation.assets import Assets
from mien_models.simulation.people import body
from mien_models.simulation.people.controls import INDEX, vector
from mien_models.simulation.people.correspondence import FEATURES, OVAL
from mien_models.simulation.people.face_model import NOSE_TIP, FaceModel
from mien_models.simulation.people.likeness import Likeness
from mien_models.simulation.people.london import SPLITS, Split
from mien_models.simulation.people.mesh import BodyMesh, Material, smoothstep
from mien_sensors.jit import kernel

CLOSED_GAP_MM = 0.2
_USUAL_POSTURE = vector({"AU15": 0.1})  # the kit's mouth rests a little happier than real ones do
_POSTURE_SPREAD = vector(
    {"AU01": 0.08, "AU02": 0.08, "AU04": 0.12, "AU07": 0.1, "AU12": 0.05, "AU15": 0.18, "AU17": 0.07}
)


@dataclass(frozen=True, slots=True, eq=False)
class Person:
    """One simulated person, in head axes with the resting nose tip at 0. Vertices are `assets.model`'s."""

    assets: Assets
    seed: int
    split: Split
    style: body.Style
    likeness: Likeness
    individuality: float
    rest_mm: Float32  # (vertices, 3)
    shapes_mm: Float32  # (controls, vertices, 3)
    hair: Float32  # (vertices,) 1 on the scalp
    headgear: tuple[BodyMesh, ...]
    torso: BodyMesh

    @property
    def name(self) -> str:
        return f"{self.split}-{self.seed}"

    def vertices_mm(self, controls: Floats) -> Float32:
        """Pose the face by a row of `Script.controls`, or by `controls.vector({"AU12": 0.8})`."""
        vertices = self.rest_mm.copy()
        _add_shapes(vertices.ravel(), self.shapes_mm.reshape(len(controls), -1), controls.astype(np.float32))
        return vertices

    def lip_gap_mm(self, controls: Floats) -> Floats:
        model = self.assets.model
        return np.asarray(model.lip_gap_mm(self.rest_mm) + controls @ model.lip_gap_mm(self.shapes_mm))

    def eye_opening_mm(self, controls: Floats) -> Floats:
        model = self.assets.model
        return np.asarray(
            model.eye_opening_mm(self.rest_mm) + controls @ model.eye_opening_mm(self.shapes_mm)
        )


def make_person(
    assets: Assets,
    seed: int,
    split: Split = "train",
    *,
    style: body.Style | None = None,
    likeness: Likeness | None = None,
    individuality: float = 1.0,
) -> Person:
    """Make the person that a seed stands for. The two splits share no identity and no photograph.

    `individuality` scales how far the shape, the resting face and the movements stray from the typical ones.
    """
    rng = np.random.default_rng([SPLITS.index(split), seed])
    model = assets.model
    drawn = body.Style.draw(rng), Likeness.draw(rng, assets.portraits, split)
    style, likeness = style or drawn[0], likeness or drawn[1]

    weights = rng.normal(0, individuality * rng.uniform(0.7, 1.1), len(model.identity_mm)).astype(np.float32)
    head = model.mesh.vertices_mm + np.tensordot(weights, model.identity_mm, 1)
    head = _take_after(rng, assets, head, likeness, individuality)
    shapes = assets.blendshapes.personal(rng, individuality)
    residual_mm = likeness.full_smile([smiler.smile_residual_mm for smiler in likeness.smilers])
    on_skin = (model.vertex_materials == Material.SKIN) * smoothstep(model.mesh.vertices_mm[:, 1], -25, 0)
    shapes[INDEX["AU12"], :, :2] += 0.7 * on_skin[:, None] * (assets.correspondence.spread @ residual_mm)
    head = _at_rest(rng, model, head, shapes, likeness, individuality)
    head -= head[model.landmarks[NOSE_TIP]]

    upper_teeth = (model.vertex_materials == Material.TEETH) & (shapes[INDEX["jaw"], :, 1] < 3)
    head[upper_teeth, 1] += 1.5 + individuality * rng.triangular(-3, 0.3, 1.3)
    body.tuck_into_collar(model, head)
    hair = body.scalp(model, style)
    head += _growth_mm(rng, assets, style, hair, individuality)[:, None] * model.normals
    gear = tuple(body.headgear(rng, model, head, style))
    return Person(
        assets, seed, split, style, likeness, individuality, head, shapes, hair, gear, body.torso(rng)
    )


def _take_after(
    rng: np.random.Generator, assets: Assets, head: Float32, likeness: Likeness, individuality: float
) -> Float32:
    """Move the features most of the way to the photographs' proportions, keeping the head's own size."""
    mean, known = assets.model.mesh.vertices_mm, assets.correspondence
    ours = known.places_mm[FEATURES] + (head - mean)[known.vertices[FEATURES], :2]
    theirs = likeness.blend([portrait.features_mm for portrait in likeness.portraits]).astype(np.float64)
    # Landmarks understate how faces differ, and a blend does so further.
    usual = known.mean_mm[FEATURES, :2]
    boldness = individuality * rng.uniform(1.0, 1.6) / np.linalg.norm(likeness.shares)
    theirs = usual + boldness * (theirs - usual)
    # A face's true sides lie outside its landmarks.
    theirs[: len(OVAL), 0] += (known.places_mm - known.mean_mm[:, :2])[OVAL, 0]
    ours, theirs = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
    moves = rng.uniform(0.55, 0.95) * (theirs * np.linalg.norm(ours) / np.linalg.norm(theirs) - ours)
    head[:, :2] += known.spread @ moves.astype(np.float32)
    head[:, 2] += individuality * rng.normal(0.7, 1.6) * assets.blendshapes.flattening
    return head * np.float32(rng.normal(0.99, 0.02))


def _at_rest(
    rng: np.random.Generator,
    model: FaceModel,
    head: Float32,
    shapes: Float32,
    likeness: Likeness,
    individuality: float,
) -> Float32:
    """Nobody rests at zero: some frown, some have heavy lids or parted lips. None of it is an action."""
    posture = _USUAL_POSTURE + individuality * _POSTURE_SPREAD * rng.standard_normal(len(shapes), np.float32)
    posture[INDEX["thin_lips"]] = individuality * max(0.0, rng.normal(-0.15, 0.55))
    head = head + np.tensordot(posture, shapes, 1)

    lid = shapes[INDEX["AU45"]]
    seen_mm = likeness.blend([portrait.eye_opening_mm for portrait in likeness.portraits])
    opening_mm = np.clip(seen_mm + individuality * rng.normal(-1.0, 1.0), 5.0, 11.5)
    head += lid * np.float32((opening_mm - model.eye_opening_mm(head)) / model.eye_opening_mm(lid))

    lips = shapes[INDEX["lower_lip"]] + 0.5 * shapes[INDEX["upper_lip"]]
    gap_mm = rng.uniform(0.8, 3.5) if rng.random() < 0.1 * individuality else CLOSED_GAP_MM
    head += lips * np.float32((gap_mm - model.lip_gap_mm(head)) / model.lip_gap_mm(lips))
    return np.asarray(head, np.float32)


def _growth_mm(
    rng: np.random.Generator, assets: Assets, style: body.Style, hair: Float32, individuality: float
) -> Float32:
    points, fields = assets.model.mesh.vertices_mm, assets.blendshapes.fields
    unevenness = np.exp(0.2 * individuality * rng.normal(size=len(fields)) @ fields)
    on_top = 0.45 + 0.55 * smoothstep(points[:, 1], -30, -120)
    on_face = (assets.model.vertex_materials == Material.SKIN) * smoothstep(points[:, 2], 115, 95)
    growth = style.hair_thickness_mm * hair**2 * on_top + style.beard_mm * body.beard(points) ** 2 * on_face
    return np.asarray(growth * unevenness, np.float32)


@kernel
def _add_shapes(coordinates: Float32, shapes: Float32, weights: Float32) -> None:
    for control in range(len(weights)):
        weight, shape = weights[control], shapes[control]
        if abs(weight) > 0.004:
            for i in range(len(coordinates)):
                coordinates[i] += weight * shape[i]
