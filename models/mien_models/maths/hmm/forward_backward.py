"""Exact inference on a whole sequence, (8) to (15), in logarithms so that no path underflows."""

import math
from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float64, Floats, require, require_shape
from mien_sensors.jit import kernel

_NEGLIGIBLE_LOG = 40.0  # a term this far below another, in logarithms, vanishes in rounding


@dataclass(frozen=True)
class Smoothed:
    """What a whole sequence says about its hidden states."""

    log_likelihood: float
    occupancy: Float64  # (frames, states): P(q_t = i | O)
    moves: Float64  # (states, states): the expected number of steps from i to j


def forward_backward(start: Floats, transitions: Floats, log_likelihoods: Floats) -> Smoothed:
    """Smooth a sequence, given its (frames, states) log-likelihoods. Minus infinity rules a state out."""
    require_shape("transitions", transitions, len(start), len(start))
    require_shape("log-likelihoods", log_likelihoods, None, len(start))
    with np.errstate(divide="ignore"):
        log_start, log_steps = (np.log(np.ascontiguousarray(p, np.float64)) for p in (start, transitions))
    evidence = np.ascontiguousarray(log_likelihoods, np.float64)
    log_alpha, log_beta = np.empty_like(evidence), np.zeros_like(evidence)
    log_likelihood = _forward(log_start, log_steps, evidence, log_alpha)
    require(math.isfinite(log_likelihood), "no path through the allowed states explains the sequence")
    moves = np.zeros_like(log_steps)
    _backward(log_steps, evidence, log_alpha, log_likelihood, log_beta, moves)
    return Smoothed(log_likelihood, np.exp(log_alpha + log_beta - log_likelihood), moves)


def log_likelihood_of(log_start: Float64, log_transitions: Float64, log_likelihoods: Float64) -> float:
    """Score a sequence by the forward recursion alone, (4). The last argument is (frames, states)."""
    return _forward(log_start, log_transitions, log_likelihoods, np.empty_like(log_likelihoods))


@kernel
def _log_sum(terms: Float64) -> float:
    best = -np.inf
    for term in terms:
        best = max(best, term)
    if best == -np.inf:
        return best
    total = 0.0
    for term in terms:
        if not term < best - _NEGLIGIBLE_LOG:  # written so that NaN is never skipped
            total += math.exp(term - best)
    return best + math.log(total)


@kernel
def _forward(log_start: Float64, log_steps: Float64, evidence: Float64, log_alpha: Float64) -> float:
    frames, states = evidence.shape
    terms = np.empty(states)
    for j in range(states):
        log_alpha[0, j] = log_start[j] + evidence[0, j]
    for t in range(1, frames):
        for j in range(states):
            for i in range(states):
                terms[i] = log_alpha[t - 1, i] + log_steps[i, j]
            log_alpha[t, j] = -np.inf if evidence[t, j] == -np.inf else _log_sum(terms) + evidence[t, j]
    return _log_sum(log_alpha[frames - 1])


@kernel
def _backward(
    log_steps: Float64,
    evidence: Float64,
    log_alpha: Float64,
    log_likelihood: float,
    log_beta: Float64,
    moves: Float64,
) -> None:
    frames, states = evidence.shape
    terms = np.empty(states)
    for t in range(frames - 2, -1, -1):
        for i in range(states):
            if log_alpha[t, i] == -np.inf:
                log_beta[t, i] = -np.inf
                continue
            for j in range(states):
                terms[j] = log_steps[i, j] + evidence[t + 1, j] + log_beta[t + 1, j]
                log_move = log_alpha[t, i] + terms[j] - log_likelihood
                if log_move > -_NEGLIGIBLE_LOG:
                    moves[i, j] += math.exp(log_move)
            log_beta[t, i] = _log_sum(terms)
