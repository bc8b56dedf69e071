"""The looped chain: one resting state, and an onset, an apex and an offset for each other class.

Class 0 is rest. Time is continuous, so the chain serves any frame rate and any gap between frames.
"""

from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float64, Int64, require, require_distributions, require_shape

REST, ONSET, APEX, OFFSET = range(4)
# These bound the cost of a step of the filter.
MAX_CLASSES = 64
MAX_RATE_PER_S = 60.0


def state_of(class_index: int, phase: int) -> int:
    """Give the state of a class in a phase. Every class shares the resting state, 0."""
    return 0 if class_index == 0 or phase == REST else 3 * (class_index - 1) + phase


def class_of_states(classes: int) -> Int64:
    """Give each state's class."""
    return (np.arange(3 * classes - 2) + 2) // 3


def phase_of_states(classes: int) -> Int64:
    """Give each state's phase."""
    return np.array([REST] + [ONSET, APEX, OFFSET] * (classes - 1))


@dataclass(frozen=True)
class Loop:
    """A continuous-time Markov chain that leaves rest through the phases of a class, and returns."""

    start: Float64  # (states,)
    rates_per_s: Float64  # (states, states), from row to column, with zeros on the diagonal
    # Frames this far apart count as independent evidence, and closer ones for a share of it.
    evidence_interval_s: float

    def __post_init__(self) -> None:
        require_shape("start probabilities", self.start, None)
        require(self.states % 3 == 1, "a loop has one resting state and three for each other class")
        require(self.classes <= MAX_CLASSES, f"a loop has at most {MAX_CLASSES} classes")
        require_distributions("start probabilities", self.start)
        require_shape("transition rates", self.rates_per_s, self.states, self.states)
        require((self.rates_per_s >= 0).all(), "transition rates must be non-negative")
        require(not self.rates_per_s.diagonal().any(), "a state has no transition rate to itself")
        fastest = self.rates_per_s.sum(axis=1).max()
        require(fastest <= MAX_RATE_PER_S * 1.001, f"no state is left over {MAX_RATE_PER_S:g} times a second")
        require(0 < self.evidence_interval_s < np.inf, "the evidence interval must be positive")

    @classmethod
    def typical(
        cls,
        classes: int,
        *,
        durations_s: tuple[float, float, float, float] = (3.0, 0.3, 2.0, 0.4),
        shortcut_share: float = 0.05,
        evidence_interval_s: float = 0.1,
    ) -> "Loop":
        """Make a loop from the mean duration of each phase. `classes` counts rest.

        `shortcut_share` of the departures from a phase go straight to an onset, without resting first.
        Every class is equally likely at the start, mostly at its apex.
        """
        require(classes >= 2, "a loop needs a class besides rest")
        phases = phase_of_states(classes)
        to_any_onset = (phases == ONSET) / (classes - 1)
        shares = np.tile(shortcut_share * to_any_onset, (len(phases), 1))
        for state, phase in enumerate(phases[1:], 1):
            shares[state, 0 if phase == OFFSET else state + 1] += 1 - shortcut_share
        shares[0] = to_any_onset
        np.fill_diagonal(shares, 0)
        rates = shares / shares.sum(axis=1, keepdims=True) / np.array(durations_s)[phases, None]
        return cls(np.array([1.0, 0.1, 0.8, 0.1])[phases] / classes, rates, evidence_interval_s)

    @property
    def states(self) -> int:
        return len(self.start)

    @property
    def classes(self) -> int:
        return (self.states + 2) // 3

    @property
    def generator(self) -> Float64:
        """Q, such that exp(Q·t) holds the transition probabilities over t seconds."""
        return np.asarray(self.rates_per_s - np.diag(self.rates_per_s.sum(axis=1)), np.float64)
