"""HMMs over whole sequences: Baum-Welch, the universal background model and MAP adaptation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float64, Floats, require_distributions, require_shape
from mien_models.maths.hmm.forward_backward import Smoothed, forward_backward
from mien_models.maths.hmm.mixtures import Mixtures, Statistics, fit_mixtures, normalised, variance_floor_of

_PSEUDO_COUNT = 1e-9  # of the previous estimate, so that a state nobody visited keeps its row


@dataclass(frozen=True)
class Hmm:
    """A discrete-time hidden Markov model with a Gaussian mixture in each state."""

    start: Float64  # (states,)
    transitions: Float64  # (states, states), per frame
    emissions: Mixtures

    def __post_init__(self) -> None:
        states = self.emissions.states
        require_shape("start probabilities", self.start, states)
        require_shape("transitions", self.transitions, states, states)
        require_distributions("start probabilities", self.start)
        require_distributions("transitions", self.transitions)

    def smooth(self, observations: Floats) -> Smoothed:
        """Infer the states behind (frames, dimensions) observations."""
        return forward_backward(self.start, self.transitions, self.emissions.log_likelihoods(observations))

    def score(self, observations: Floats) -> float:
        """Compute log p(O), (4)."""
        return self.smooth(observations).log_likelihood


def classify(hmms: Sequence[Hmm], observations: Floats) -> Float64:
    """Compute p(c | O) under equal priors, (3)."""
    scores = np.array([hmm.score(observations) for hmm in hmms])
    return normalised(np.exp(scores - scores.max()))


def fit_hmm(sequences: Sequence[Floats], states: int, components: int, *, seed: int = 0) -> Hmm:
    """Fit an HMM in which any state may follow any other. Fitted on all classes, it is the UBM.

    Its states start as equal shares of the frames, from the most usual to the most unusual.
    """
    pooled = np.concatenate(sequences)
    ranks = np.linalg.norm(pooled - np.median(pooled, axis=0), axis=1).argsort().argsort()
    emissions = fit_mixtures(pooled, np.eye(states)[ranks * states // len(ranks)], components, seed=seed)
    return baum_welch(
        Hmm(np.full(states, 1 / states), 0.8 * np.eye(states) + 0.2 / states, emissions), sequences
    )


def baum_welch(
    hmm: Hmm,
    sequences: Sequence[Floats],
    *,
    iterations: int = 15,
    tolerance: float = 1e-3,
    variance_floor: float | Floats | None = None,
) -> Hmm:
    """Raise the likelihood, (14) to (19), until a frame's logarithm gains less than `tolerance`."""
    pooled = np.concatenate(sequences)
    floor = variance_floor_of(pooled) if variance_floor is None else variance_floor
    previous = -np.inf
    for _ in range(iterations):
        log_likelihood, starts, moves, data = _expectations(hmm, sequences)
        hmm = Hmm(
            normalised(starts),
            normalised(moves + _PSEUDO_COUNT * hmm.transitions),
            hmm.emissions.reestimated(data, floor),
        )
        if log_likelihood - previous < tolerance * len(pooled):
            break
        previous = log_likelihood
    return hmm


def adapt(ubm: Hmm, sequences: Sequence[Floats], *, relevance: float = 16.0, iterations: int = 5) -> Hmm:
    """Adapt the UBM to one class by Algorithm 1. It stays the prior: a moving one drifts to the ML fit."""
    floor = ubm.emissions.variances.min(axis=(0, 1))
    hmm = ubm
    for _ in range(iterations):
        _, starts, moves, data = _expectations(hmm, sequences)
        hmm = Hmm(
            normalised(starts + _PSEUDO_COUNT * ubm.start),
            normalised(moves + _PSEUDO_COUNT * ubm.transitions),
            ubm.emissions.adapted(data, relevance, floor),
        )
    return hmm


def _expectations(hmm: Hmm, sequences: Sequence[Floats]) -> tuple[float, Float64, Float64, Statistics]:
    smoothed = [hmm.smooth(sequence) for sequence in sequences]
    occupancy = np.concatenate([each.occupancy for each in smoothed])
    return (
        sum(each.log_likelihood for each in smoothed),
        np.sum([each.occupancy[0] for each in smoothed], axis=0),
        np.sum([each.moves for each in smoothed], axis=0),
        hmm.emissions.statistics(np.concatenate(sequences), occupancy),
    )
