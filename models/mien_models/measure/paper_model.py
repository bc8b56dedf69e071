"""The `paper` profile's classifier: an HMM for each class, over the motion of the level curves."""

from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float64, Floats, require
from mien_models.maths.hmm.baum_welch import Hmm, classify
from mien_models.maths.projection import Projection, expand_context
from mien_models.observe.depth.level_curves import FEATURES

CONTEXT = (-1, 0, 1)
FEWEST_FRAMES = 5  # one for each fifth of a sequence
MAX_WINDOW_FRAMES = 600
_MAX_STATES = 32


@dataclass(frozen=True)
class PaperModel:
    projection: Projection
    hmms: tuple[Hmm, ...]  # one for each class
    window_frames: int = 100  # how much of a stream is scored; the paper's sequences have 100

    def __post_init__(self) -> None:
        fits = FEWEST_FRAMES <= self.window_frames <= MAX_WINDOW_FRAMES
        require(fits, f"the window has {FEWEST_FRAMES} to {MAX_WINDOW_FRAMES} frames")
        expanded = len(CONTEXT) * FEATURES
        require(self.projection.features == expanded, f"the projection must take {expanded} features")
        require(len(self.hmms) >= 2, "there must be at least two classes")
        for hmm in self.hmms:
            require(hmm.emissions.dimensions == self.projection.dimensions, "HMMs must fit the projection")
            require(hmm.emissions.states <= _MAX_STATES, f"an HMM has at most {_MAX_STATES} states")

    def predict_proba(self, motion: Floats) -> Float64:
        """Compute the posterior over classes, from a sequence's (frames, 600) Chamfer distances."""
        return classify(self.hmms, project_motion(self.projection, motion))


def project_motion(projection: Projection, motion: Floats) -> Floats:
    """Turn a sequence's Chamfer distances into the HMMs' observations."""
    return projection.transform(expand_context(np.asarray(motion, np.float32), CONTEXT))
