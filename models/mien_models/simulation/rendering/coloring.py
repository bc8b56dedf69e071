"""A person's colours: skin from the photographs, and painted eyes, teeth and hair."""

from dataclasses import dataclass

import cv2
import numpy as np

from mien_models.maths.arrays import Float32, Floats
from mien_models.simulation.people import atlas, body
from mien_models.simulation.people.controls import vector
from mien_models.simulation.people.london import SPLITS
from mien_models.simulation.people.mesh import Material, bump, smoothstep
from mien_models.simulation.person import Person
from mien_models.simulation.rendering.noise import noise
from mien_models.simulation.rendering.wrinkles import Crease, draw_creases

# An eye and a row of teeth are painted in a strip below the atlas, at the same scale.
STRIP_ROWS = 64
EYE_TEXEL = np.array([32.0, atlas.ROWS + 32.0])
TEETH_TEXEL = np.array([170.0, atlas.ROWS + 32.0])
_SMILE_BOX = (slice(136, 346), slice(20, 260))  # from the brows to the chin
_TEETH_EDGES_MM = np.array([0, 8.6, 15.2, 20.5, 24, 27])


@dataclass(frozen=True, slots=True, eq=False)
class Coloring:
    """A person's texture, creases and plain colours, in blue, green and red from 0 to 255."""

    texture: Float32  # (rows + STRIP_ROWS, columns, 3)
    creases: list[Crease]
    colors: Float32  # (materials, 3), where there is no texture
    lid: Float32
    inner_lip: Float32
    gloss: float
    mouth_light_mm: float  # how far light reaches behind lips that barely part

    def shade(self, controls: Floats) -> Float32:
        """Compute the brightness of each texel, with the creases that these controls raise."""
        shade = np.ones(self.texture.shape[:2], np.float32)
        for crease in self.creases:
            strength = min(1.5, crease.at_rest + max(0.0, float(crease.driver @ controls)))
            if strength > 0.06:
                cv2.scaleAdd(crease.shade, strength, shade[crease.box], dst=shade[crease.box])
        return shade


def coloring_of(person: Person, infrared: bool = False) -> Coloring:
    """Draw a person's colours, which their seed fixes, as seen in visible or infrared light."""
    rng = np.random.default_rng([SPLITS.index(person.split), person.seed, 1])
    likeness = person.likeness
    skin = likeness.blend([portrait.skin for portrait in likeness.portraits])
    smile = likeness.full_smile([smiler.smile_shade for smiler in likeness.smilers])
    if rng.random() < 0.5:
        skin, smile = skin[:, ::-1].copy(), smile[:, ::-1].copy()
    tone = np.exp(person.individuality * (rng.normal(-0.03, 0.12) + rng.normal(0, 0.018, 3)))
    skin *= tone.astype(np.float32)

    hair = likeness.blend([portrait.hair for portrait in likeness.portraits])
    if rng.random() < 0.2 * person.individuality:
        hair = rng.uniform(20, 190) * np.array(
            [1, 1, 1] if rng.random() < 0.5 else [0.55, 0.8, 1], np.float32
        )
    if person.style.beard_mm:
        cover = atlas.enlarge(body.beard(atlas.grid_mm(4))) * min(0.9, 0.3 + person.style.beard_mm / 9)
        bristles = np.clip(cover * (1 + 0.3 * noise(rng, cover.shape, 0.5)), 0, 1)[..., None]
        skin += bristles * (hair - skin)
        smile *= 1 - cover
    iris = likeness.blend([portrait.iris for portrait in likeness.portraits]) * rng.uniform(0.8, 1.3)

    colors = np.zeros((len(Material), 3), np.float32)
    colors[Material.SKIN] = skin[-1, 0]
    colors[Material.HAND] = skin[-1, 0] * rng.uniform(0.95, 1.15)
    colors[Material.TONGUE] = np.array([88, 84, 165]) * rng.uniform(0.75, 1.15)
    colors[Material.CAVITY] = (48, 44, 105)
    colors[Material.HAIR] = hair
    colors[Material.CLOTH] = rng.uniform(25, 215) * rng.uniform(0.6, 1.1, 3)
    colors[Material.GLASSES] = rng.uniform(10, 50, 3) if rng.random() < 0.7 else rng.uniform(60, 200)
    if infrared:
        skin, iris, colors = _in_infrared(rng, skin, colors)

    smile_crease = Crease(
        vector({"AU12": 0.85, "AU06": 0.15, "spread": 0.35, "upper_lip": 0.12}),
        max(0.0, person.individuality * rng.normal(-0.05, 0.3)),  # many faces keep these folds at rest
        _SMILE_BOX,
        np.expm1(smile[_SMILE_BOX] * rng.uniform(0.5, 1.05), dtype=np.float32),
    )
    return Coloring(
        np.vstack([skin, _strip(rng, iris, skin[-1, 0], infrared)]),
        [*draw_creases(rng, person.individuality), smile_crease],
        colors,
        lid=0.5 * (_color_at(skin, 33, -42) + _color_at(skin, 33, -18)),
        inner_lip=_color_at(skin, 6, 43) * (1 if infrared else np.array([0.88, 0.84, 0.97], np.float32)),
        gloss=rng.uniform(0.02, 0.2),
        mouth_light_mm=60.0 if infrared else rng.uniform(10, 22),
    )


def _in_infrared(
    rng: np.random.Generator, skin: Float32, colors: Float32
) -> tuple[Float32, Float32, Float32]:
    """Pigment and blood hardly show: all skin is pale and waxy, and so are lips, irises and the tongue."""
    red = atlas.blur(np.ascontiguousarray(skin[..., 2]), 0.7)
    pale = 160 * (red / red[-1, 0]) ** rng.uniform(0.35, 0.75)
    grey = np.zeros_like(colors)
    grey[[Material.SKIN, Material.HAND]] = 160
    for material, lowest, highest in (
        (Material.HAIR, 45, 150),
        (Material.CLOTH, 60, 220),
        (Material.GLASSES, 20, 140),
        (Material.TONGUE, 110, 190),
        (Material.CAVITY, 70, 150),
    ):
        grey[material] = rng.uniform(lowest, highest)
    iris = np.full(3, rng.uniform(45, 110), np.float32)
    return np.asarray(cv2.cvtColor(pale.astype(np.float32), cv2.COLOR_GRAY2BGR), np.float32), iris, grey


def _color_at(skin: Float32, x_mm: float, y_mm: float) -> Float32:
    """Averaged over both sides of the face."""
    places = atlas.texels(np.array([(-x_mm, y_mm), (x_mm, y_mm)])).astype(int)
    return np.asarray(np.mean([skin[y - 2 : y + 3, x - 5 : x + 6] for x, y in places], axis=(0, 1, 2)))


def _strip(rng: np.random.Generator, iris: Float32, skin: Float32, infrared: bool) -> Float32:
    columns, rows = np.meshgrid(np.arange(atlas.COLUMNS), atlas.ROWS + np.arange(STRIP_ROWS))
    eye_mm = (np.dstack([columns, rows])[:, :STRIP_ROWS] - EYE_TEXEL) * atlas.TEXEL_MM
    radius = np.linalg.norm(eye_mm, axis=-1)[..., None]
    edge, pupil = rng.uniform(5.6, 6.3), rng.uniform(1.5, 3)
    white = np.array([0.9, 0.92, 1]) * (0.45 * skin.mean() + rng.uniform(105, 140))
    if infrared:
        white = np.full(3, rng.uniform(90, 150))
    eye = (
        iris
        * (1 + 0.12 * noise(rng, radius.shape[:2], 0.5)[..., None])
        * (1.15 - 0.55 * smoothstep(radius, 4, edge))
    )
    eye += smoothstep(radius, pupil + 0.4, pupil - 0.4) * (14 - eye)
    eye += smoothstep(radius, edge - 0.5, edge + 0.5) * (white - eye)
    eye += rng.uniform(0.3, 1) * bump(eye_mm, rng.normal((0, -1), 0.9), 0.55)[..., None] * (255 - eye)

    across_mm = np.abs(columns[:, STRIP_ROWS:] - TEETH_TEXEL[0]) * atlas.TEXEL_MM
    between = bump(across_mm[..., None, None], _TEETH_EDGES_MM[:, None], 0.45).max(axis=-1)
    enamel = np.array([rng.uniform(0.82, 0.96), 0.95, 1]) * (
        0.25 * skin.mean() + rng.triangular(100, 190, 210)
    )
    if infrared:
        enamel = np.full(3, rng.uniform(110, 190))
    teeth = enamel * (1 - rng.uniform(0.05, 0.3) * between[..., None])
    return np.hstack([eye, teeth]).astype(np.float32)
