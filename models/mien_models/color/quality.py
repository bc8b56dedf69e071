"""How far a colour face's measurements can be trusted, and why not."""

import math

from mien_models.color.alignment import Alignment
from mien_models.color.mesh import Mesh
from mien_models.color.patch import Patch

_WARN_BELOW = 0.6


def judge(mesh: Mesh, alignment: Alignment, patch: Patch, in_view: float) -> tuple[float, tuple[str, ...]]:
    """Quality from 0 to 1, and warnings. `in_view` is the share of the box that lies in the picture."""
    turn_deg = math.degrees(math.acos(min(max(alignment.rotation[2, 2], -1.0), 1.0)))
    grades = {
        "too_far": _ramp(alignment.span_px, 8, 36),
        "too_dark": _ramp(mesh.level, 4, 40),
        "too_bright": _ramp(mesh.level, 254, 230),
        "turned_away": _ramp(turn_deg, 70, 25),
        "poor_fit": _ramp(mesh.presence, -2, 8),
        "out_of_frame": _ramp(in_view, 0.5, 0.95),
    }
    return math.prod(grades.values()), tuple(name for name, grade in grades.items() if grade < _WARN_BELOW)


def _ramp(value: float, useless: float, good: float) -> float:
    return min(max((value - useless) / (good - useless), 0.0), 1.0)
