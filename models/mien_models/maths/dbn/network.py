"""A dynamic Bayesian network over binary nodes: the pair (B0, B→) of Tong, Chen and Ji, (2) and (3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from mien_models.maths.arrays import Float64, require, require_shape

MAX_NODES = 64
MAX_CLUSTER_SIZE = 12
MAX_PARENTS = 3
# No table is certain, so no measurement can contradict the network and leave it without a belief.
MIN_PROBABILITY = 1e-6


@dataclass(frozen=True)
class DbnNode:
    """A node's parents and its conditional probability table."""

    earlier: tuple[int, ...]  # parents in the previous slice: the node itself, then at most one other
    parents: tuple[int, ...]  # parents in the same slice
    present: Float64  # P(node = 1); bit k of the index is the state of the k-th of earlier + parents

    def __post_init__(self) -> None:
        require(len(self.earlier) <= 2, "a node has at most two parents in the previous slice")
        require(len(self.parents) <= MAX_PARENTS, f"a node has at most {MAX_PARENTS} parents in its slice")
        for group in (self.earlier, self.parents):
            require(len(set(group)) == len(group), "a node's parents must differ")
        require_shape("a node's table", self.present, 2 ** (len(self.earlier) + len(self.parents)))
        uncertain = abs(self.present - 0.5) <= 0.5 - MIN_PROBABILITY / 2
        require(uncertain.all(), "a node's probabilities must lie strictly between 0 and 1")
        if self.earlier:
            # A chain that prefers to flip has no fractional power, and so no meaning between steps.
            persists = self.present[1::2] >= self.present[::2]
            require(persists.all(), "having been present must not make a node less likely")


@dataclass(frozen=True)
class Dbn:
    """A static and a transition network.

    Links in a slice stay in a cluster; those from the past may cross.
    """

    static: tuple[DbnNode, ...]
    transition: tuple[DbnNode, ...]
    step_s: float  # the time between the two slices of `transition`
    clusters: tuple[tuple[int, ...], ...]
    exclusions: tuple[tuple[int, ...], ...]  # pairs that are never present together

    def __post_init__(self) -> None:
        count = len(self.static)
        require(0 < count <= MAX_NODES, f"a network has 1 to {MAX_NODES} nodes")
        require(len(self.transition) == count, "the static and transition networks must have the same nodes")
        require(1e-3 <= self.step_s <= 10, "a network's step must lie between 1 ms and 10 s")
        members = sorted(node for cluster in self.clusters for node in cluster)
        require(members == list(range(count)), "every node must be in exactly one cluster")
        sizes_fit = all(0 < len(cluster) <= MAX_CLUSTER_SIZE for cluster in self.clusters)
        require(sizes_fit, f"a cluster has 1 to {MAX_CLUSTER_SIZE} nodes")

        mates = {node: set(cluster) for cluster in self.clusters for node in cluster}
        for index, (first, later) in enumerate(zip(self.static, self.transition, strict=True)):
            require(not first.earlier, "the static network has no previous slice")
            require(later.earlier[:1] == (index,), "a node's first earlier parent must be itself")
            require(later.earlier[-1] in mates, "an earlier parent must be a node of the network")
            inside = mates[index].issuperset(first.parents + later.parents)
            require(inside, "parents in the same slice must be in the node's cluster")
        for nodes in (self.static, self.transition):
            require(is_acyclic([node.parents for node in nodes]), "a slice must not have a cycle")

        require(len(self.exclusions) <= MAX_NODES, f"a network has at most {MAX_NODES} exclusions")
        for pair in self.exclusions:
            is_pair = len(pair) == 2 and pair[0] != pair[1] and pair[1] in mates.get(pair[0], ())
            require(is_pair, "an exclusion must name two nodes of one cluster")


def is_acyclic(parents: Sequence[Sequence[int]]) -> bool:
    try:
        TopologicalSorter(dict(enumerate(parents))).prepare()
    except CycleError:
        return False
    return True
