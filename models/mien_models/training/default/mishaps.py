"""What happens to real pictures that a simulated camera spares them: crops, stretching and harsh light."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from mien_models.observe.camera_geometry import project
from mien_models.simulation.acting.script import Script
from mien_models.simulation.conditions import Conditions
from mien_sensors.frame import Frame, Intrinsics

_FACE_DEPTH_MM = 45.0  # from the nose tip back to the middle of the face
# How far a tight crop reaches from there, least and most: left, up, right and down.
_CROP_MM = np.array([[58, 70, 58, 68], [90, 110, 90, 115]])


def with_mishaps(
    frames: Iterable[Frame], script: Script, conditions: Conditions, seed: int
) -> Iterator[Frame]:
    """Spoil one person's colour frames, all in the same way."""
    rng = np.random.default_rng([8, seed])
    reach_mm = rng.uniform(*_CROP_MM) if rng.random() < 0.35 else None
    stretch = float(np.exp(rng.uniform(-0.36, 0.2))) if rng.random() < 0.3 else 1.0
    gain = rng.uniform(1.1, 1.9) if rng.random() < 0.15 else 1.0
    shadow = rng.uniform(0.2, 0.6) if rng.random() < 0.15 else 1.0
    side, edge_mm, softness_mm = rng.choice((-1, 1)), rng.normal(0, 8), rng.lognormal(1.5, 1.2)
    for frame in frames:
        assert frame.color
        lens, nose_mm = frame.color.intrinsics, conditions.place_mm + script.position_mm[frame.index]
        x, px_per_mm = project(nose_mm, lens)[0], lens.fx / (nose_mm[2] + _FACE_DEPTH_MM)
        across_mm = side * (np.arange(lens.width) - x) / px_per_mm - edge_mm
        light = gain * np.interp(across_mm, (-softness_mm, softness_mm), (shadow, 1))
        pixels = np.minimum(frame.color.pixels * light[:, None].astype(np.float32), 255).astype(np.uint8)
        if reach_mm is not None:
            # Filled in as the mesh fills a picture's edge, so that the face stays where it was.
            middle = project(nose_mm + _FACE_DEPTH_MM * script.rotation[frame.index][:, 2], lens)
            left, top = np.maximum(middle - px_per_mm * reach_mm[:2], 0).astype(int).tolist()
            right, bottom = (
                np.minimum(middle + px_per_mm * reach_mm[2:], (lens.width, lens.height)).astype(int).tolist()
            )
            margins = top, lens.height - bottom, left, lens.width - right
            pixels = cv2.copyMakeBorder(pixels[top:bottom, left:right], *margins, cv2.BORDER_REPLICATE)
        pixels = cv2.resize(pixels, None, fx=1, fy=stretch)
        assumed = Intrinsics.assumed(pixels.shape[1], pixels.shape[0])
        yield replace(frame, color=replace(frame.color, pixels=pixels, intrinsics=assumed))
