from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm

from mien_models.maths.hmm.loop import APEX, OFFSET, ONSET, REST, Loop, state_of
from mien_models.maths.hmm.loop_fitting import (
    ConstrainedSequence,
    adapt_emissions,
    expectations,
    fit_loop,
    phases_of,
    states_of_class,
)
from mien_models.maths.hmm.mixtures import Mixtures

EMISSIONS = Mixtures(np.ones((4, 1)), np.arange(4.0).reshape(4, 1, 1), np.full((4, 1, 1), 0.04))


def walk(loop, interval_s, frames, seed):
    random = np.random.default_rng(seed)
    cumulative, states = expm(loop.generator * interval_s).cumsum(axis=1), [0]
    for draw in random.random(frames - 1):
        states.append(np.searchsorted(cumulative[states[-1]], draw))
    return ConstrainedSequence(random.normal(states, 0.2)[:, None], np.ones(4, bool), interval_s)


def test_durations_and_emissions_are_recovered_from_mixed_frame_rates():
    durations_s = (1.0, 0.15, 0.6, 0.8)
    truth = Loop.typical(2, durations_s=durations_s)
    sequences = [walk(truth, 1 / 10, 10_000, 0), walk(truth, 1 / 30, 20_000, 1)]
    guess = replace(EMISSIONS, means=EMISSIONS.means + 0.2)
    loop, emissions = fit_loop(Loop.typical(2), guess, sequences, iterations=10)
    np.testing.assert_allclose(1 / loop.rates_per_s.sum(axis=1), durations_s, rtol=0.12)
    np.testing.assert_allclose(emissions.means, EMISSIONS.means, atol=0.02)


def test_a_label_keeps_a_sequence_out_of_other_classes():
    emissions = Mixtures(np.ones((7, 1)), np.arange(7.0).reshape(7, 1, 1), np.ones((7, 1, 1)))
    sequence = ConstrainedSequence(np.full((31, 1), 2.0), states_of_class(3, 2), 0.1)
    occupancy, _, dwell_s = expectations(Loop.typical(3), emissions, [sequence])
    assert not occupancy[:, state_of(1, ONSET) : state_of(1, OFFSET) + 1].any()
    assert dwell_s.sum() == pytest.approx(3.0)


def test_adaptation_moves_only_the_states_that_were_seen():
    sequence = ConstrainedSequence(np.full((16, 1), 2.2), np.arange(4) == APEX, 0.1)
    adapted = adapt_emissions(Loop.typical(2), EMISSIONS, [sequence], relevance=16)
    np.testing.assert_allclose(adapted.means.ravel(), [0, 1, 2.1, 3])


def test_phases_follow_the_size_of_the_displacement():
    size = np.array([0, 0, 4, 6, 10, 10, 10, 5, 0, 0, 5.0]) + 3
    expected = [REST, REST, ONSET, ONSET, APEX, APEX, APEX, OFFSET, REST, REST, ONSET]
    assert phases_of(size).tolist() == expected
