"""The action DBN by itself: what a frame costs, and what filtering in clusters loses on twelve AUs.

Run: python benchmarks/actions_filter.py
"""

import os
import platform
import time
import timeit
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mien_models.follow.action_filter import ActionFilter
from mien_models.maths.arrays import Float32, Float64
from mien_models.maths.dbn.cases import Cases
from mien_models.maths.dbn.filter import ClusterFilter
from mien_models.maths.dbn.learning import fit_dbn, unlinked_dbn
from mien_models.maths.dbn.network import Dbn
from mien_models.maths.dbn.plan import Plan
from mien_models.maths.dbn.structure import find_clusters
from mien_models.measure.actions.evidence import Appearance, Evidence, RestingAppearance
from mien_models.measure.actions.model import MAX_CLUSTER_AUS
from mien_models.model import load_model
from mien_models.observe.color.geometry import GEOMETRY_SIZE
from mien_models.simulation.assets import load_assets
from mien_models.threads import use_one_core
from mien_models.training.default.films import behaviour
from mien_models.vocabulary import AUS, Input

DATA = Path(os.environ.get("MIEN_DATA", "../shared/data"))
RANDOM = np.random.default_rng(0)
TWELVE = [AUS.index(f"AU{number:02}") for number in (1, 2, 4, 5, 6, 7, 9, 12, 15, 17, 25, 26)]
STEP_S = 1 / 30


def noise(*shape: int) -> Float32:
    return RANDOM.standard_normal(shape, np.float32)


def report_cost() -> None:
    model = load_model(None).live.actions
    responses = len(model.gabor_indices)
    depth = Evidence(1.0, True, noise(len(AUS)), noise(len(AUS)))
    color = replace(
        depth,
        appearance=Appearance(noise(GEOMETRY_SIZE), noise(responses), noise(28, 2), 0.0),
        resting=RestingAppearance(noise(GEOMETRY_SIZE), noise(responses), noise(28, 3)),
    )
    print(f"{platform.platform()}, one core; the stumps use {responses} Gabor responses")
    uses: list[dict[Input, Evidence]] = [{"depth": depth}, {"color": color}, {"depth": depth, "color": color}]
    for evidence in uses:
        step = partial(ActionFilter(model).step, STEP_S, evidence)
        seconds = min(timeit.repeat(step, timer=time.process_time, number=1000, repeat=5))
        print(f"A step from {' and '.join(evidence):16} {1000 * seconds:6.1f} µs")


def follow(network: Dbn, log_ratios: Float64) -> tuple[Float64, float]:
    """The marginals of every frame, and the CPU seconds per frame."""
    belief, marginals = ClusterFilter(Plan.of(network)), np.empty_like(log_ratios)
    belief.predict(STEP_S)
    started_s = time.process_time()
    for row, ratios in enumerate(log_ratios):
        belief.predict(STEP_S)
        belief.condition(ratios)
        marginals[row] = belief.marginals
    return marginals, (time.process_time() - started_s) / len(marginals)


def report_clustering_error() -> None:
    minutes = [(times_s, labels[:, TWELVE]) for times_s, labels in behaviour(load_assets(DATA), range(104))]
    seen, truth = minutes[:100], np.concatenate([labels for _, labels in minutes[100:]])
    slices = Cases(np.concatenate([labels[::15] for _, labels in seen]))
    transitions = Cases.of_transitions(seen, len(TWELVE), STEP_S)
    whole, clusters = (tuple(range(len(TWELVE))),), find_clusters(slices, len(TWELVE), MAX_CLUSTER_AUS, [])
    clustered, free = (fit_dbn(unlinked_dbn(c, (), STEP_S), slices, transitions) for c in (clusters, whole))
    # Unit Gaussian measurements two deviations apart, which are wrong in one frame of six.
    log_ratios = 2 * (2 * truth - 1 + RANDOM.normal(size=truth.shape))

    marginals, seconds = follow(clustered, log_ratios)
    wrong = ((marginals > 0.5) != truth).mean()
    sizes = " and ".join(str(len(cluster)) for cluster in clusters)
    print(f"Simulated behaviour, {len(truth)} frames.")
    print(f"Clusters of {sizes}: {1e6 * seconds:.0f} µs, {wrong:.2%} wrong")
    references = {
        "the same network": replace(clustered, clusters=whole),
        "one learned without clusters": free,
    }
    for name, network in references.items():
        exact, seconds = follow(network, log_ratios)
        errors, wrong = np.abs(marginals - exact), ((exact > 0.5) != truth).mean()
        print(
            f"Exact filtering of {name}: {1e6 * seconds:.0f} µs, {wrong:.2%} wrong; marginals differ by "
            f"{errors.mean():.4f} (mean), {np.quantile(errors, 0.99):.3f} (p99), {errors.max():.2f} (max)"
        )


if __name__ == "__main__":
    use_one_core()
    report_clustering_error()
    report_cost()
