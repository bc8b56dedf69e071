"""From a face's measurements to the likelihood of each state of the expression HMM."""

import math
from dataclasses import dataclass

import numpy as np

from mien_models.arrays import Float64, Floats, require
from mien_models.hmm.mixtures import Mixtures
from mien_models.projection import Projection

# Two running means: the quick one averages noise away, and its lead on the slow one tells onset from offset.
_QUICK_S = 0.04
_SLOW_S = 0.2
_MAX_DIMENSIONS = 128
_MAX_MEANS = 200_000


@dataclass(frozen=True)
class ExpressionReader:
    projection: Projection  # PCA and LDA of a frame's description: its network's embedding, then its features
    context: Projection  # LDA of that with its recent change
    emissions: Mixtures
    weight: float  # tempers the likelihoods; fitted so that the posteriors are calibrated

    def __post_init__(self) -> None:
        require(self.projection.dimensions <= _MAX_DIMENSIONS, "so many dimensions cost too much to run")
        require(self.emissions.means.size <= _MAX_MEANS, "so many mixtures cost too much to run")
        require(self.context.features == 2 * self.projection.dimensions, "the context's shape doesn't fit")
        require(self.emissions.dimensions == self.context.dimensions, "the emissions' shape doesn't fit")
        require(0 < self.weight <= 10, "the weight of the evidence lies between 0 and 10")

    def log_likelihoods(self, description: Floats, context: "Context", elapsed_s: float | None) -> Float64:
        expanded = context.step(self.projection.transform(description), elapsed_s)
        return self.emissions.log_likelihoods(self.context.transform(expanded))


class Context:
    """Context expansion that looks only backward, over fixed times rather than fixed numbers of frames."""

    def __init__(self) -> None:
        self._last: tuple[Floats, Floats, Floats] | None = None

    def step(self, point: Floats, elapsed_s: float | None) -> Floats:
        """None starts afresh."""
        quick = slow = point
        if self._last is not None and elapsed_s is not None:
            previous, quick, slow = self._last
            quick = _follow(quick, previous, point, elapsed_s / _QUICK_S)
            slow = _follow(slow, previous, point, elapsed_s / _SLOW_S)
        self._last = point, quick, slow
        return np.concatenate((quick, quick - slow))


def _follow(mean: Floats, previous: Floats, point: Floats, time_constants: float) -> Floats:
    """Exact for a signal that moves evenly between frames, so the lag is the same at any frame rate."""
    kept = math.exp(-time_constants)
    ramp = -math.expm1(-time_constants) / time_constants if time_constants > 0 else 1.0
    return kept * mean + (ramp - kept) * previous + (1 - ramp) * point
