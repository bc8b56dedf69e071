"""A network laid out as flat arrays, once, so that each step of the filter is a few plain loops.

A belief is one joint table per cluster, end to end. Bit k of a cluster's state is its k-th node.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mien_models.maths.arrays import Float64, Int64
from mien_models.maths.dbn.network import Dbn

Variable = tuple[str, int]  # ("earlier" or "now", node)


@dataclass(frozen=True)
class Plan:
    """A DBN as the flat arrays that `ClusterFilter` runs on."""

    step_s: float
    members: Int64  # (clusters, largest size) nodes, padded with -1
    starts: Int64  # (clusters + 1,) where each cluster's states begin in a belief
    allowed: Float64  # (states,) 0 where an exclusion is broken, else 1
    prior: Float64  # (states,) the static network's belief

    present: Float64  # every transition table, end to end
    table_starts: Int64  # (nodes + 1,)
    outside_parent: Int64  # (nodes,) the earlier parent in another cluster, or -1

    # Variable elimination as one pass over a scratch array that begins with the old belief and ends with
    # the new one. Row k splits cell k by an entry of `present`: (entry, cell if absent, cell if present).
    splits: NDArray[np.uint32]

    factor_starts: Int64  # (factors + 1,) where each joint factor's table begins
    factor_bits: Int64  # (factors, states) the bits of a factor's index that a cluster's state sets
    factor_masks: Int64  # (factors, clusters) the bits of a factor's index that a cluster owns

    @classmethod
    def of(cls, network: Dbn, scopes: Sequence[Sequence[int]] = ()) -> "Plan":
        """Lay out a network. `scopes` lists the nodes of each joint factor that the filter will be given."""
        clusters = network.clusters
        starts = _starts([2 ** len(cluster) for cluster in clusters])
        table_starts = _starts([len(node.present) for node in network.transition])
        members = np.full((len(clusters), max(map(len, clusters))), -1)
        outside_parent = np.full(len(network.static), -1)
        for row, cluster in zip(members, clusters, strict=True):
            row[: len(cluster)] = cluster
            for node in cluster:
                if (other := network.transition[node].earlier[-1]) not in cluster:
                    outside_parent[node] = other

        bits = np.zeros((len(scopes), starts[-1]), np.int64)
        for row, scope in zip(bits, scopes, strict=True):
            row[:] = np.concatenate([_indices(cluster, scope) for cluster in clusters])
        allowed = [_allowed(network, cluster) for cluster in clusters]
        priors = [_static_joint(network, c) * mask for c, mask in zip(clusters, allowed, strict=True)]
        return cls(
            step_s=float(network.step_s),
            members=members,
            starts=starts,
            allowed=np.concatenate(allowed),
            prior=np.concatenate([prior / prior.sum() for prior in priors]),
            present=np.concatenate([node.present for node in network.transition], dtype=np.float64),
            table_starts=table_starts,
            outside_parent=outside_parent,
            splits=_splits(network, starts, table_starts).astype(np.uint32),
            factor_starts=_starts([2 ** len(scope) for scope in scopes]),
            factor_bits=bits,
            factor_masks=np.ascontiguousarray(bits[:, starts[1:] - 1]),
        )


def _starts(sizes: Sequence[int]) -> Int64:
    return np.cumsum([0, *sizes], dtype=np.int64)


def _indices(variables: Sequence[Hashable], wanted: Sequence[Hashable]) -> Int64:
    """For each joint state of `variables`, its index in a table over `wanted`; the others count as 0."""
    states = np.arange(2 ** len(variables))
    indices = np.zeros_like(states)
    for bit, variable in enumerate(wanted):
        if variable in variables:
            indices |= (states >> variables.index(variable) & 1) << bit
    return indices


def _allowed(network: Dbn, cluster: tuple[int, ...]) -> Float64:
    allowed = np.ones(2 ** len(cluster))
    for pair in network.exclusions:
        allowed[_indices(cluster, pair) == 0b11] = 0.0
    return allowed


def _static_joint(network: Dbn, cluster: tuple[int, ...]) -> Float64:
    joint = np.ones(2 ** len(cluster))
    for index in cluster:
        node = network.static[index]
        present = node.present[_indices(cluster, node.parents)]
        joint *= np.where(_indices(cluster, [index]), present, 1 - present)
    return joint


def _eliminations(network: Dbn, cluster: tuple[int, ...]) -> list[tuple[int, list[Variable]]]:
    """Nodes in the order that their tables are multiplied in, each with the variables left afterwards.

    An earlier variable is summed out once its last child is in, so the greedy order keeps tables small.
    """
    nodes = network.transition

    def variables_after(done: set[int]) -> list[Variable]:
        needed = {parent for node in cluster if node not in done for parent in nodes[node].earlier}
        return [("now", n) for n in cluster if n in done] + [("earlier", n) for n in cluster if n in needed]

    done: set[int] = set()
    steps = []
    for _ in cluster:
        ready = [node for node in cluster if node not in done and done.issuperset(nodes[node].parents)]
        chosen = min(ready, key=lambda node: len(variables_after(done | {node})))
        done.add(chosen)
        steps.append((chosen, variables_after(done)))
    return steps


def _splits(network: Dbn, starts: Int64, table_starts: Int64) -> Int64:
    eliminations = [_eliminations(network, cluster) for cluster in network.clusters]
    count = starts[-1] + sum(2 ** len(left) for steps in eliminations for _, left in steps[:-1])
    splits = np.empty((count, 3), np.int64)
    free = starts[-1]
    for cluster, steps, start in zip(network.clusters, eliminations, starts[:-1], strict=True):
        source, variables = start, [("earlier", node) for node in cluster]
        for index, left in steps:
            node = network.transition[index]
            family = [("earlier", n) for n in node.earlier] + [("now", n) for n in node.parents]
            if index == steps[-1][0]:
                target = count + start
            else:
                target, free = free, free + 2 ** len(left)
            rows = splits[source : source + 2 ** len(variables)]
            rows[:, 0] = table_starts[index] + _indices(variables, family)
            rows[:, 1] = target + _indices(variables, left)
            rows[:, 2] = rows[:, 1] + 2 ** left.index(("now", index))
            source, variables = target, left
    return splits
