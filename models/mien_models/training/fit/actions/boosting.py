"""AdaBoost per AU, view and kind of baseline, over the geometry and a shared pool of Gabor responses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mien_models.maths.arrays import Int32, Int64
from mien_models.maths.dbn.cases import Labels
from mien_models.measure.actions.pose import VIEWS, views_of
from mien_models.measure.adaboost import Binned, Stumps, boost
from mien_models.observe.color.gabor import GABOR_SIZE
from mien_models.observe.color.geometry import GEOMETRY_SIZE
from mien_models.training.fit.actions.table import AppearanceFrames, has_both_states

POOL_SIZE = 256
_ROUNDS = 64
_ROWS_PER_STATE = 2500
_SCOUTING_ROUNDS = 24
_SCOUTING_ROWS_PER_STATE = 700
# With fewer examples of an AU in a view, its classifier learns from all views.
_MIN_VIEW_EXAMPLES = 100
_MAX_ROWS = 40_000


def choose_responses(
    appearance: AppearanceFrames,
    labels: Labels,
    rows: Mapping[bool, Int64],
    aus: Mapping[bool, Sequence[int]],
    random: np.random.Generator,
) -> Int32:
    """The responses that a short run of boosting over the whole bank finds most useful.

    `rows` and `aus` say what to learn from and what to learn, by whether the baseline is personal.
    """
    bank = np.arange(GABOR_SIZE, dtype=np.int32)
    worth = np.zeros(GEOMETRY_SIZE + GABOR_SIZE)
    for personal, wanted in aus.items():
        sample = _sample(labels, rows[personal], wanted, _MAX_ROWS // 4, random)
        binned = Binned.of(appearance.features(sample, bank, personal))
        for au in wanted:
            chosen = _balanced(labels[sample, au], _SCOUTING_ROWS_PER_STATE, random)
            stumps, gains = boost(binned.rows(chosen), labels[sample[chosen], au] == 1, _SCOUTING_ROUNDS)
            # Each AU has the same say, however easy it is.
            np.add.at(worth, stumps.features[0], gains / (gains.sum() + 1e-12))
    return np.sort(bank[np.argsort(-worth[GEOMETRY_SIZE:], kind="stable")[:POOL_SIZE]])


def boost_views(
    appearance: AppearanceFrames,
    labels: Labels,
    rows: Int64,
    aus: Sequence[int],
    responses: Int32,
    personal: bool,
    random: np.random.Generator,
) -> list[dict[int, Stumps]]:
    """For each view, a classifier for each of `aus`."""
    numbers = np.concatenate([np.arange(GEOMETRY_SIZE), GEOMETRY_SIZE + responses]).astype(np.int32)

    def fit(source: Int64, wanted: Sequence[int]) -> dict[int, Stumps]:
        if not wanted:
            return {}
        sample = _sample(labels, source, wanted, _MAX_ROWS, random)
        binned = Binned.of(appearance.features(sample, responses, personal))
        classifiers = {}
        for au in wanted:
            chosen = _balanced(labels[sample, au], _ROWS_PER_STATE, random)
            stumps, _ = boost(binned.rows(chosen), labels[sample[chosen], au] == 1, _ROUNDS)
            classifiers[au] = replace(stumps, features=numbers[stumps.features])
        return classifiers

    by_view = []
    for view in range(len(VIEWS)):
        own = rows[views_of(appearance.yaw[rows]) == view]
        enough = has_both_states(labels[own], _MIN_VIEW_EXAMPLES)
        by_view.append(fit(own, [au for au in aus if enough[au]]))
    shared = fit(rows, [au for au in aus if not all(au in own for own in by_view)])
    return [shared | own for own in by_view]


def _sample(
    labels: Labels, rows: Int64, aus: Sequence[int], limit: int, random: np.random.Generator
) -> Int64:
    """About `limit` rows at most, with an equal share kept for each state of each AU, however rare."""
    if len(rows) <= limit:
        return rows
    chosen = [_balanced(labels[rows, au], limit // (2 * len(aus)), random) for au in aus]
    return rows[np.unique(np.concatenate(chosen))]


def _balanced(labels: Labels, per_state: int, random: np.random.Generator) -> Int64:
    states = [random.permutation(np.flatnonzero(labels == state))[:per_state] for state in (0, 1)]
    return np.sort(np.concatenate(states))
