"""Training the `paper` profile, with the sizes in section VI of Le, Tang and Huang."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from mien_models.maths.arrays import Floats, Int64
from mien_models.maths.hmm.baum_welch import Hmm, adapt, fit_hmm
from mien_models.maths.projection import Projection, expand_context, fit_projection
from mien_models.measure.paper_model import CONTEXT, MAX_WINDOW_FRAMES, PaperModel, project_motion

STATES = 5
COMPONENTS = 16
PRINCIPAL_AXES = 100
_PARTS = 5
_SEQUENCES_PER_BLOCK = 32


def to_length(motion: Floats, frames: int) -> Floats:
    """Trim a sequence, or pad it with zeros, equally at both ends."""
    extra = len(motion) - frames
    if extra >= 0:
        return motion[extra // 2 : extra // 2 + frames]
    before = -extra // 2
    return np.pad(motion, ((before, -extra - before), (0, 0)))


def subsequence_classes(frames: int, label: int) -> Int64:
    """Each frame's LDA class. Labels share the first fifth and the last, so 3 labels make 11 classes."""
    return np.array([0, 2 + 3 * label, 3 + 3 * label, 4 + 3 * label, 1])[np.arange(frames) * _PARTS // frames]


@dataclass(frozen=True)
class Projected:
    """Training sequences after PCA and LDA, from which either kind of classifier is fitted."""

    projection: Projection
    by_class: tuple[list[Floats], ...]

    @classmethod
    def of(cls, motions: Sequence[Floats], labels: Sequence[int]) -> "Projected":
        """Fit the projection and apply it. `labels` count from 0, and leave none out."""

        def expanded() -> Iterator[Floats]:
            for first in range(0, len(motions), _SEQUENCES_PER_BLOCK):
                block = motions[first : first + _SEQUENCES_PER_BLOCK]
                yield np.concatenate([expand_context(motion, CONTEXT) for motion in block])

        pairs = list(zip(motions, labels, strict=True))
        parts = np.concatenate([subsequence_classes(len(motion), label) for motion, label in pairs])
        projection = fit_projection(expanded, parts, principal=PRINCIPAL_AXES, dimensions=PRINCIPAL_AXES)
        by_class: tuple[list[Floats], ...] = tuple([] for _ in range(max(labels) + 1))
        for motion, label in pairs:
            by_class[label].append(project_motion(projection, motion))
        return cls(projection, by_class)

    def fit_ubm_map(self, seed: int) -> PaperModel:
        """Fit one HMM to every sequence, and adapt it to each class."""
        ubm = fit_hmm(
            [each for sequences in self.by_class for each in sequences], STATES, COMPONENTS, seed=seed
        )
        return self._model(adapt(ubm, sequences) for sequences in self.by_class)

    def fit_baum_welch(self, seed: int) -> PaperModel:
        """Fit each class's HMM to its own sequences alone, which the UBM is meant to improve on."""
        return self._model(fit_hmm(sequences, STATES, COMPONENTS, seed=seed) for sequences in self.by_class)

    def _model(self, hmms: Iterable[Hmm]) -> PaperModel:
        return PaperModel(self.projection, tuple(hmms), _window_frames(chain(*self.by_class)))


def adapt_paper_model(model: PaperModel, motions: Sequence[Floats], labels: Sequence[int]) -> PaperModel:
    """Adapt each class's HMM to that class's sequences. A class without any stays as it is."""
    hmms = list(model.hmms)
    for label in set(labels):
        own = [motion for motion, its_label in zip(motions, labels, strict=True) if its_label == label]
        hmms[label] = adapt(hmms[label], [project_motion(model.projection, motion) for motion in own])
    return PaperModel(model.projection, tuple(hmms), max(model.window_frames, _window_frames(motions)))


def _window_frames(sequences: Iterable[Floats]) -> int:
    """A stream's window holds the longest training sequence, as far as a window may."""
    return min(max(map(len, sequences)), MAX_WINDOW_FRAMES)
