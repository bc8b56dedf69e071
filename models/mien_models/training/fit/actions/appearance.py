"""Fitting the colour half of the action model: pose, intermediate nodes, shapes and stumps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mien_models.maths.arrays import Int32, Int64
from mien_models.maths.dbn.cases import UNKNOWN, Labels
from mien_models.maths.dbn.gaussian import ConditionalGaussian, fit_gaussian
from mien_models.measure.actions.appearance import POINTS, AppearanceModel, Component, View
from mien_models.measure.actions.pose import VIEWS, PoseNode, views_of
from mien_models.measure.adaboost import Stumps
from mien_models.observe.color import shape
from mien_models.training.fit.actions.boosting import boost_views, choose_responses
from mien_models.training.fit.actions.table import ActionFrames, AppearanceFrames
from mien_models.vocabulary import AUS

# The points of each component, the AUs that move them, and the most states that its node may have.
COMPONENTS = (
    (shape.BROWS, ("AU01", "AU02", "AU04"), 8),
    (shape.EYES, ("AU05", "AU06", "AU07", "AU45"), 8),
    (shape.MOUTH, ("AU10", "AU12", "AU15", "AU20", "AU24", "AU25", "AU26", "AU27", "AU28"), 24),
)
# Chosen by the log-loss of held-out frames, which is level from 0.1 to 0.25.
_SHAPE_WEIGHT = 0.2
_MIN_STATE_SHARE = 0.003
# With fewer rows in a view, its shapes are learned from all views.
_MIN_VIEW_ROWS = 500


def fit_appearance(
    frames: ActionFrames,
    appearance: AppearanceFrames,
    aus: Mapping[bool, Sequence[int]],
    base: AppearanceModel | None,
    random: np.random.Generator,
) -> AppearanceModel:
    """Boost `aus`, listed by whether the baseline is personal. The other AUs keep `base`'s classifiers.

    The shapes need every AU of a component, in all views and on many faces, so `base`'s are kept too.
    """
    rows = {mode: np.flatnonzero(frames.readable("color", mode) & ~frames.held_out) for mode in (False, True)}
    model = base or _fit_shapes(appearance, frames.labels, rows)
    wanted = {personal: listed for personal, listed in aus.items() if listed}
    responses = choose_responses(appearance, frames.labels, rows, wanted, random)

    views = {personal: model.views(personal) for personal in rows}
    for personal, listed in wanted.items():
        boosted = boost_views(appearance, frames.labels, rows[personal], listed, responses, personal, random)
        views[personal] = tuple(map(_with_classifiers, views[personal], boosted))
    return replace(model, population=views[False], personal=views[True])


def _with_classifiers(view: View, new: Mapping[int, Stumps]) -> View:
    classifiers = [new.get(au) or view.stumps.classifier(au) for au in range(len(AUS))]
    return replace(view, stumps=Stumps.stack(classifiers))


def _fit_shapes(appearance: AppearanceFrames, labels: Labels, rows: Mapping[bool, Int64]) -> AppearanceModel:
    rows = {personal: own[(labels[own] != UNKNOWN).all(axis=1)] for personal, own in rows.items()}
    if min(map(len, rows.values())) == 0:
        raise ValueError("without a base model, colour needs frames with all AUs labelled and a resting face")
    components = tuple(
        common_combinations(labels[rows[False]], tuple(map(AUS.index, names)), limit)
        for _, names, limit in COMPONENTS
    )

    def fit_view(personal: bool, view: int) -> View:
        own = rows[personal][views_of(appearance.yaw[rows[personal]]) == view]
        own = own if len(own) >= _MIN_VIEW_ROWS else rows[personal]
        values = appearance.coordinates(own, personal)

        def gaussian(
            points: Sequence[int], given: Sequence[int], states: Int32, count: int
        ) -> ConditionalGaussian:
            resting = _columns([*given, *points] if personal else [], 3) + 2 * POINTS
            return fit_gaussian(
                values, _columns(points, 2), np.append(_columns(given, 2), resting), states, count
            )

        local_shapes = tuple(
            gaussian(
                points, shape.GLOBAL, node.states[_combinations(labels[own], node.aus)], node.states.max() + 1
            )
            for (points, _, _), node in zip(COMPONENTS, components, strict=True)
        )
        global_shape = gaussian(shape.GLOBAL, (), np.zeros(len(own), np.int32), 1)
        return View(Stumps.stack([Stumps.silent()] * len(AUS)), global_shape, local_shapes)

    seen = np.bincount(views_of(appearance.yaw[rows[False]]), minlength=len(VIEWS)) + 0.01 * len(rows[False])
    population, personal = (tuple(fit_view(mode, v) for v in range(len(VIEWS))) for mode in (False, True))
    return AppearanceModel(PoseNode(seen / seen.sum()), components, population, personal)


def common_combinations(labels: Labels, aus: tuple[int, ...], limit: int) -> Component:
    """A node whose states are the commonest combinations of AUs. Any other takes the nearest state."""
    counts = np.bincount(_combinations(labels, aus), minlength=2 ** len(aus))
    common = np.argsort(-counts, kind="stable")[:limit]
    common = common[counts[common] >= _MIN_STATE_SHARE * len(labels)]
    differences = np.bitwise_count(np.arange(len(counts))[:, None] ^ common)
    return Component(aus, differences.argmin(axis=1).astype(np.int32), _SHAPE_WEIGHT)


def _combinations(labels: Labels, aus: Sequence[int]) -> Int64:
    return np.asarray(labels[:, aus] @ 2 ** np.arange(len(aus)))


def _columns(points: Sequence[int], dimensions: int) -> Int32:
    return np.array([dimensions * point + axis for point in points for axis in range(dimensions)], np.int32)
