import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from scipy.linalg import expm
from scipy.special import softmax

from mien_models.maths.hmm.forward_filter import ForwardFilter
from mien_models.maths.hmm.loop import APEX, Loop, class_of_states, phase_of_states, state_of
from mien_models.maths.hmm.mixtures import Mixtures

LOOP = Loop.typical(4)


def test_untempered_filtering_agrees_with_hmmlearn():
    random = np.random.default_rng(0)
    means, observations = random.normal(size=(LOOP.states, 2)), random.normal(size=(40, 2))
    emissions = Mixtures(np.ones((LOOP.states, 1)), means[:, None], np.ones((LOOP.states, 1, 2)))
    peer = GaussianHMM(LOOP.states)
    peer.startprob_, peer.transmat_ = LOOP.start, expm(LOOP.generator * LOOP.evidence_interval_s)
    peer.means_, peer.covars_ = means, np.ones_like(means)
    online = ForwardFilter(LOOP)
    for t, observation in enumerate(observations):
        online.step(LOOP.evidence_interval_s if t else None, [(emissions.log_likelihoods(observation), 1)])
        np.testing.assert_allclose(online.states, peer.predict_proba(observations[: t + 1])[-1], atol=1e-6)
    np.testing.assert_allclose(online.classes, np.bincount(class_of_states(4), online.states))
    np.testing.assert_allclose(online.phases, np.bincount(phase_of_states(4), online.states))


@pytest.mark.parametrize("elapsed_s", [0.0, 0.004, 1 / 30, 0.7, 4.9])
def test_any_gap_and_any_number_of_inputs_follow_the_equations(elapsed_s):
    first, second = np.random.default_rng(1).normal(0, 3, (2, LOOP.states))
    online = ForwardFilter(LOOP)
    online.step(elapsed_s, [(first, 0.8), (second, 0.3)])
    predicted = LOOP.start @ expm(LOOP.generator * elapsed_s)
    tempered = min(elapsed_s / LOOP.evidence_interval_s, 1) * (0.8 * first + 0.3 * second)
    np.testing.assert_allclose(online.states, softmax(np.log(predicted) + tempered), atol=1e-9)


def test_frame_rate_hardly_changes_the_posterior():
    favoured = 1.5 * np.eye(LOOP.states)[state_of(2, APEX)]
    posteriors = []
    for fps in (15, 30, 60):
        online = ForwardFilter(LOOP)
        for _ in range(fps // 5):
            online.step(1 / fps, [(favoured, 1)])
        posteriors.append(online.classes)
    assert 0.6 < posteriors[0][2] < 0.95
    assert np.ptp(posteriors, axis=0).max() < 0.01


def test_still_finite_and_responsive_after_a_million_frames():
    evidence = list(np.random.default_rng(2).normal(0, 1e4, (997, LOOP.states)))
    evidence[5][:], evidence[6][3], evidence[7][2] = -np.inf, np.nan, np.inf
    online = ForwardFilter(LOOP)
    for t in range(1_000_000):
        online.step(1 / 60, [(evidence[t % 997], 1.0)])
    assert np.isfinite(online.states).all()
    assert online.classes.sum() == pytest.approx(1)
    for _ in range(15):
        online.step(1 / 30, [(10.0 * np.eye(LOOP.states)[state_of(1, APEX)], 1.0)])
    assert online.classes[1] > 0.99


@pytest.mark.parametrize("elapsed_s", [None, 1e9, -1.0, float("nan")])
def test_a_break_in_time_starts_afresh(elapsed_s):
    online = ForwardFilter(LOOP)
    online.step(0.1, [(np.arange(LOOP.states) * 9.0, 1)])
    online.step(elapsed_s, [])
    np.testing.assert_allclose(online.states, LOOP.start)


def test_rates_that_would_stall_the_filter_are_refused():
    with pytest.raises(ValueError, match="times a second"):
        Loop(LOOP.start, LOOP.rates_per_s * 1e6, 0.1)
