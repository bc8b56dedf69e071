"""Networks to test with, a sampler for them, and pyAgrum's exact answers."""

from graphlib import TopologicalSorter

import numpy as np

from mien_models.maths.dbn.network import Dbn, DbnNode


def random_network(random, clusters, exclusions=(), cross_links=False):
    count = sum(map(len, clusters))
    static, transition = {}, {}
    for cluster in clusters:
        for nodes, dynamic in ((static, False), (transition, True)):
            order = random.permutation(cluster).tolist()
            for place, node in enumerate(order):
                parents = tuple(random.permutation(order[:place])[: random.integers(3)].tolist())
                others = [n for n in (range(count) if cross_links else cluster) if n != node]
                earlier = (
                    (node, *random.permutation(others)[: random.integers(2)].tolist()) if dynamic else ()
                )
                present = random.uniform(0.02, 0.98, 2 ** (len(parents) + len(earlier)))
                if dynamic:
                    present = np.sort(present.reshape(-1, 2)).ravel()
                nodes[node] = DbnNode(earlier, parents, present)
    static, transition = (tuple(nodes[n] for n in range(count)) for nodes in (static, transition))
    return Dbn(static, transition, 0.1, clusters, exclusions)


def chance(node, before, now):
    """P(present) for rows of previous and present labels."""
    columns = [before[..., parent] for parent in node.earlier] + [now[..., parent] for parent in node.parents]
    return node.present[sum(column.astype(int) << bit for bit, column in enumerate(columns))]


def sample(network, random, sequences, length):
    """(sequences, length, nodes). Exclusions are ignored."""
    labels = np.zeros((sequences, length, len(network.static)), np.int8)
    for step in range(length):
        nodes = network.transition if step else network.static
        for index in TopologicalSorter(dict(enumerate(node.parents for node in nodes))).static_order():
            present = chance(nodes[index], labels[:, step - 1], labels[:, step])
            labels[:, step, index] = random.random(sequences) < present
    return labels


def exact_posterior(network, log_ratios, scopes=(), log_factors=()):
    """Marginals and the best joint state of the last slice, from the unrolled network."""
    import pyagrum

    net, hard, soft = pyagrum.BayesNet(), {}, {}

    def add(name, parents, present):
        net.add(name, 2)
        for parent in parents:
            net.addArc(parent, name)
        for index, value in enumerate(present):
            states = {parent: index >> bit & 1 for bit, parent in enumerate(parents)}
            net.cpt(name)[states] = [1 - value, value]

    for step, ratios in enumerate(log_ratios):
        nodes = network.transition if step else network.static
        for index in TopologicalSorter(dict(enumerate(node.parents for node in nodes))).static_order():
            node = nodes[index]
            parents = [f"x{step - 1}_{n}" for n in node.earlier] + [f"x{step}_{n}" for n in node.parents]
            add(f"x{step}_{index}", parents, node.present)
            soft[f"x{step}_{index}"] = [1.0, float(np.exp(ratios[index]))]
        tables = [(pair, [1.0, 1.0, 1.0, 0.0]) for pair in network.exclusions]
        tables += [(scope, np.exp(log_factors[step][at])) for at, scope in enumerate(scopes)]
        for at, (scope, table) in enumerate(tables):
            add(f"seen{step}_{at}", [f"x{step}_{n}" for n in scope], table)
            hard[f"seen{step}_{at}"] = 1

    last = [f"x{len(log_ratios) - 1}_{n}" for n in range(len(network.static))]
    inference = pyagrum.LazyPropagation(net)
    inference.setEvidence(hard | soft)
    inference.addJointTarget(set(last))
    joint = inference.jointPosterior(set(last))
    (best, *_), _ = joint.argmax()
    return np.array([joint.sumIn([name])[1] for name in last]), [bool(best[name]) for name in last]
