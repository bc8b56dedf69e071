"""A diagonal Gaussian mixture for each state. Equation numbers are those of Le, Tang and Huang."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien_models.maths.arrays import Float64, Floats, require, require_distributions, require_shape
from mien_sensors.jit import kernel

MIN_VARIANCE = 1e-12
_MIN_COUNT = 1e-6  # a component that explains less than this much of an observation keeps its shape


@dataclass(frozen=True)
class Statistics:
    """Sums over time of γ, γ·o and γ·o², for every state and component: (21) to (23), undivided."""

    counts: Float64
    sums: Float64
    squares: Float64


@dataclass(frozen=True)
class Mixtures:
    """The emission densities (5)."""

    weights: Float64  # (states, components)
    means: Float64  # (states, components, dimensions)
    variances: Float64  # like `means`

    def __post_init__(self) -> None:
        require_shape("mixture means", self.means, None, None, None)
        require_shape("mixture weights", self.weights, *self.means.shape[:2])
        require_shape("mixture variances", self.variances, *self.means.shape)
        require_distributions("mixture weights", self.weights)
        require(np.isfinite(self.means).all(), "mixture means must be finite")
        usable = np.isfinite(self.variances) & (self.variances >= MIN_VARIANCE)
        require(usable.all(), "mixture variances must be positive and finite")

    @property
    def states(self) -> int:
        return int(self.means.shape[0])

    @property
    def dimensions(self) -> int:
        return int(self.means.shape[2])

    @cached_property
    def _terms(self) -> tuple[Float64, Float64, Float64]:
        variances = np.ascontiguousarray(self.variances, np.float64)
        with np.errstate(divide="ignore"):
            log_peaks = np.log(self.weights) - 0.5 * np.log(2 * np.pi * variances).sum(axis=2)
        return np.ascontiguousarray(log_peaks), np.array(self.means, np.float64, order="C"), 0.5 / variances

    def log_likelihoods(self, observations: Floats) -> Float64:
        """Compute log b_j(o): (states,) for one observation, and (frames, states) for rows of them."""
        rows = self._rows(observations)
        out = np.empty((len(rows), self.states))
        _log_likelihoods(rows, *self._terms, out)
        return out[0] if observations.ndim == 1 else out

    def statistics(self, observations: Floats, occupancy: Floats) -> Statistics:
        """Share each state's `occupancy` (frames, states) among its components, as (19) does."""
        rows = self._rows(observations)
        require(occupancy.shape == (len(rows), self.states), "occupancy must be (frames, states)")
        counts, sums, squares = (np.zeros(part.shape) for part in (self.weights, self.means, self.means))
        _accumulate(rows, np.array(occupancy, np.float64, order="C"), *self._terms, counts, sums, squares)
        return Statistics(counts, sums, squares)

    def reestimated(self, data: Statistics, variance_floor: float | Floats) -> "Mixtures":
        """Re-estimate by maximum likelihood, (16) to (18). What no observation reached stays as it is."""
        reached = (data.counts > _MIN_COUNT)[..., None]
        counts = np.maximum(data.counts, _MIN_COUNT)[..., None]
        means = np.where(reached, data.sums / counts, self.means)
        variances = np.where(reached, data.squares / counts - means**2, self.variances)
        weights = np.where(reached.any(axis=1), counts[..., 0], self.weights)
        return Mixtures(normalised(weights), means, np.maximum(variances, variance_floor))

    def adapted(self, data: Statistics, relevance: float, variance_floor: float | Floats) -> "Mixtures":
        """Adapt to the data by MAP, with these mixtures as the prior, (24) to (33).

        ρ = n / (n + relevance) tends to 0 with n, so a component without data keeps the prior. The paper's
        T in (24) and (31) is taken per state, and the weights are normalised, so that they sum to one.
        """
        require(relevance > 0, "relevance must be positive")
        total = (data.counts + relevance)[..., None]
        means = (data.sums + relevance * self.means) / total
        squares = (data.squares + relevance * (self.variances + self.means**2)) / total
        rho = data.counts / (data.counts + relevance)
        shares = data.counts / np.maximum(data.counts.sum(axis=1, keepdims=True), _MIN_COUNT)
        weights = rho * shares + (1 - rho) * self.weights
        return Mixtures(normalised(weights), means, np.maximum(squares - means**2, variance_floor))

    def _rows(self, observations: Floats) -> Float64:
        if observations.shape[-1] != self.dimensions:
            raise ValueError(f"observations have {observations.shape[-1]} dimensions, not {self.dimensions}")
        return np.ascontiguousarray(observations, np.float64).reshape(-1, self.dimensions)


def normalised(counts: Floats) -> Float64:
    """Scale to a sum of one along the last axis."""
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True), np.float64)


def variance_floor_of(observations: Floats, share: float = 0.01) -> Float64:
    """Take a share of each dimension's variance as a floor, so that no component collapses."""
    return np.asarray(np.maximum(share * observations.var(axis=0, dtype=np.float64), 1e-9))


def fit_mixtures(
    observations: Floats,
    occupancy: Floats,
    components: int,
    *,
    variance_floor: float | Floats | None = None,
    iterations: int = 15,
    seed: int = 0,
) -> Mixtures:
    """Fit by EM to (frames, dimensions), given each frame's weight in each state as (frames, states).

    A state without any weight gets the density of all the observations.
    """
    floor = variance_floor_of(observations) if variance_floor is None else variance_floor
    random = np.random.default_rng(seed)
    means, variances = [], []
    for column in np.asarray(occupancy, np.float64).T:
        shares = normalised(column if column.any() else np.ones_like(column))
        mean = shares @ observations
        variance = np.maximum(shares @ (observations - mean) ** 2, floor)
        picks = observations[random.choice(len(observations), components, p=shares)]
        # Halfway to a drawn observation, with jitter: distinct starts, and none on an outlier.
        spread = 0.5 * (picks - mean) + 0.1 * np.sqrt(variance) * random.standard_normal(picks.shape)
        means.append(mean + spread * column.any())
        variances.append(np.tile(variance, (components, 1)))
    weights = np.full((len(means), components), 1 / components)
    mixtures = Mixtures(weights, np.array(means), np.array(variances))
    for _ in range(iterations):
        mixtures = mixtures.reestimated(mixtures.statistics(observations, occupancy), floor)
    return mixtures


@kernel
def _shares(row: Float64, log_peaks: Float64, means: Float64, sharpness: Float64, out: Float64) -> float:
    """One state's log-likelihood. `out` gets each component's share of it."""
    best = -np.inf
    for k in range(len(out)):
        distance = 0.0
        for d in range(len(row)):
            distance += (row[d] - means[k, d]) ** 2 * sharpness[k, d]
        out[k] = log_peaks[k] - distance
        best = max(best, out[k])
    total = 0.0
    for k in range(len(out)):
        out[k] = math.exp(out[k] - best)
        total += out[k]
    for k in range(len(out)):
        out[k] /= total
    return best + math.log(total)


@kernel
def _log_likelihoods(
    rows: Float64, log_peaks: Float64, means: Float64, sharpness: Float64, out: Float64
) -> None:
    shares = np.empty(means.shape[1])
    for t in range(len(rows)):
        for j in range(len(means)):
            out[t, j] = _shares(rows[t], log_peaks[j], means[j], sharpness[j], shares)


@kernel
def _accumulate(
    rows: Float64,
    occupancy: Float64,
    log_peaks: Float64,
    means: Float64,
    sharpness: Float64,
    counts: Float64,
    sums: Float64,
    squares: Float64,
) -> None:
    shares = np.empty(means.shape[1])
    for t in range(len(rows)):
        for j in range(len(means)):
            if occupancy[t, j] < 1e-12:
                continue
            _shares(rows[t], log_peaks[j], means[j], sharpness[j], shares)
            for k in range(len(shares)):
                gamma = occupancy[t, j] * shares[k]
                counts[j, k] += gamma
                for d in range(rows.shape[1]):
                    sums[j, k, d] += gamma * rows[t, d]
                    squares[j, k, d] += gamma * rows[t, d] ** 2
