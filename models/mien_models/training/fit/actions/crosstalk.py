"""Fitting the crosstalk between measurements, by the log-loss of the static network's exact marginals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from mien_models.maths.arrays import Bool, Float64, Int64
from mien_models.maths.dbn.cases import UNKNOWN, Labels
from mien_models.measure.actions.measurement import Crosstalk, probability_changes
from mien_models.measure.actions.model import ActionModel
from mien_models.training.fit.actions.table import MIN_EXAMPLES, has_both_states

_MAX_ROWS = 24_000
# Holds the weights near where they start, unless the frames say otherwise.
_RIDGE = 0.5
# Gains act on far larger numbers than the other weights do, so the optimiser takes them in smaller steps.
_GAIN_STEP = 0.25


@dataclass(frozen=True)
class CalibratedRows:
    """What one input, or both fused, said about the AUs in some rows."""

    rows: Int64
    log_ratios: Float64  # (rows, AUs), calibrated for each AU on its own
    quality: Float64  # (rows, 1)


def no_crosstalk(count: int) -> Crosstalk:
    """The crosstalk that leaves every measurement as it is."""
    return Crosstalk(np.ones(count), np.zeros((count, count)), np.zeros(count))


def fit_crosstalk(model: ActionModel, labels: Labels, measured: Sequence[CalibratedRows]) -> Crosstalk:
    """Fit one set of weights for every input. AUs without enough labels keep the model's."""
    if not measured:
        return model.crosstalk
    rows = np.concatenate([part.rows for part in measured])
    chosen = np.random.default_rng(0).permutation(len(rows))[:_MAX_ROWS]
    log_ratios = np.concatenate([part.log_ratios for part in measured])[chosen]
    quality = np.concatenate([part.quality for part in measured])[chosen]
    labels = labels[rows[chosen]]
    truth = np.where(labels == UNKNOWN, np.nan, labels)
    return crosstalk_for(model, log_ratios, quality, truth, has_both_states(labels, MIN_EXAMPLES), _RIDGE)


def crosstalk_for(
    model: ActionModel, log_ratios: Float64, quality: Float64, truth: Float64, fitted: Bool, ridge: float
) -> Crosstalk:
    """Move the `fitted` AUs' weights so that the marginals near `truth`: probabilities, or NaN if unknown."""
    start, changes = model.crosstalk, probability_changes(log_ratios, model.prior_log_odds)
    gains, mixing, biases = start.gains.copy(), start.mixing.copy(), start.biases.copy()
    for cluster, first in zip(model.network.clusters, model.plan.starts, strict=False):
        aus = np.array(cluster)
        features = np.hstack([_GAIN_STEP * log_ratios[:, aus], changes[:, aus], quality])
        weights = np.vstack([np.diag(gains[aus]) / _GAIN_STEP, mixing[np.ix_(aus, aus)], biases[aus]])
        prior = model.plan.prior[first : first + 2 ** len(aus)]
        weights = _fit_cluster(prior, features, truth[:, aus], weights, fitted[aus], ridge)
        gains[aus] = _GAIN_STEP * np.diag(weights)
        mixing[np.ix_(aus, aus)], biases[aus] = weights[len(aus) : -1], weights[-1]
    return Crosstalk(gains, mixing, biases)


def _fit_cluster(
    prior: Float64, features: Float64, truth: Float64, start: Float64, fitted: Bool, ridge: float
) -> Float64:
    """The cluster's log-likelihood ratios are features @ weights."""
    size = truth.shape[1]
    own = np.eye(size, dtype=np.bool_)
    free = np.vstack([own, ~own, np.ones(size, np.bool_)]) & fitted
    if not free.any():
        return start
    states = np.flatnonzero(prior)
    bits = (states[:, None] >> np.arange(size) & 1).astype(np.float32)
    log_prior = np.log(prior[states]).astype(np.float32)
    known, present = ~np.isnan(truth), np.nan_to_num(truth)

    def moved_by(steps: Float64) -> Float64:
        weights = start.copy()
        weights[free] += steps
        return weights

    def loss(steps: Float64) -> tuple[float, Float64]:
        joint = (features @ moved_by(steps)).astype(np.float32) @ bits.T + log_prior
        joint = np.exp(np.maximum(joint - joint.max(axis=1, keepdims=True), -50))
        joint /= joint.sum(axis=1, keepdims=True)
        chances = (joint @ bits).astype(np.float64).clip(1e-6, 1 - 1e-6)
        surprise = -present * np.log(chances) - (1 - present) * np.log1p(-chances)
        value = surprise[known].sum() + ridge * steps @ steps
        # The derivative of one AU's probability by another's ratio is their posterior covariance.
        slopes = (known * (chances - present) / (chances * (1 - chances))).astype(np.float32)
        joint *= slopes @ bits.T - (slopes * chances).sum(axis=1, keepdims=True, dtype=np.float32)
        gradient = (features.T @ (joint @ bits))[free] + 2 * ridge * steps
        return value / len(truth), gradient / len(truth)

    result = minimize(loss, np.zeros(free.sum()), jac=True, method="L-BFGS-B", options={"maxiter": 80})
    return moved_by(result.x)
