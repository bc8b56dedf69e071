from dataclasses import replace

import numpy as np
import pytest

from mien_models.maths.dbn.learning import unlinked_dbn
from mien_models.maths.dbn.network import DbnNode

NETWORK = unlinked_dbn(((0, 1), (2,)), ((0, 1),), 0.1)


def node(earlier=(), parents=()):
    return DbnNode(earlier, parents, np.full(2 ** (len(earlier) + len(parents)), 0.5))


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"static": (node(parents=(1,)), node(parents=(0,)), node())}, "cycle"),
        ({"static": (node(parents=(0,)), node(), node())}, "cycle"),
        ({"static": (node(parents=(2,)), node(), node())}, "in the node's cluster"),
        ({"static": (node((0,)), node(), node())}, "no previous slice"),
        ({"transition": (node((0, -1)), node((1,)), node((2,)))}, "a node of the network"),
        ({"transition": (node((1,)), node((1,)), node((2,)))}, "itself"),
        ({"transition": (node((0,)),)}, "same nodes"),
        ({"clusters": ((0, 1), (1, 2))}, "exactly one cluster"),
        ({"clusters": ((0, 1, 2), ())}, "1 to 12"),
        ({"exclusions": ((0, 2),)}, "one cluster"),
        ({"exclusions": ((0,),)}, "two nodes"),
        ({"step_s": 0.0}, "step"),
    ],
)
def test_broken_network_is_refused(changes, problem):
    with pytest.raises(ValueError, match=problem):
        replace(NETWORK, **changes)


@pytest.mark.parametrize(
    ("earlier", "present", "problem"),
    [
        ((0,), [0.0, 0.5], "strictly between"),
        ((0,), [0.1, np.nan], "strictly between"),
        ((0,), [0.9, 0.1], "less likely"),
        ((0,), [0.5], "shape"),
        ((0, 1, 2), [0.5] * 8, "at most two"),
    ],
)
def test_broken_node_is_refused(earlier, present, problem):
    with pytest.raises(ValueError, match=problem):
        DbnNode(earlier, (), np.array(present))
