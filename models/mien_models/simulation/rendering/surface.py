"""What each vertex of a scene is painted with, as the eyes turn and the lids and lips move."""

import numpy as np

from mien_models.maths.arrays import Float32, Floats
from mien_models.simulation.people import atlas
from mien_models.simulation.people.controls import GAZE_DEGREES, INDEX
from mien_models.simulation.people.face_model import EYES
from mien_models.simulation.people.mesh import BodyMesh, Material, bump, smoothstep
from mien_models.simulation.person import Person
from mien_models.simulation.rendering.coloring import EYE_TEXEL, TEETH_TEXEL, Coloring

# Columns of a vertex's paint. A pixel is its texel times TEXTURE, plus FLAT, which hair breaks into strands.
TEXEL, TEXTURE, FLAT, STRANDS, GLOSS = slice(0, 2), 2, slice(3, 6), 6, 7
_EYE_RADIUS_MM = 13.0


class Surface:
    """Paints a scene's vertices for each frame."""

    def __init__(self, person: Person, coloring: Coloring, mesh: BodyMesh) -> None:
        self._person, self._coloring = person, coloring
        model = person.assets.model
        mean, kinds = model.mesh.vertices_mm, model.vertex_materials
        materials = np.zeros(len(mesh.vertices_mm), np.int64)
        materials[mesh.triangles] = mesh.materials[:, None]
        materials[: len(mean)] = kinds

        self._paint = np.zeros((len(materials), 8), np.float32)
        self._paint[:, TEXEL] = atlas.texels(mesh.vertices_mm * (0.6, 0.6, 1))
        self._paint[:, FLAT] = coloring.colors[materials]
        self._paint[:, STRANDS] = materials == Material.HAIR
        self._paint[:, GLOSS] = 0.5 * (materials == Material.GLASSES)
        self._paint_skin(self._paint[: len(mean)])

        self.teeth = teeth = np.flatnonzero(kinds == Material.TEETH)
        on_jaw = person.shapes_mm[INDEX["jaw"], teeth, 1] > 3
        self._paint[teeth, 0] = TEETH_TEXEL[0] + mean[teeth, 0] * (1 + 0.5 * on_jaw) / atlas.TEXEL_MM
        self._paint[teeth, 1] = TEETH_TEXEL[1]
        self._paint[teeth, TEXTURE] = 1 - 0.2 * on_jaw
        mouth = np.isin(kinds, (Material.TEETH, Material.TONGUE, Material.CAVITY))
        self._mouth = slice(mouth.argmax(), np.flatnonzero(mouth)[-1] + 1)
        self._inside = mouth[self._mouth]
        self._behind_lips_mm = np.maximum(mean[self._mouth, 2] - 27, 0)

        self._eyes = slice((kinds == Material.EYE).argmax(), len(kinds))
        self._eye_side = (mean[self._eyes, 0] > 0).astype(int)
        middles = np.array([person.rest_mm[model.landmarks[eye]].mean(axis=0) for eye in EYES])
        middles[:, 1] -= 1.1  # the upper lid covers more of the iris than the lower one
        offsets = (person.rest_mm[self._eyes] - middles[self._eye_side])[:, :2]
        toward = np.sqrt(np.maximum(_EYE_RADIUS_MM**2 - (offsets**2).sum(axis=1), 0))
        self._on_eyeball_mm = np.column_stack([offsets, toward])
        self._paint[self._eyes, TEXTURE] = 1

        falls_mm = person.shapes_mm[INDEX["AU45"], :, 1] * (kinds == Material.SKIN)
        self._lids = np.flatnonzero(falls_mm > 0.5)
        share = falls_mm[self._lids] / falls_mm.max()
        margin = mean[model.landmarks[42:46]]
        above_mm = np.interp(np.abs(mean[self._lids, 0]), margin[:, 0], margin[:, 1]) - mean[self._lids, 1]
        self._lid_cover = smoothstep(share, 0.05, 0.3) * smoothstep(above_mm, 0.4, 1.4)
        self._lashes = smoothstep(above_mm, 1.6, 0.5) * smoothstep(share, 0.1, 0.4)

    def paint(self, controls: Floats) -> Float32:
        """Give the (vertices, 8) paint for one row of controls."""
        paint, person = self._paint.copy(), self._person
        # A small opening lets little light into the mouth.
        gap_mm, reach_mm = float(person.lip_gap_mm(controls)), self._coloring.mouth_light_mm
        let_in = min(1.0, 0.25 + gap_mm * reach_mm / 160)
        lit = let_in * np.exp(-self._behind_lips_mm / (reach_mm + 0.7 * gap_mm))
        for column in range(TEXTURE, FLAT.stop):
            np.multiply(paint[self._mouth, column], lit, out=paint[self._mouth, column], where=self._inside)

        # The photograph shows an open eye, whose crease and lashes must not be stretched over a closed lid.
        closed = np.clip(1.3 * (controls[INDEX["AU45"]] + 0.5 * controls[INDEX["gaze_down"]]), 0, 1)
        cover = 0.85 * closed * self._lid_cover
        darkness = 1 - (0.25 + 0.5 * closed) * self._lashes
        paint[self._lids, TEXTURE] *= (1 - cover) * darkness
        paint[self._lids, FLAT] += (cover * darkness)[:, None] * self._coloring.lid

        down = controls[INDEX["gaze_down"]] - controls[INDEX["gaze_up"]]
        turn = np.radians(GAZE_DEGREES * np.array([controls[INDEX["gaze_sideways"]], down]))
        on_eye_mm = self._on_eyeball_mm[:, :2] * np.cos(turn) - self._on_eyeball_mm[:, 2:] * np.sin(turn)
        paint[self._eyes, TEXEL] = EYE_TEXEL + np.clip(on_eye_mm / atlas.TEXEL_MM, -30, 30)
        lids = person.assets.model.landmarks[[37, 44]]
        lid_mm = person.rest_mm[lids, 1] + controls @ person.shapes_mm[:, lids, 1]
        below_lid_mm = person.rest_mm[self._eyes, 1] - lid_mm[self._eye_side]
        sideways_mm = self._on_eyeball_mm[:, 0]
        paint[self._eyes, TEXTURE] = np.clip(0.5 + below_lid_mm / 8 - sideways_mm**2 / 450, 0.35, 1)
        return paint

    def _paint_skin(self, paint: Float32) -> None:
        person, coloring, model = self._person, self._coloring, self._person.assets.model
        mean, skin = model.mesh.vertices_mm, model.vertex_materials == Material.SKIN
        _, y, z = mean.T
        paint[:, TEXEL] = atlas.texels(mean)

        # The photograph is of the face alone: the ears, the neck and the inside of the lips are plain.
        behind_jaw = smoothstep(z + 1.1 * np.maximum(y - 15, 0), 108, 128)
        shadowed = 1 - 0.3 * behind_jaw * bump(mean[:, 1:2], 85, 24) * smoothstep(z, 150, 100)
        lips = mean[model.landmarks[[48, 61, 62, 63, 54]]]
        inside_lips = smoothstep(z - np.interp(mean[:, 0], lips[:, 0], lips[:, 2]), -2.5, 0.5)
        inside_lips *= (
            bump(mean[:, 1:2], 38, 30) * (np.abs(y - 38) < 13) * smoothstep(np.abs(mean[:, 0]), 24, 20)
        )
        inside_lips *= (z < 40) * smoothstep(model.normals[:, 2], -0.6, -0.2)
        photo = (1 - behind_jaw) * (1 - inside_lips) * (1 - person.hair)
        plain = (behind_jaw * shadowed)[:, None] * coloring.colors[Material.SKIN]
        plain += 0.8 * inside_lips[:, None] * coloring.inner_lip
        flat = plain + person.hair[:, None] * (coloring.colors[Material.HAIR] - plain)
        paint[skin, TEXTURE], paint[skin, FLAT] = photo[skin], flat[skin]
        paint[:, STRANDS] = person.hair
        paint[:, GLOSS] = coloring.gloss * skin * (1 - 0.5 * person.hair)
        paint[model.vertex_materials == Material.HAND, FLAT] = 0.75 * coloring.inner_lip
