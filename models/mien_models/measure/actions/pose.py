"""The pose node: left, frontal or right, from the measured pan and the global shape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float64, Floats, Int64, require, require_distributions, require_shape

VIEWS = ("left", "frontal", "right")
FRONTAL_WITHIN_DEGREES = 15.0

_YAW_ERROR_DEGREES = 3.0
_MEMORY_S = 0.5
# An unusual face must not outvote the measured pan.
_MAX_SHAPE_LOG_RATIO = 1.0


@dataclass(frozen=True)
class PoseNode:
    """Filters the belief about which of `VIEWS` a face is seen from."""

    prior: Float64  # (views,)

    def __post_init__(self) -> None:
        require_shape("the pose prior", self.prior, len(VIEWS))
        require_distributions("the pose prior", self.prior)
        require((self.prior > 1e-6).all(), "every view must be possible")

    def predict(self, belief: Sequence[float], elapsed_s: float) -> list[float]:
        """Let the belief fade towards the prior."""
        kept = math.exp(-elapsed_s / _MEMORY_S)
        return [kept * b + (1 - kept) * p for b, p in zip(belief, self.prior.tolist(), strict=True)]

    def condition(self, belief: Sequence[float], yaw: float, shape_fits: Sequence[float]) -> list[float]:
        """Weigh in the measured yaw, and `shape_fits`: log p(global shape | view, 3D shape), of (6)."""
        left = 0.5 - 0.5 * math.erf((yaw + FRONTAL_WITHIN_DEGREES) / _YAW_ERROR_DEGREES)
        right = 0.5 + 0.5 * math.erf((yaw - FRONTAL_WITHIN_DEGREES) / _YAW_ERROR_DEGREES)
        best = max(shape_fits)
        joint = [
            chance * (pan + 1e-4) * math.exp(max(fit - best, -_MAX_SHAPE_LOG_RATIO))
            for chance, pan, fit in zip(belief, (left, 1 - left - right, right), shape_fits, strict=True)
        ]
        total = sum(joint)
        return [mass / total for mass in joint]


def views_of(yaw: Floats) -> Int64:
    """Give the index in `VIEWS` of each yaw, in degrees."""
    return np.digitize(yaw, [-FRONTAL_WITHIN_DEGREES, FRONTAL_WITHIN_DEGREES])
