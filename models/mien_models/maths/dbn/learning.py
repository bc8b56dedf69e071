"""Learning a network's structure and tables from labels, any of which may be unknown."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mien_models.maths.arrays import Float64
from mien_models.maths.dbn import structure
from mien_models.maths.dbn.cases import Cases
from mien_models.maths.dbn.network import MIN_PROBABILITY, Dbn, DbnNode

# A node is learned once it has been seen this often in each state, or making each switch.
MIN_CASES = 10
# Each row of a table starts with this many imagined cases from the node's table without other parents.
_PRIOR_CASES = 4.0


def unlinked_dbn(
    clusters: tuple[tuple[int, ...], ...], exclusions: tuple[tuple[int, ...], ...], step_s: float
) -> Dbn:
    """Make the network that learning starts from when there is none: independent, rare and slow nodes."""
    nodes = range(sum(map(len, clusters)))
    static = tuple(DbnNode((), (), np.array([0.1])) for _ in nodes)
    transition = tuple(DbnNode((node,), (), np.array([0.003, 0.973])) for node in nodes)
    return Dbn(static, transition, step_s, clusters, exclusions)


def fit_dbn(base: Dbn, slices: Cases, transitions: Cases) -> Dbn:
    """Learn the links and tables of every node with enough labels. The others stay as they are in `base`.

    Learned nodes take only learned parents, so no cycle can pass through a kept one.
    """
    count = len(base.static)
    mates = {node: frozenset(cluster) - {node} for cluster in base.clusters for node in cluster}

    labelled = {node for node in range(count) if slices.counts(node, []).min() >= MIN_CASES}
    candidates = {node: mates[node] & labelled for node in sorted(labelled)}
    guess = structure.initial_static(slices, count, candidates)
    static = structure.climb(slices, count, candidates, guess, dynamic=False)

    moving = {node for node in range(count) if transitions.counts(node, [count + node]).min() >= MIN_CASES}
    candidates = {
        node: mates[node] & moving | {count + other for other in moving - {node}} for node in sorted(moving)
    }
    guess = structure.initial_transition(transitions, count, candidates, static)
    dynamic = structure.climb(transitions, count, candidates, guess, dynamic=True)

    first, later = list(base.static), list(base.transition)
    for node, columns in static.items():
        first[node] = fit_node(slices, node, count, (), sorted(columns))
    for node, columns in dynamic.items():
        earlier = [node, *(column - count for column in columns if column >= count)]
        later[node] = fit_node(transitions, node, count, earlier, sorted(c for c in columns if c < count))
    return replace(base, static=tuple(first), transition=tuple(later))


def fit_node(cases: Cases, node: int, count: int, earlier: Sequence[int], parents: Sequence[int]) -> DbnNode:
    """Fit a node's table for the given parents, from the cases in which all of them are known."""
    counts = cases.counts(node, [*(count + parent for parent in earlier), *parents])
    own_states = 2 if earlier else 1
    counts = counts.reshape(-1, own_states, 2)
    plain = _chance(counts.sum(axis=0) + 0.5)
    counts += _PRIOR_CASES * np.stack([1 - plain, plain], axis=-1)
    present = _chance(counts)
    # Where the data say that a node flips rather than persists, the nearest valid table ignores its past.
    flips = present[:, -1] < present[:, 0]
    present[flips] = _chance(counts.sum(axis=1))[flips, None]
    return DbnNode(tuple(earlier), tuple(parents), present.ravel().clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY))


def _chance(counts: Float64) -> Float64:
    return np.asarray(counts[..., 1] / counts.sum(axis=-1))
