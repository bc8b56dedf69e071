"""Which nodes depend on which: a first guess from thresholds (3.3.2), refined by BIC hill climbing (3.3.3).

A structure maps each node to the columns of `Cases` that are its parents. Columns below the number of
nodes are in the same slice. A node's own past is always a parent in the transition network, and isn't listed.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from mien_models.maths.arrays import Float64
from mien_models.maths.dbn.cases import Cases
from mien_models.maths.dbn.network import MAX_PARENTS, is_acyclic

Structure = dict[int, frozenset[int]]

# Static links: a node is this likely with another present and unlikely without it, or the reverse.
_MIN_CONTRAST = 0.4
# T_up and T_bottom, for slices a video frame apart.
_ONSET_ABOVE = 0.05
_SURVIVAL_BELOW = 0.85


def find_clusters(
    cases: Cases, nodes: int, max_size: int, together: Iterable[Sequence[int]]
) -> tuple[tuple[int, ...], ...]:
    """Join the groups in `together`, then keep joining the two clusters that share the most information."""
    clusters = [{node} for node in range(nodes)]
    for group in together:
        joined = set(group).union(*(cluster for cluster in clusters if not cluster.isdisjoint(group)))
        clusters = [cluster for cluster in clusters if cluster.isdisjoint(group)] + [joined]
    shared = np.zeros((nodes, nodes))
    for first, second in combinations(range(nodes), 2):
        counts = cases.counts(first, [second])
        gain = _log_likelihood(counts) - _log_likelihood(counts.sum(axis=0, keepdims=True))
        shared[first, second] = shared[second, first] = gain / max(counts.sum(), 1.0)

    while pairs := [(a, b) for a, b in combinations(clusters, 2) if len(a) + len(b) <= max_size]:
        a, b = max(pairs, key=lambda pair: shared[np.ix_(list(pair[0]), list(pair[1]))].mean())
        clusters = [cluster for cluster in clusters if cluster not in (a, b)] + [a | b]
    return tuple(sorted(tuple(sorted(cluster)) for cluster in clusters))


def initial_static(cases: Cases, nodes: int, candidates: Mapping[int, frozenset[int]]) -> Structure:
    """Link the pairs that strongly go together or apart, strongest first."""
    links = []
    for child, parents in candidates.items():
        for parent in parents:
            without, given = _chances(cases.counts(child, [parent]))
            if abs(given - without) > _MIN_CONTRAST:
                links.append((abs(given - without), child, parent))
    structure: Structure = dict.fromkeys(candidates, frozenset())
    for _, child, parent in sorted(links, reverse=True):
        if _is_allowed(linked := structure | {child: structure[child] | {parent}}, nodes):
            structure = linked
    return structure


def initial_transition(
    cases: Cases, nodes: int, candidates: Mapping[int, frozenset[int]], static: Structure
) -> Structure:
    """Take the static links, and give each node the other whose past passes a threshold of (4) by most."""
    structure = {}
    for child, parents in candidates.items():
        margins = {}
        for parent in parents - set(range(nodes)):
            _, survival_without, onset_with, _ = _chances(cases.counts(child, [nodes + child, parent]))
            # A pair that was never seen in some state has NaN there, which passes no threshold.
            margin = np.fmax(onset_with - _ONSET_ABOVE, _SURVIVAL_BELOW - survival_without)
            if margin > 0:
                margins[parent] = margin
        strongest = sorted(margins, key=margins.__getitem__)[-1:]
        structure[child] = (static.get(child, frozenset()) & parents).union(strongest)
    return structure


def climb(
    cases: Cases, nodes: int, candidates: Mapping[int, frozenset[int]], start: Structure, *, dynamic: bool
) -> Structure:
    """Keep taking the single change to the links that is best by the score of (5).

    A link often scores the same in both directions until a later link tells them apart, and single changes
    can't then undo a wrong guess. So the climb is repeated with each node's links turned towards it.
    """

    def own_past(child: int) -> list[int]:
        return [nodes + child] if dynamic else []

    @cache
    def score(child: int, parents: frozenset[int], also_known: frozenset[int]) -> float:
        counts = cases.counts(child, own_past(child) + sorted(parents), also_known)
        return _log_likelihood(counts) - math.log(max(counts.sum(), 2.0)) / 2 * len(counts)

    def rise(old: Structure, change: Structure) -> float:
        # Both are scored on the same cases, or a parent with unknown labels would win by leaving cases out.
        columns = (
            column for child in change for column in (child, *own_past(child), *old[child], *change[child])
        )
        known = cases.incomplete.intersection(columns)
        return sum(score(child, change[child], known) - score(child, old[child], known) for child in change)

    def summit(structure: Structure) -> Structure:
        visited = []
        while structure not in visited:
            visited.append(structure)
            rises = [(rise(structure, change), change) for change in _changes(structure, candidates, nodes)]
            better = sorted((pair for pair in rises if pair[0] > 1e-6), key=lambda pair: -pair[0])
            structure = structure | next(
                (change for _, change in better if _is_allowed(structure | change, nodes)), {}
            )
        return structure

    best = summit(start)
    for node in start:
        children = frozenset(child for child, parents in best.items() if node in parents)
        turned = {child: parents - {node} for child, parents in best.items()} | {node: best[node] | children}
        if children and _is_allowed(turned, nodes):
            other = summit(turned)
            if rise(best, {child: other[child] for child in other if other[child] != best[child]}) > 1e-6:
                best = other
    return best


def _changes(
    structure: Structure, candidates: Mapping[int, frozenset[int]], nodes: int
) -> Iterator[Structure]:
    """Add, remove, replace or reverse one link."""
    for child, parents in structure.items():
        for new in candidates[child] - parents:
            replaced = (parents - {old} | {new} for old in parents if (old < nodes) == (new < nodes))
            yield from ({child: family} for family in (parents | {new}, *replaced) if _fits(family, nodes))
        for old in parents:
            yield {child: parents - {old}}
            if old in structure:
                yield {child: parents - {old}, old: structure[old] | {child}}


def _fits(parents: frozenset[int], nodes: int) -> bool:
    same_slice = sum(parent < nodes for parent in parents)
    return same_slice <= MAX_PARENTS and len(parents) - same_slice <= 1


def _is_allowed(structure: Structure, nodes: int) -> bool:
    fits = all(_fits(parents, nodes) for parents in structure.values())
    return fits and is_acyclic([list(structure.get(node, ())) for node in range(nodes)])


def _chances(counts: Float64) -> Float64:
    with np.errstate(invalid="ignore"):
        return np.asarray(counts[:, 1] / counts.sum(axis=1))


def _log_likelihood(counts: Float64) -> float:
    totals = np.maximum(counts.sum(axis=1, keepdims=True), 1.0)
    return float((counts * np.log(np.maximum(counts, 1.0) / totals)).sum())
