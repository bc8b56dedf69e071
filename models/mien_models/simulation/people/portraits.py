"""What each pair of photographs teaches: a face's proportions, its skin, and how it smiles."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.optimize import nnls

from mien_models.maths.arrays import Float32, Float64, UInt8
from mien_models.observe.color.tracker import ColorTracker
from mien_models.simulation.people import atlas
from mien_models.simulation.people.controls import CONTROLS, INDEX
from mien_models.simulation.people.correspondence import (
    FEATURES,
    INNER_LIPS,
    LIDS,
    OUTER_LIPS,
    OVAL,
    STEADY,
    Correspondence,
    superimpose,
)
from mien_models.simulation.people.face_model import FaceModel
from mien_models.simulation.people.london import REMEDY, Sitter, Split, read_photo
from mien_models.simulation.people.mesh import smoothstep
from mien_sensors.errors import InputError
from mien_sensors.frame import ColorImage, Intrinsics

_SMILE_CONTROLS = [INDEX[name] for name in ("AU12", "AU06", "AU01", "AU02", "upper_lip", "lower_lip", "jaw")]
_GRID_STEP = 4


@dataclass(frozen=True, slots=True, eq=False)
class Portrait:
    """What one sitter's neutral and smiling photographs teach."""

    number: int
    split: Split
    features_mm: Float64  # (features, 2), frontal
    eye_opening_mm: float
    skin: UInt8  # the atlas, in colour
    iris: Float32  # blue, green and red
    hair: Float32
    smile_controls: Float32  # the best that the typical shapes can do
    smile_residual_mm: Float64  # (features, 2): what they leave
    smile_shade: Float32  # the atlas: log of the smile's brightness over the neutral one's


def fit_portraits(
    sitters: list[Sitter], model: FaceModel, shapes_mm: Float32
) -> tuple[Correspondence, tuple[Portrait, ...]]:
    """Fit a portrait to each sitter's photographs. `shapes_mm` is the typical shape of each control."""
    tracker = ColorTracker(max_faces=1)
    photos = [(_Photo.of(s.neutral, tracker), _Photo.of(s.smiling, tracker)) for s in sitters]
    learned_from = [pair[0].points_px for s, pair in zip(sitters, photos, strict=True) if s.split == "train"]
    fitter = PortraitFitter(Correspondence.of(model, learned_from), shapes_mm)
    return fitter.correspondence, tuple(fitter.fit(s, *pair) for s, pair in zip(sitters, photos, strict=True))


@dataclass(frozen=True, slots=True)
class _Photo:
    pixels: UInt8
    points_px: Float64

    @classmethod
    def of(cls, path: Path, tracker: ColorTracker) -> "_Photo":
        if not (photo := cls.find(read_photo(path), tracker)):
            raise InputError(f"{path} shows no face. {REMEDY}.")
        return photo

    @classmethod
    def find(cls, pixels: UInt8, tracker: ColorTracker) -> "_Photo | None":
        faces = tracker.find(ColorImage(pixels, Intrinsics.assumed(pixels.shape[1], pixels.shape[0]), 0.0))
        return cls(pixels, faces[0].points_px.astype(np.float64)) if faces else None

    def colors(self, points_px: Float64) -> Float32:
        columns, rows = np.clip(points_px[:, :2], 0, np.array(self.pixels.shape[1::-1]) - 1).astype(int).T
        return self.pixels[rows, columns].astype(np.float32)


class PortraitFitter:
    """Unwraps photographs onto the atlas, and measures them against the mean face."""

    def __init__(self, correspondence: Correspondence, shapes_mm: Float32) -> None:
        self.correspondence = correspondence
        places = correspondence.places_mm
        grid = atlas.grid_mm(_GRID_STEP)
        self._grid_shape = grid.shape
        self._lip_line = INNER_LIPS[1:10], INNER_LIPS[:10:-1]
        with_lips = np.vstack([places[FEATURES], self._between_lips(places)])
        self._open_warp, self._closed_warp = (
            RBFInterpolator(at, np.eye(len(at)), smoothing=2)(grid.reshape(-1, 2))
            for at in (places[FEATURES], with_lips)
        )
        self._face = atlas.region(places[OVAL], -3, 7)
        eyes = sum(atlas.region(places[lids[:9] + lids[:8:-1]], 3, 2) for lids in LIDS)
        lips = atlas.region(places[OUTER_LIPS], 1, 2)
        below_brows = np.clip((atlas.grid_mm()[..., 1] + 44) / 10, 0, 1)
        nose = atlas.region(places[[197, 358, 327, 2, 98, 129]], 4, 4)
        cheeks = atlas.region(places[OVAL], -5, 10) * below_brows
        self._smile_region = cheeks * (1 - eyes) * (1 - lips) * (1 - nose)
        moves = shapes_mm[_SMILE_CONTROLS][:, correspondence.vertices[FEATURES], :2]
        self._smile_moves = moves.reshape(len(moves), -1).T.astype(np.float64)

    def fit(self, sitter: Sitter, neutral: _Photo, smiling: _Photo) -> Portrait:
        rest_mm = superimpose(neutral.points_px, self.correspondence.mean_mm, FEATURES)
        moved_mm = (superimpose(smiling.points_px, rest_mm, STEADY) - rest_mm)[FEATURES, :2]
        weights, _ = nnls(self._smile_moves, moved_mm.ravel())
        controls = np.zeros(len(CONTROLS), np.float32)
        controls[_SMILE_CONTROLS] = weights

        skin = self._closed_skin(neutral)
        smile = self._unwrap(smiling, self._open_warp, smiling.points_px[FEATURES])
        return Portrait(
            sitter.number,
            sitter.split,
            rest_mm[FEATURES, :2],
            _eye_opening_mm(rest_mm),
            self._without_surroundings(skin),
            _iris_color(neutral),
            _hair_color(neutral),
            controls,
            moved_mm - (self._smile_moves @ weights).reshape(-1, 2),
            self._smile_shade(skin, smile),
        )

    def fit_calm(self, number: int, pixels: UInt8, smiler: Portrait) -> Portrait | None:
        """Fit a portrait to one calm photograph, with another's smile. None if no face is found."""
        if not (photo := _Photo.find(pixels, ColorTracker(max_faces=1))):
            return None
        rest_mm = superimpose(photo.points_px, self.correspondence.mean_mm, FEATURES)
        return replace(
            smiler,
            number=number,
            features_mm=rest_mm[FEATURES, :2],
            eye_opening_mm=_eye_opening_mm(rest_mm),
            skin=self._without_surroundings(self._closed_skin(photo)),
            iris=_iris_color(photo),
            hair=_hair_color(photo),
        )

    def _closed_skin(self, photo: _Photo) -> UInt8:
        points = photo.points_px
        return self._unwrap(
            photo, self._closed_warp, np.vstack([points[FEATURES], self._between_lips(points)])
        )

    def _between_lips(self, points: Float64) -> Float64:
        upper, lower = self._lip_line
        return np.asarray((points[upper] + points[lower]) / 2)

    def _unwrap(self, photo: _Photo, warp: Float64, points_px: Float64) -> UInt8:
        lookup = atlas.enlarge((warp @ points_px[:, :2]).reshape(self._grid_shape))
        skin = cv2.remap(
            photo.pixels, lookup[..., 0], lookup[..., 1], cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE
        )
        return np.asarray(skin, np.uint8)

    def _without_surroundings(self, skin: UInt8) -> UInt8:
        """Beyond the face, where the photograph shows hair and wall, the nearest skin carries on."""
        inside = self._face[..., None]
        weights = inside[::8, ::8] ** 2 + 1e-9
        spread = atlas.blur(skin[::8, ::8] * weights, 1.6) / atlas.blur(weights, 1.6)[..., None]
        typical = np.median(skin[::8, ::8][inside[::8, ::8, 0] == 1], axis=0)
        reach = np.clip(6 * atlas.blur(weights, 1.0), 0, 0.7)[..., None]
        beyond = atlas.enlarge(typical + reach * (spread - typical))
        return np.asarray(np.rint(beyond + inside * (skin - beyond)), np.uint8)

    def _smile_shade(self, skin: UInt8, smile: UInt8) -> Float32:
        before, after = (
            cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32) for image in (skin, smile)
        )
        change = np.log(atlas.blur(after, 0.6) + 8) - np.log(atlas.blur(before, 0.6) + 8)
        change -= np.median(change[self._smile_region == 1])
        # Stubble and pores never line up, so fine detail counts only where the neutral skin is smooth.
        rough = atlas.blur(np.abs(np.log(before + 8) - np.log(atlas.blur(before, 1.2) + 8)), 2.5)
        coarse = atlas.blur(change, 2.2)
        change = coarse + (change - coarse) * smoothstep(rough, 0.06, 0.025)
        return np.asarray(np.clip(change, -0.6, 0.2) * self._smile_region, np.float32)


def _eye_opening_mm(rest_mm: Float64) -> float:
    return float(np.mean([rest_mm[lids[3:6], 1].mean() - rest_mm[lids[11:14], 1].mean() for lids in LIDS]))


def _iris_color(photo: _Photo) -> Float32:
    samples = []
    for lids in LIDS:
        points = photo.points_px[lids]
        middle, along = points[[4, 12]].mean(axis=0), points[8] - points[0]
        below = (points[4] - middle) * 0.25
        samples.append(photo.colors(middle + below + np.outer([-0.14, -0.11, 0.11, 0.14], along)))
    return np.asarray(np.percentile(np.vstack(samples), 35, axis=0), np.float32)


def _hair_color(photo: _Photo) -> Float32:
    crown = photo.points_px[[67, 109, 10, 338, 297, 103, 332]]
    up = photo.points_px[10] - photo.points_px[152]
    samples = photo.colors(np.vstack([crown + share * up for share in (0.14, 0.18, 0.22)]))
    return np.asarray(np.percentile(samples, 35, axis=0), np.float32)
