"""The cameras, the light and the room."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mien_models.maths.arrays import Float64
from mien_models.vocabulary import Use

Canvas = Literal["full", "tight"]
Occluder = Literal["hand_beside", "hand_on_chin", "hand_over_face"]


@dataclass(frozen=True, slots=True)
class DepthSensor:
    """A kind of depth camera, by the figures that set its noise and smoothing."""

    focal_px: float  # at 640×480
    baseline_mm: float  # 0 for time of flight
    grain_px: float  # how far its noise is correlated
    blur_px: float  # how much it smooths the surface
    range_mm: tuple[float, float]  # of the distances that are drawn for it
    unit_mm: float = 1.0
    noise_scale: float = 1.0

    def noise_mm(self, distance_mm: float) -> float:
        """Give the standard deviation of a reading at this distance."""
        if not self.baseline_mm:
            return self.noise_scale * (1.0 + 0.55 * distance_mm / 1000)
        return self.noise_scale * distance_mm**2 * 0.08 / (self.focal_px * self.baseline_mm)


SENSORS = {
    "D435": DepthSensor(424, 50, grain_px=2.0, blur_px=1.3, range_mm=(350, 1100)),
    "D415": DepthSensor(670, 55, grain_px=2.4, blur_px=1.6, range_mm=(450, 1500)),
    "D455": DepthSensor(424, 95, grain_px=2.0, blur_px=1.3, range_mm=(500, 1400)),
    "D405": DepthSensor(424, 18, grain_px=2.0, blur_px=1.3, range_mm=(300, 550), unit_mm=0.1),
    "time-of-flight": DepthSensor(365, 0, grain_px=0.7, blur_px=0.8, range_mm=(550, 1300)),
    "TrueDepth": DepthSensor(520, 28, grain_px=4.0, blur_px=2.6, range_mm=(300, 700), noise_scale=0.55),
    # No noise, holes or smoothing, as from a studio scanner.
    "ideal": DepthSensor(600, 50, grain_px=0, blur_px=0, range_mm=(500, 800), unit_mm=0.1, noise_scale=0),
}
_SENSOR_SHARES = {"D435": 0.36, "D415": 0.1, "D455": 0.1, "D405": 0.05, "time-of-flight": 0.27}
_SENSOR_SHARES |= {"TrueDepth": 0.09, "ideal": 0.03}


@dataclass(frozen=True, slots=True)
class Light:
    """A lamp, on top of the soft frontal light that the photographs hold."""

    direction: tuple[float, float, float] = (-0.35, -0.45, -0.82)  # from the face to the lamp
    contrast: float = 0.35  # the lamp's share of all light
    tint: tuple[float, float, float] = (1.0, 1.0, 1.0)  # blue, green, red
    exposure: float = 1.0
    drift: float = 0.0  # how far its direction and exposure wander

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Light":
        x, y, z = rng.normal((0, -0.4, -0.65), (0.65, 0.5, 0.25))
        warmth, green = rng.normal(0.02, 0.12), rng.normal(0, 0.04)
        exposure = rng.uniform(0.15, 0.5) if rng.random() < 0.12 else rng.lognormal(0, 0.22)
        tint = (1 - warmth, 1 + green, 1 + warmth)
        return cls((x, y, z), 0.85 * rng.beta(1.6, 2), tint, exposure, drift=rng.uniform(0, 0.25))


@dataclass(frozen=True, slots=True)
class Video:
    """A colour camera's lens, noise, tone and compression."""

    focal_px: float = 610.0  # at 640×480: with the distance, it sets the size of the face
    blur_px: float = 0.5
    noise: float = 1.5  # grey levels
    jpeg_quality: int | None = None
    look: Literal["color", "grey", "infrared"] = "color"
    gamma: float = 1.0
    saturation: float = 1.0
    black_level: float = 0.0  # flare and cheap lenses wash the shadows out
    sharpening: float = 0.0
    finest_face_px: float = 80.0  # a smaller face is drawn larger and then shrunk, against jagged edges

    @classmethod
    def draw(cls, rng: np.random.Generator, distance_mm: float) -> "Video":
        face_px = np.clip(rng.lognormal(np.log(115), 0.42), 45, 170)
        return cls(
            focal_px=float(face_px * (distance_mm + 60) / 150),
            blur_px=0.35 + rng.gamma(1.5, 0.3) * face_px / 150,
            noise=rng.gamma(2, 1.1),
            jpeg_quality=int(rng.integers(20, 90)) if rng.random() < 0.45 else None,
            look=("color", "grey", "infrared")[rng.choice(3, p=(0.82, 0.08, 0.1))],
            gamma=rng.lognormal(0, 0.15),
            saturation=rng.lognormal(0.03, 0.25),
            black_level=rng.uniform(0, 45) * (rng.random() < 0.4),
            sharpening=rng.uniform(0.3, 1.2) * (rng.random() < 0.3),
        )


@dataclass(frozen=True, slots=True)
class Conditions:
    """How a take is filmed: the cameras, the light, and where the person is in the room."""

    sensor: DepthSensor | None = SENSORS["D435"]  # None for no depth
    video: Video | None = None  # None for no colour
    light: Light = Light()
    distance_mm: float = 600.0
    offset_mm: tuple[float, float] = (0.0, 0.0)  # of the nose from the optical axis
    wall_mm: float | None = 900.0  # behind the nose; None is out of range
    plain_room: bool = False  # the colour camera sees a bare wall
    occluder: Occluder | None = None
    registered: bool = True  # both images share the depth camera's pixels
    canvas: Canvas = "full"  # or cropped to where the head goes, which is faster
    size_px: tuple[int, int] = (640, 480)  # of a full canvas
    seed: int = 0  # of the noise, the room and the clothes

    @property
    def place_mm(self) -> Float64:
        """The place of the nose tip in the depth camera, to which `Script.position_mm` is added."""
        return np.array([*self.offset_mm, self.distance_mm])

    def using(self, use: Use) -> "Conditions":
        """Leave out any camera that `use` doesn't name."""
        return replace(
            self, sensor=None if use == "color" else self.sensor, video=None if use == "depth" else self.video
        )


def draw_conditions(seed: int, use: Use = "both", canvas: Canvas = "tight") -> Conditions:
    """Draw conditions, from a good camera in good light to a poor one in the dark."""
    rng = np.random.default_rng([7, seed])
    sensor = SENSORS[rng.choice(list(_SENSOR_SHARES), p=list(_SENSOR_SHARES.values()))]
    nearest, farthest = sensor.range_mm
    distance_mm = nearest + (farthest - nearest) * rng.beta(1.6, 2.8)
    sensor = replace(
        sensor,
        noise_scale=sensor.noise_scale * rng.lognormal(0, 0.25),
        grain_px=sensor.grain_px * rng.uniform(0.7, 1.4),
        blur_px=sensor.blur_px * rng.uniform(0.7, 1.4),
    )
    x, y = rng.normal(0, (0.07, 0.05)) * distance_mm
    occluders: tuple[Occluder | None, ...] = (None, "hand_beside", "hand_on_chin", "hand_over_face")
    return Conditions(
        sensor,
        Video.draw(rng, distance_mm),
        Light.draw(rng),
        distance_mm,
        (x, y),
        wall_mm=240 + rng.exponential(900) if rng.random() < 0.75 else None,
        occluder=occluders[rng.choice(4, p=(0.9, 0.04, 0.04, 0.02))],
        registered=False,
        canvas=canvas,
        seed=seed,
    ).using(use)


_PLAIN = Conditions(video=Video(), registered=False)
SETTINGS = {
    "D435 at 0.6 m": _PLAIN,
    "D435 at 1 m": replace(_PLAIN, distance_mm=1000),
    "D415 at 0.6 m": replace(_PLAIN, sensor=SENSORS["D415"]),
    "D455 at 0.8 m": replace(_PLAIN, sensor=SENSORS["D455"], distance_mm=800),
    "D405 at 0.4 m": replace(_PLAIN, sensor=SENSORS["D405"], distance_mm=400),
    "time-of-flight at 0.8 m": replace(
        _PLAIN,
        sensor=SENSORS["time-of-flight"],
        video=Video(look="infrared"),
        distance_mm=800,
        registered=True,
    ),
    "TrueDepth at 0.4 m": replace(_PLAIN, sensor=SENSORS["TrueDepth"], distance_mm=400, registered=True),
    "D435 in the dark": replace(_PLAIN, light=Light(exposure=0.05), video=Video(noise=5, blur_px=1)),
    "ideal": replace(_PLAIN, sensor=SENSORS["ideal"], video=Video(noise=0), registered=True),
    "webcam": replace(_PLAIN, sensor=None, video=Video(focal_px=554, noise=2.5, jpeg_quality=80)),
    "poor webcam": replace(
        _PLAIN,
        sensor=None,
        video=Video(focal_px=330, blur_px=0.9, noise=6, jpeg_quality=30),
        light=Light((0.8, -0.3, -0.5), contrast=0.6, exposure=0.6),
    ),
}


def setting(name: str, seed: int = 0, use: Use = "both", canvas: Canvas = "full") -> Conditions:
    """Give the fixed conditions of that name in `SETTINGS`. The seed varies only noise, room and clothes."""
    return replace(SETTINGS[name], seed=seed, canvas=canvas).using(use)
