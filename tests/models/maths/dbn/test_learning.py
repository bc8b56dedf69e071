import numpy as np
import pytest

from mien_models.maths.dbn.cases import UNKNOWN, Cases
from mien_models.maths.dbn.learning import fit_dbn, fit_node, unlinked_dbn
from mien_models.maths.dbn.network import Dbn, DbnNode
from mien_models.maths.dbn.structure import find_clusters, initial_transition
from tests import needs
from tests.models.maths.dbn.networks import chance, sample

STEP_S = 1 / 30
ONE_CLUSTER = (tuple(range(6)),)
PLANTED = Dbn(
    static=(
        DbnNode((), (), np.array([0.3])),
        DbnNode((), (), np.array([0.4])),
        DbnNode((), (0, 1), np.array([0.05, 0.5, 0.6, 0.95])),
        DbnNode((), (2,), np.array([0.35, 0.15])),
        DbnNode((), (), np.array([0.2])),
        DbnNode((), (), np.array([0.5])),
    ),
    transition=(
        DbnNode((0,), (), np.array([0.04, 0.9])),
        DbnNode((1, 0), (), np.array([0.01, 0.8, 0.2, 0.97])),
        DbnNode((2,), (1,), np.array([0.01, 0.6, 0.3, 0.98])),
        DbnNode((3, 4), (2,), np.array([0.01, 0.7, 0.1, 0.9, 0.1, 0.9, 0.4, 0.99])),
        DbnNode((4, 5), (), np.array([0.02, 0.9, 0.04, 0.96])),  # too weak for the thresholds
        DbnNode((5,), (), np.array([0.05, 0.95])),
    ),
    step_s=STEP_S,
    clusters=ONE_CLUSTER,
    exclusions=(),
)


def transitions_of(sequences, step_s=STEP_S):
    timed = [(np.arange(len(labels)) * step_s, labels) for labels in sequences]
    return Cases.of_transitions(timed, sequences[0].shape[1], STEP_S)


@pytest.fixture(scope="module")
def labels():
    return sample(PLANTED, np.random.default_rng(0), 30_000, 6)


@pytest.mark.parametrize("unknown_share", [0.0, 0.15])
def test_planted_network_is_recovered(labels, unknown_share):
    labels = np.where(np.random.default_rng(1).random(labels.shape) < unknown_share, UNKNOWN, labels)
    learned = fit_dbn(unlinked_dbn(ONE_CLUSTER, (), STEP_S), Cases(labels[:, 0]), transitions_of(labels))
    for found, planted in zip(
        learned.static + learned.transition, PLANTED.static + PLANTED.transition, strict=True
    ):
        assert (found.earlier, found.parents) == (planted.earlier, planted.parents)
        np.testing.assert_allclose(found.present, planted.present, atol=0.06)


def test_thresholds_find_the_strong_link_and_not_the_weak_one(labels):
    candidates = {1: frozenset({6 + 0, 6 + 5}), 4: frozenset({6 + 0, 6 + 5})}
    assert initial_transition(transitions_of(labels), 6, candidates, {}) == {1: {6 + 0}, 4: set()}


def test_unlabelled_nodes_keep_their_tables(labels):
    labels = labels.copy()
    labels[..., 1] = UNKNOWN
    learned = fit_dbn(PLANTED, Cases(labels[:, 0]), transitions_of(labels))
    assert learned.transition[1] is PLANTED.transition[1]
    assert learned.static[2].parents == (0,)
    assert (
        fit_dbn(PLANTED, Cases(labels[:, 0]), Cases.of_transitions([], 6, STEP_S)).transition[3]
        is PLANTED.transition[3]
    )


@pytest.mark.parametrize("fps", [15, 25, 60])
def test_rates_do_not_depend_on_the_frame_rate(fps):
    times_s = np.arange(300 * fps) / fps
    on_for_one_second_in_three = (times_s % 3 < 1).astype(np.int8)[:, None]
    node = fit_node(transitions_of([on_for_one_second_in_three], 1 / fps), 0, 1, [0], [])
    np.testing.assert_allclose(node.present, [STEP_S / 2, 1 - STEP_S], atol=1e-3)


def test_long_gaps_teach_no_transitions():
    cases = Cases.of_transitions([(np.array([0.0, 2.0]), np.array([[0], [1]], np.int8))], 1, STEP_S)
    assert cases.counts(0, [1]).sum() == 0


def test_clusters_keep_dependent_and_named_nodes_together(labels):
    assert find_clusters(Cases(labels[:, 0]), 6, 3, [(3, 4), (4, 5)]) == ((0, 1, 2), (3, 4, 5))


def test_links_predict_an_unseen_actor_better_than_independent_chains():
    clips = {}
    for path in sorted(needs.data("ravdess-openface-aus").glob("*.csv")):
        presence = np.loadtxt(path, delimiter=";", skiprows=1, usecols=range(17, 35))
        clips.setdefault(path.stem[-2:], []).append(presence.astype(np.int8))
    unseen = clips.pop("05")
    seen = [clip for actor in clips.values() for clip in actor]
    slices, transitions = Cases(np.concatenate(seen)), transitions_of(seen)
    start = unlinked_dbn(find_clusters(slices, 18, 8, []), (), STEP_S)

    def log_likelihood(nodes):
        before, now = (np.concatenate([clip[part] for clip in unseen]) for part in (np.s_[:-1], np.s_[1:]))
        present = np.column_stack([chance(node, before, now) for node in nodes])
        return np.log(np.where(now, present, 1 - present)).sum(axis=1).mean()

    linked = log_likelihood(fit_dbn(start, slices, transitions).transition)
    independent = log_likelihood([fit_node(transitions, node, 18, [node], []) for node in range(18)])
    print(f"log-likelihood per frame: linked {linked:.4f}, independent {independent:.4f}")
    assert linked > independent
