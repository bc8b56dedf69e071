from dataclasses import replace

import numpy as np
import pytest

from mien_models.maths.dbn.filter import ClusterFilter, chain_after
from mien_models.maths.dbn.network import Dbn, DbnNode
from mien_models.maths.dbn.plan import Plan
from tests.models.maths.dbn.networks import exact_posterior, random_network, sample


def run(network, log_ratios, scopes=(), log_factors=None):
    belief = ClusterFilter(Plan.of(network, scopes))
    history = []
    for step, ratios in enumerate(log_ratios):
        if step:
            belief.predict(network.step_s)
        belief.condition(ratios, np.concatenate(log_factors[step]) if scopes else None)
        history.append(belief.marginals.copy())
    return np.array(history), belief.most_probable.tolist()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("clusters", [((3, 0, 4, 1, 2),), ((0, 2, 4), (3, 1))])
def test_filter_matches_exact_inference(seed, clusters):
    random = np.random.default_rng(seed)
    network = random_network(random, clusters, exclusions=((0, 4),))
    scopes = [(4, 2), (1, 3)]
    log_ratios = random.normal(0, 2, (5, 5)) * (random.random((5, 5)) < 0.7)
    log_ratios[2] = 0
    log_factors = -random.exponential(1, (5, 2, 4))

    marginals, best = run(network, log_ratios, scopes, log_factors)

    for length in (1, 3, 5):
        expected, expected_best = exact_posterior(network, log_ratios[:length], scopes, log_factors)
        np.testing.assert_allclose(marginals[length - 1], expected, atol=1e-6, rtol=0)
    assert best == expected_best


def test_factor_across_clusters_is_exact_for_one_slice():
    random = np.random.default_rng(0)
    network = random_network(random, ((0, 1), (2, 3), (4, 5)))
    scopes, log_ratios = [(5, 0, 2, 1)], random.normal(size=(1, 6))
    log_factors = -random.exponential(2, (1, 1, 16))
    marginals, _ = run(network, log_ratios, scopes, log_factors)
    np.testing.assert_allclose(marginals[0], exact_posterior(network, log_ratios, scopes, log_factors)[0])


def test_parent_in_another_cluster_is_exact_for_one_transition():
    random = np.random.default_rng(1)
    network = random_network(random, ((0, 1), (2,)))
    driven = DbnNode((2, 1), (), np.array([0.05, 0.6, 0.7, 0.95]))
    network = replace(network, transition=(*network.transition[:2], driven))
    log_ratios = np.array([[1.0, 2.0, -1.0], [0.0, 0.0, 0.0]])
    np.testing.assert_allclose(run(network, log_ratios)[0][1], exact_posterior(network, log_ratios)[0])


def test_clustering_costs_little_on_twelve_nodes():
    random = np.random.default_rng(2)
    network = random_network(random, (tuple(range(6)), tuple(range(6, 12))), cross_links=True)
    truth = sample(network, random, 1, 60)[0]
    log_ratios = 2 * (2 * truth - 1 + random.normal(size=truth.shape))
    clustered, _ = run(network, log_ratios)
    exact, _ = run(replace(network, clusters=(tuple(range(12)),)), log_ratios)
    assert 1e-6 < np.abs(clustered - exact).mean() < 0.01


def test_chain_follows_the_matrix_power():
    chain = np.array([[0.9, 0.1], [0.3, 0.7]])
    np.testing.assert_allclose(chain_after(0.1, 0.7, 5.0), np.linalg.matrix_power(chain, 5)[:, 1])
    onset, survival = chain_after(0.1, 0.7, 0.5)
    half = np.array([[1 - onset, onset], [1 - survival, survival]])
    np.testing.assert_allclose(half @ half, chain)


def test_uneven_steps_add_up():
    plan = Plan.of(
        Dbn(
            (DbnNode((), (), np.array([0.9])),), (DbnNode((0,), (), np.array([0.02, 0.8])),), 0.1, ((0,),), ()
        )
    )
    whole, pieces = ClusterFilter(plan), ClusterFilter(plan)
    whole.predict(0.5)
    for elapsed_s in (0.013, 0.0, 0.3, 0.187):
        pieces.predict(elapsed_s)
    assert whole.marginals[0] < 0.5
    assert pieces.marginals == pytest.approx(whole.marginals)


def test_exclusion_and_finiteness_survive_contradictory_certainty():
    random = np.random.default_rng(3)
    network = random_network(random, ((0, 1, 2), (3, 4)), exclusions=((0, 1),), cross_links=True)
    belief = ClusterFilter(Plan.of(network, [(0, 3)]))
    for step in range(2000):
        belief.predict(random.choice([0.0, 0.0, 1e-9, 0.03, 1e9]))
        ratios = np.full(5, np.inf) if step % 100 < 60 else random.choice([-1e9, 1e9], 5)
        belief.condition(ratios, random.choice([-1e9, 0.0], 4))
        assert belief.marginals[:2].sum() <= 1 + 1e-9
        assert not belief.most_probable[:2].all()


def test_evidence_of_the_wrong_length_is_refused():
    belief = ClusterFilter(Plan.of(random_network(np.random.default_rng(0), ((0, 1),)), [(0, 1)]))
    with pytest.raises(ValueError, match="likelihood ratios"):
        belief.condition(np.zeros(3))
    with pytest.raises(ValueError, match="factor entries"):
        belief.condition(np.zeros(2), np.zeros(3))


@pytest.mark.parametrize("share", [0.0, 0.3, 1.0])
def test_forgetting_undoes_its_share_of_the_evidence(share):
    random = np.random.default_rng(4)
    network = random_network(random, ((0, 1, 2), (3, 4)), exclusions=((0, 1),))
    log_ratios = random.normal(0, 3, (1, 5))
    belief = ClusterFilter(Plan.of(network))
    belief.condition(log_ratios[0])
    belief.forget(share)
    np.testing.assert_allclose(belief.marginals, exact_posterior(network, (1 - share) * log_ratios)[0])
