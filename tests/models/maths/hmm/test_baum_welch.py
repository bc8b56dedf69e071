import itertools

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM

from mien_models.maths.hmm.baum_welch import Hmm, adapt, baum_welch, classify, fit_hmm
from mien_models.maths.hmm.forward_backward import forward_backward
from mien_models.maths.hmm.mixtures import Mixtures, fit_mixtures


def random_hmm(seed, states=4, components=3, dimensions=5):
    random = np.random.default_rng(seed)
    shape = (states, components, dimensions)
    emissions = Mixtures(
        random.dirichlet(np.full(components, 5), states),
        random.normal(0, 1.5, shape),
        random.uniform(0.5, 2, shape),
    )
    return Hmm(random.dirichlet(np.ones(states)), random.dirichlet(np.ones(states), states), emissions)


def oracle(hmm):
    peer = GMMHMM(*hmm.emissions.weights.shape, init_params="", n_iter=1)
    peer.startprob_, peer.transmat_ = hmm.start.copy(), hmm.transitions.copy()
    peer.weights_, peer.means_ = hmm.emissions.weights.copy(), hmm.emissions.means.copy()
    peer.covars_ = hmm.emissions.variances.copy()
    return peer


def samples(hmm, count, frames=60):
    return [oracle(hmm).sample(frames, random_state=seed)[0] for seed in range(count)]


@pytest.mark.parametrize("seed", range(3))
def test_likelihood_and_posteriors_agree_with_hmmlearn(seed):
    hmm = random_hmm(seed)
    observations = np.random.default_rng(seed).normal(0, 3, (500, 5))
    log_likelihood, posteriors = oracle(hmm).score_samples(observations)
    assert hmm.score(observations) == pytest.approx(log_likelihood, abs=1e-6)
    np.testing.assert_allclose(hmm.smooth(observations).occupancy, posteriors, atol=1e-6, rtol=0)


def test_one_iteration_agrees_with_hmmlearn():
    sequences = samples(random_hmm(1), 6)
    before = random_hmm(2)
    after = baum_welch(before, sequences, iterations=1, variance_floor=1e-9)
    peer = oracle(before).fit(np.concatenate(sequences), [len(each) for each in sequences])
    np.testing.assert_allclose(after.start, peer.startprob_, atol=1e-6)
    np.testing.assert_allclose(after.transitions, peer.transmat_, atol=1e-6)
    np.testing.assert_allclose(after.emissions.weights, peer.weights_, atol=1e-6)
    np.testing.assert_allclose(after.emissions.means, peer.means_, atol=1e-6)
    # hmmlearn measures the spread about the previous means, and (18) about the new ones.
    shift = after.emissions.means - before.emissions.means
    np.testing.assert_allclose(after.emissions.variances + shift**2, peer.covars_, atol=1e-6)


def test_masked_inference_agrees_with_enumerating_every_path():
    hmm = random_hmm(3, states=3)
    evidence = np.random.default_rng(0).normal(size=(6, 3))
    evidence[1, 0] = evidence[4, 1:] = -np.inf
    occupancy, moves = np.zeros((6, 3)), np.zeros((3, 3))
    for path in itertools.product(range(3), repeat=6):
        steps = (path[:-1], path[1:])
        joint = hmm.start[path[0]] * hmm.transitions[steps].prod() * np.exp(evidence[range(6), path].sum())
        occupancy[range(6), path] += joint
        np.add.at(moves, steps, joint)
    total = occupancy[0].sum()
    smoothed = forward_backward(hmm.start, hmm.transitions, evidence)
    assert smoothed.log_likelihood == pytest.approx(np.log(total))
    np.testing.assert_allclose(smoothed.occupancy, occupancy / total, atol=1e-12)
    np.testing.assert_allclose(smoothed.moves, moves / total, atol=1e-12)


def test_a_sequence_that_no_path_explains_is_refused():
    with pytest.raises(ValueError, match="no path"):
        forward_backward(np.array([1.0, 0.0]), np.eye(2), np.array([[0, 0], [-np.inf, 0]]))


def test_likelihood_rises_with_every_iteration():
    sequences, hmm, scores = samples(random_hmm(4), 5), random_hmm(5), []
    for _ in range(8):
        scores.append(sum(map(hmm.score, sequences)))
        hmm = baum_welch(hmm, sequences, iterations=1)
    assert (np.diff(scores) > 0).all()


def test_weighted_fitting_finds_each_states_modes_and_floors_the_variance():
    random = np.random.default_rng(0)
    points = np.concatenate([random.normal(-4, 1, 900), random.normal(4, 0.5, 300), np.full(50, 9.0)])
    occupancy = np.eye(3)[[0] * 1200 + [1] * 50]
    fitted = fit_mixtures(points[:, None], occupancy, 2, variance_floor=0.01, iterations=60)
    order = np.argsort(fitted.means[0, :, 0])
    np.testing.assert_allclose(fitted.means[0, order, 0], [-4, 4], atol=0.15)
    np.testing.assert_allclose(fitted.weights[0, order], [0.75, 0.25], atol=0.01)
    np.testing.assert_allclose(fitted.variances[1], 0.01)
    np.testing.assert_allclose(fitted.means[2], points.mean())


def test_adaptation_on_a_worked_example():
    prior = Mixtures(np.array([[0.5, 0.5]]), np.array([[[0.0], [100.0]]]), np.ones((1, 2, 1)))
    adapted = prior.adapted(prior.statistics(np.full((4, 1), 2.0), np.ones((4, 1))), 12, 1e-6)
    # ρ is 4 / (4 + 12) for the first component, and 0 for the second.
    np.testing.assert_allclose(adapted.means.ravel(), [0.5, 100])
    np.testing.assert_allclose(adapted.variances.ravel(), [0.25 * 4 + 0.75 * 1 - 0.5**2, 1])
    np.testing.assert_allclose(adapted.weights.ravel(), np.array([0.625, 0.5]) / 1.125)


def test_long_adaptation_does_not_drift_to_maximum_likelihood():
    ubm = Hmm(np.ones(1), np.ones((1, 1)), Mixtures(np.ones((1, 1)), np.zeros((1, 1, 1)), np.ones((1, 1, 1))))
    adapted = adapt(ubm, [np.full((16, 1), 2.0)], relevance=16, iterations=50)
    assert adapted.emissions.means.item() == pytest.approx(1.0)


def test_adapted_models_classify_unseen_sequences():
    data = [samples(random_hmm(seed), 8) for seed in (6, 7, 8)]
    ubm = fit_hmm([each for sequences in data for each in sequences[:3]], states=3, components=4)
    hmms = [adapt(ubm, sequences[:3]) for sequences in data]
    for label, sequences in enumerate(data):
        assert [classify(hmms, each).argmax() for each in sequences[3:]] == [label] * 5


@pytest.mark.parametrize(
    ("weights", "variances", "cause"),
    [([[0.7, 0.7]], 1.0, "sum to one"), ([[0.5, 0.5]], 0.0, "positive"), ([[1.0]], 1.0, "shape")],
)
def test_broken_mixtures_are_refused(weights, variances, cause):
    with pytest.raises(ValueError, match=cause):
        Mixtures(np.array(weights), np.zeros((1, 2, 3)), np.full((1, 2, 3), variances))
