"""How far a colour face's measurements can be trusted, and why not."""

import math

import numpy as np

from mien_models.maths.arrays import Float32
from mien_models.observe.color.alignment import Alignment
from mien_models.observe.color.gabor import GABOR_NAMES, patch_responses
from mien_models.observe.color.landmarks.mesh import FaceMesh
from mien_models.observe.color.patch import ColorPatch
from mien_models.observe.grading import ramp, verdict

# A covered mouth leaves the brows and eyes to read, and the other way round.
_LEFT_WHEN_COVERED = 0.3

# Lips and lids draw level lines, open or shut. The mesh draws them on a mask too, but the picture doesn't.
_LINES = np.array(
    [
        GABOR_NAMES.index(name)
        for name in (
            *(
                f"{site}/1/90deg"
                for site in ("upper_teeth", "lower_teeth", "left_mouth_side", "right_mouth_side")
            ),
            *(f"{side}_eye/1/{angle}deg" for side in ("left", "right") for angle in (60, 90, 120)),
        )
    ]
)


def judge(
    mesh: FaceMesh, points_px: Float32, alignment: Alignment, patch: ColorPatch, in_view: float
) -> tuple[float, tuple[str, ...]]:
    """Give a face's quality, from 0 to 1, and warnings. `in_view` is its box's share in the picture."""
    turn_deg = math.degrees(math.acos(min(max(alignment.rotation[2, 2], -1.0), 1.0)))
    lines = patch_responses(patch, points_px, _LINES).tolist()
    parts = max(lines[:4]), max(lines[4:7]), max(lines[7:])
    sharpness = ramp(max(parts), -4.6, -3.7)
    hidden = sharpness * (1 - ramp(min(parts), -5.0, -4.4))
    grades = {
        "too_far": ramp(alignment.span_px, 8, 36),
        "too_dark": ramp(mesh.level, 3, 30),
        "too_bright": ramp(mesh.level, 255, 235),
        "blurred": sharpness,
        "turned_away": ramp(turn_deg, 70, 25),
        "covered": 1 - (1 - _LEFT_WHEN_COVERED) * hidden,
        "poor_fit": ramp(mesh.presence, -2, 10),
        "out_of_frame": ramp(in_view, 0.5, 0.95),
    }
    return verdict(grades)
