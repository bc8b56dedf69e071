"""What a depth sensor makes of the true surface: smoothing, noise, holes, flying pixels and multipath."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mien_models.maths.arrays import Float32, Int32, UInt8
from mien_models.simulation.conditions import Conditions, DepthSensor
from mien_models.simulation.people.mesh import Material
from mien_models.simulation.rendering.noise import noise
from mien_sensors.frame import Intrinsics
from mien_sensors.jit import kernel
from mien_sensors.rasterise import Fragments

_NOTHING_MM = 6000.0  # stands for a background that gives no return
_LIPS_BEHIND_NOSE_MM = 30.0
_CAVITY, _TONGUE = int(Material.CAVITY), int(Material.TONGUE)
_EDGE_MM = 12.0  # smoothing that moves a reading further than this has crossed an edge
_RIPPLE = 0.3  # of the noise
_LASTING_SHARE = 0.3  # of the noise's variance, which stays in place from frame to frame


class _Flaws(NamedTuple):
    noise_mm: float  # at no distance
    noise_per_mm: float
    noise_per_mm2: float
    shadow_px_mm: float  # focal length times baseline
    mm_per_px_mm: float
    steepest_slope: float
    flying_above: float  # an edge pixel flies where its luck is above this, and is otherwise lost
    mouth_fill: float  # how far a reading inside the mouth is drawn towards the lips
    unit_mm: float


class DepthCamera:
    """Takes the depth images of one take, with flaws that are drawn once for it."""

    def __init__(self, sensor: DepthSensor, intrinsics: Intrinsics, conditions: Conditions) -> None:
        self._rng = rng = np.random.default_rng([2, conditions.seed])
        self._sensor, self._distance_mm = sensor, conditions.distance_mm
        self._shape = (intrinsics.height, intrinsics.width)
        self._room_mm = _room_mm(rng, intrinsics, conditions)
        self._lasting_noise = noise(rng, self._shape, 1.5 * sensor.grain_px)
        stereo = sensor.baseline_mm > 0
        self._flattening = 0.0 if stereo else rng.uniform(-0.15, 0.6)
        at_zero, at_metre = sensor.noise_mm(0), sensor.noise_mm(1000)
        self._flaws = _Flaws(
            noise_mm=at_zero,
            noise_per_mm=0.0 if stereo else (at_metre - at_zero) / 1e3,
            noise_per_mm2=at_metre / 1e6 if stereo else 0.0,
            shadow_px_mm=float(intrinsics.fx * sensor.baseline_mm),
            mm_per_px_mm=1 / intrinsics.fx,
            steepest_slope=rng.uniform(3, 7),
            flying_above=rng.uniform(-0.3, 1.2),
            mouth_fill=rng.uniform(0, 0.7),
            unit_mm=sensor.unit_mm,
        )
        # By material: a gain on the noise, and the luck below which a reading is lost.
        self._surfaces = np.tile(np.array([1, -3.6], np.float32), (len(Material), 1))
        self._surfaces[Material.HAIR] = rng.uniform(1.3, 3), rng.uniform(-3, 0.8)
        self._surfaces[Material.EYE] = rng.uniform(1, 2), rng.uniform(-3.5, -0.5)
        self._surfaces[Material.CAVITY] = rng.uniform(1.5, 3), rng.uniform(-2.5, 1.5)
        self._surfaces[Material.TONGUE] = rng.uniform(1, 2.5), self._surfaces[Material.CAVITY, 1] - 0.7
        self._surfaces[Material.GLASSES] = 2, rng.uniform(-2, 1)

    def read(self, fragments: Fragments, materials: UInt8, nose_distance_mm: float) -> NDArray[np.uint16]:
        """Turn the true surface into the sensor's readings, in its own units, with 0 for none."""
        sensor, rng = self._sensor, self._rng
        if not sensor.noise_scale:
            seen_mm = np.where(fragments.triangle < 0, self._room_mm % _NOTHING_MM, fragments.depth_mm)
            return np.asarray(np.rint(seen_mm / sensor.unit_mm), np.uint16)
        true_mm = self._room_mm.copy()
        np.copyto(true_mm, fragments.depth_mm, where=fragments.triangle >= 0)
        side = 2 * round(2 * sensor.blur_px) + 1
        smooth_mm = np.asarray(cv2.GaussianBlur(true_mm, (side, side), sensor.blur_px), np.float32)
        if self._flattening:
            smooth_mm += self._multipath_mm(true_mm)
        pixels = np.zeros(self._shape, np.uint16)
        fresh, luck = noise(rng, self._shape, sensor.grain_px), noise(rng, self._shape, sensor.grain_px + 0.5)
        # Broad ripples, on top of the grain.
        fresh = fresh + np.float32(_RIPPLE) * noise(rng, self._shape, 10)
        _read(
            true_mm,
            smooth_mm,
            fragments.triangle,
            materials,
            self._surfaces,
            fresh,
            self._lasting_noise,
            luck,
            self._flaws,
            nose_distance_mm + _LIPS_BEHIND_NOSE_MM,
            pixels,
        )
        return pixels

    def _multipath_mm(self, true_mm: Float32) -> Float32:
        """A time of flight mixes light from all round, which mostly flattens the relief."""
        near_mm = np.minimum(true_mm, np.float32(self._distance_mm + 90))
        reach_px = 16 * self._sensor.focal_px / self._distance_mm
        proud_mm = cv2.blur(near_mm, (2 * round(reach_px) + 1,) * 2) - near_mm
        return np.asarray(self._flattening * np.clip(proud_mm, -8, 12), np.float32)


def _room_mm(rng: np.random.Generator, intrinsics: Intrinsics, conditions: Conditions) -> Float32:
    """A wall at an angle, with furniture before it."""
    if conditions.wall_mm is None:
        return np.full((intrinsics.height, intrinsics.width), _NOTHING_MM, np.float32)
    x = (np.arange(intrinsics.width) - intrinsics.cx) / intrinsics.fx
    y = (np.arange(intrinsics.height)[:, None] - intrinsics.cy) / intrinsics.fy
    slant = 1 + rng.uniform(-0.4, 0.4) * x + rng.uniform(-0.15, 0.15) * y
    room = (conditions.distance_mm + conditions.wall_mm) / slant
    for _ in range(rng.integers(0, 4)):
        left, top, width = rng.uniform((-0.8, -0.5, 0.1), (0.6, 0.4, 0.5))
        box_mm = conditions.distance_mm + rng.uniform(0.4, 0.95) * conditions.wall_mm
        room = np.where((x > left) & (x < left + width) & (y > top), np.minimum(room, box_mm), room)
    return np.asarray(np.clip(room, conditions.distance_mm + 230, _NOTHING_MM), np.float32)


@kernel
def _read(
    true_mm: Float32,
    smooth_mm: Float32,
    triangle: Int32,
    materials: UInt8,
    surfaces: Float32,
    fresh_noise: Float32,
    lasting_noise: Float32,
    luck: Float32,
    flaws: _Flaws,
    lips_mm: float,
    pixels: NDArray[np.uint16],
) -> None:
    height, width = pixels.shape
    fresh_share, lasting_share = np.sqrt(1 - _LASTING_SHARE), np.sqrt(_LASTING_SHARE)
    steps_per_mm, slope_scale = 1 / flaws.unit_mm, 0.5 / flaws.mm_per_px_mm
    for row in range(height):
        above, below = np.uint32(max(row - 1, 0)), np.uint32(min(row + 1, height - 1))
        leftmost = np.inf  # in the second camera of a stereo pair, of everything further right
        for column in range(width - 1, -1, -1):
            at = np.uint32(row), np.uint32(column)
            z = true_mm[at]
            if z >= _NOTHING_MM:
                continue
            inverse = np.float32(1) / z
            seen_at = column - flaws.shadow_px_mm * inverse
            hidden = seen_at > leftmost + 1.5
            leftmost = min(leftmost, seen_at)
            material = materials[np.uint32(triangle[at])] if triangle[at] >= 0 else np.uint8(0)
            if hidden or luck[at] < surfaces[material, 1]:
                continue
            left, right = np.uint32(max(column - 1, 0)), np.uint32(min(column + 1, width - 1))
            rise_mm = abs(true_mm[at[0], right] - true_mm[at[0], left])
            rise_mm += abs(true_mm[below, at[1]] - true_mm[above, at[1]])
            slope = rise_mm * inverse * slope_scale
            reading = float(smooth_mm[at])
            pulled_mm = abs(reading - z)
            if pulled_mm > _EDGE_MM:
                steep = slope > flaws.steepest_slope
                if steep and luck[at] < flaws.flying_above - 1:
                    continue
                if not steep or luck[at] < flaws.flying_above or pulled_mm > 400:
                    reading = z
            if material in (_CAVITY, _TONGUE):
                reading -= flaws.mouth_fill * max(reading - lips_mm, 0.0)
            spread = flaws.noise_mm + z * (flaws.noise_per_mm + z * flaws.noise_per_mm2)
            error = fresh_share * fresh_noise[at] + lasting_share * lasting_noise[at]
            reading += spread * surfaces[material, 0] * (1 + 0.12 * min(slope, 6.0)) * error
            pixels[at] = min(max(reading * steps_per_mm + 0.5, 0.0), 65535.0)
