"""Baum-Welch and MAP adaptation for a looped chain, from sequences whose labels narrow down the states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import expm

from mien_models.maths.arrays import Bool, Float64, Floats, Int64
from mien_models.maths.hmm.forward_backward import forward_backward
from mien_models.maths.hmm.loop import APEX, MAX_RATE_PER_S, OFFSET, ONSET, REST, Loop, class_of_states
from mien_models.maths.hmm.mixtures import Mixtures, variance_floor_of

_PRIOR_DWELL_S = 5.0  # the given rates count as this much time in each state, so that none falls to zero


@dataclass(frozen=True)
class ConstrainedSequence:
    """Evenly spaced observations, with the states that their labels allow."""

    observations: Floats  # (frames, dimensions)
    allowed: Bool  # (frames, states), or (states,) for every frame
    interval_s: float  # between frames


def states_of_class(classes: int, class_index: int) -> Bool:
    """Mark rest and that class's phases, which is all that a sequence's label says."""
    return np.isin(class_of_states(classes), (0, class_index))


def phases_of(size: Floats, rest_below: float = 0.2, apex_above: float = 0.7) -> Int64:
    """Guess each frame's phase, from its displacement as a share of the sequence's range."""
    low, high = np.percentile(size, [5, 95])
    level = (size - low) / max(high - low, 1e-12)
    phases = np.where(level >= apex_above, APEX, REST)
    falling = False
    for t, value in enumerate(level):
        if rest_below < value < apex_above:
            phases[t] = OFFSET if falling else ONSET
        else:
            falling = value >= apex_above
    return phases


def fit_loop(
    loop: Loop,
    emissions: Mixtures,
    sequences: Sequence[ConstrainedSequence],
    *,
    iterations: int = 5,
    variance_floor: float | Floats | None = None,
) -> tuple[Loop, Mixtures]:
    """Refine rates and emissions. The start probabilities stay: takes begin at rest, streams don't."""
    pooled = np.concatenate([sequence.observations for sequence in sequences])
    floor = variance_floor_of(pooled) if variance_floor is None else variance_floor
    prior_rates = loop.rates_per_s
    for _ in range(iterations):
        occupancy, jumps, dwell_s = expectations(loop, emissions, sequences)
        rates = (jumps + _PRIOR_DWELL_S * prior_rates) / (dwell_s + _PRIOR_DWELL_S)[:, None]
        rates /= np.maximum(rates.sum(axis=1, keepdims=True) / MAX_RATE_PER_S, 1.0)
        loop = replace(loop, rates_per_s=rates)
        emissions = emissions.reestimated(emissions.statistics(pooled, occupancy), floor)
    return loop, emissions


def adapt_emissions(
    loop: Loop,
    prior: Mixtures,
    sequences: Sequence[ConstrainedSequence],
    *,
    relevance: float = 16.0,
    iterations: int = 3,
) -> Mixtures:
    """Move the emissions from `prior` towards these sequences, by MAP adaptation."""
    pooled = np.concatenate([sequence.observations for sequence in sequences])
    floor = prior.variances.min(axis=(0, 1))
    emissions = prior
    for _ in range(iterations):
        occupancy, _, _ = expectations(loop, emissions, sequences)
        emissions = prior.adapted(emissions.statistics(pooled, occupancy), relevance, floor)
    return emissions


def expectations(
    loop: Loop, emissions: Mixtures, sequences: Sequence[ConstrainedSequence]
) -> tuple[Float64, Float64, Float64]:
    """Compute the occupancy (all frames, states), the expected jumps, and the seconds in each state.

    Jumps between two frames are unseen. Their expectation is an integral of exp(Q·s)·W·exp(Q·(t − s)),
    which is a corner of the exponential of a block matrix.
    """
    states, generator = loop.states, loop.generator
    steps: dict[float, Float64] = {}
    moves: dict[float, Float64] = {}
    occupancy = []
    for sequence in sequences:
        interval_s = round(sequence.interval_s, 4)
        if interval_s not in steps:
            steps[interval_s] = np.maximum(expm(generator * interval_s), 1e-30)
        evidence = np.where(sequence.allowed, emissions.log_likelihoods(sequence.observations), -np.inf)
        smoothed = forward_backward(loop.start, steps[interval_s], evidence)
        occupancy.append(smoothed.occupancy)
        moves[interval_s] = moves.get(interval_s, 0) + smoothed.moves
    integral = np.zeros((states, states))
    for interval_s, step in steps.items():
        weights = moves[interval_s] / step
        scale = max(weights.max(), 1.0)
        block = np.block([[generator.T, weights / scale], [np.zeros_like(step), generator.T]])
        integral += scale * np.maximum(expm(block * interval_s)[:states, states:], 0)
    return np.concatenate(occupancy), loop.rates_per_s * integral, integral.diagonal()
