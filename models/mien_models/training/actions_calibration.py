"""Calibrating the AU measurements, and deciding which AUs an input sees, on held-out people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import expit

from mien_models.actions.measurement import Calibration, InputModel
from mien_models.actions.model import ActionModel, log_odds
from mien_models.actions.pose import views_of
from mien_models.arrays import Bool, Float64, Floats, Int64
from mien_models.color.gabor import GABOR_SIZE
from mien_models.dbn.cases import UNKNOWN, Labels
from mien_models.dbn.filter import ClusterFilter
from mien_models.training.actions_data import ActionFrames, has_both_states
from mien_models.vocabulary import Input

MIN_EXAMPLES = 10
# An input sees an AU if it explains this share of what knowing all the other AUs leaves unexplained.
# Without that comparison, depth would "see" the lids rise whenever the brows do.
MIN_SKILL = 0.1
_MAX_ROWS = 12_000
_PASSES = 3


@dataclass(frozen=True)
class _Scored:
    """Held-out rows of one input under one kind of baseline."""

    rows: Int64
    labels: Labels
    quality: Float64  # (rows, 1)
    logits: Float64
    scores: Float64
    log_factors: Float64 | None

    def log_ratios(self, calibration: Calibration) -> Float64:
        return calibration.log_ratios(self.logits, self.scores, self.quality)


def silent_input(count: int) -> InputModel:
    silent = Calibration(np.zeros((3, count)), np.zeros((2, count)), np.ones(count))
    return InputModel(silent, silent, np.zeros(count, np.bool_))


def calibrate(
    model: ActionModel, frames: ActionFrames, aus: Mapping[Input, Mapping[bool, Sequence[int]]]
) -> ActionModel:
    """Fit the measurements of `aus`, listed by input and by whether the baseline is personal."""
    inputs = dict(model.inputs)
    ratios: dict[bool, dict[Input, tuple[Int64, Float64]]] = {False: {}, True: {}}
    for name, modes in aus.items():
        calibrations = {False: inputs[name].population, True: inputs[name].personal}
        skills: dict[int, float] = {}
        for personal, listed in modes.items():
            if listed:
                scored = _score(model, frames, name, personal)
                fitted = _fit_ratios(model, scored, calibrations[personal], listed)
                calibrations[personal] = _fit_intensities(frames, name, personal, scored, fitted, listed)
                log_ratios = scored.log_ratios(fitted)
                ratios[personal][name] = scored.rows, log_ratios
                for au in listed:
                    skills[au] = max(skills.get(au, 0.0), skill(scored.labels, au, log_ratios[:, au]))
        sees = inputs[name].sees.copy()
        sees[list(skills)] = [value >= MIN_SKILL for value in skills.values()]
        inputs[name] = InputModel(calibrations[False], calibrations[True], sees)
    model = replace(model, inputs=inputs)
    return replace(model, fusion=_fit_fusion(model, frames, ratios))


def skill(labels: Labels, au: int, log_ratios: Float64) -> float:
    known = labels[:, au] != UNKNOWN
    present = labels[known, au] == 1
    others = np.column_stack([np.delete(labels[known], au, axis=1) == 1, np.ones(len(present))])
    nothing = np.zeros(len(present))
    _, blind = _logistic(others, present, nothing)
    _, seeing = _logistic(np.column_stack([others, log_ratios[known]]), present, nothing)
    return 1 - seeing / blind


def _score(model: ActionModel, frames: ActionFrames, name: Input, personal: bool) -> _Scored:
    rows = frames.calibration_rows(name, personal)
    if len(rows) > _MAX_ROWS:
        # The same draw for every input, so that they keep rows in common.
        order = np.random.default_rng(0).permutation(len(frames.labels))
        rows = np.sort(rows[np.argsort(order[rows])[:_MAX_ROWS]])
    logits = frames.outputs(name, personal).logits[rows].astype(np.float64)
    scores, log_factors = np.zeros_like(logits), None
    if name == "color" and model.appearance is not None and frames.appearance is not None:
        log_factors = np.empty((len(rows), model.plan.factor_starts[-1]))
        seen_from = views_of(frames.appearance.yaw[rows])
        for index, view in enumerate(model.appearance.views(personal)):
            own = np.flatnonzero(seen_from == index)
            values = frames.appearance.features(rows[own], np.arange(GABOR_SIZE, dtype=np.int32), personal)
            scores[own] = view.stumps.scores(values)
            for row, coordinates in zip(own, frames.appearance.coordinates(rows[own], personal), strict=True):
                log_factors[row] = model.appearance.log_factors(view, coordinates)
    quality = frames.inputs[name].quality[rows, None].astype(np.float64)
    log_factors = None if log_factors is None else quality * log_factors
    return _Scored(rows, frames.labels[rows], quality, logits, scores, log_factors)


def _fit_ratios(model: ActionModel, scored: _Scored, start: Calibration, aus: Sequence[int]) -> Calibration:
    """Logistic regression on top of what the links and shapes already say, so that nothing counts twice."""
    calibration = start
    context = np.broadcast_to(model.prior_log_odds, scored.logits.shape)
    for index in range(_PASSES):
        if index:
            latest = _context(model, scored.log_ratios(calibration), scored.log_factors)
            context = latest if index == 1 else (context + latest) / 2
        weights = calibration.ratio_weights.copy()
        for au in aus:
            features = np.column_stack(
                [scored.logits[:, au], scored.scores[:, au], np.ones(len(scored.rows))]
            )
            weights[:, au] = _fit_weights(scored.quality * features, scored.labels[:, au], context[:, au])
        calibration = replace(calibration, ratio_weights=weights)
    return calibration


def _context(model: ActionModel, log_ratios: Float64, log_factors: Float64 | None) -> Float64:
    """Each AU's log-odds in a still, from everything but its own measurement."""
    belief = ClusterFilter(model.plan)
    posteriors = np.empty_like(log_ratios)
    for row in range(len(log_ratios)):
        belief.restart()
        belief.condition(log_ratios[row], None if log_factors is None else log_factors[row])
        posteriors[row] = belief.marginals
    return log_odds(posteriors) - log_ratios


def _fit_intensities(
    frames: ActionFrames, name: Input, personal: bool, scored: _Scored, start: Calibration, aus: Sequence[int]
) -> Calibration:
    weights, precision = start.intensity_weights.copy(), start.intensity_precision.copy()
    measured = frames.outputs(name, personal).intensities[scored.rows]
    for au in aus:
        truth = frames.intensities[scored.rows, au].astype(np.float64)
        known = np.isfinite(truth)
        if (truth[known] > 0).sum() >= MIN_EXAMPLES:
            features = np.column_stack([measured[:, au], np.maximum(scored.scores[:, au], 0)])
            weights[:, au], error = nnls(features[known], truth[known])
            precision[au] = 1 / (error**2 / known.sum() + 0.01)
    return replace(start, intensity_weights=weights, intensity_precision=precision)


def _fit_fusion(
    model: ActionModel, frames: ActionFrames, ratios: Mapping[bool, Mapping[Input, tuple[Int64, Float64]]]
) -> Float64:
    paired = []
    for by_input in ratios.values():
        if len(by_input) == 2:
            (depth_rows, depth), (color_rows, color) = by_input["depth"], by_input["color"]
            rows, in_depth, in_color = np.intersect1d(depth_rows, color_rows, return_indices=True)
            paired.append((rows, depth[in_depth], color[in_color]))
    weights = model.fusion.copy()
    if not paired:
        return weights
    rows, depth, color = map(np.concatenate, zip(*paired, strict=True))
    labels = frames.labels[rows]
    depth, color = depth * model.inputs["depth"].sees, color * model.inputs["color"].sees
    overlap = np.minimum(frames.inputs["depth"].quality[rows], frames.inputs["color"].quality[rows])
    offset = _context(model, np.where(model.inputs["color"].sees, color, depth), None)
    offset += (1 - overlap[:, None]) * (depth + color)
    for au in np.flatnonzero(has_both_states(labels, MIN_EXAMPLES)):
        features = overlap[:, None] * np.column_stack([depth[:, au], color[:, au], np.ones(len(rows))])
        weights[:, au] = _fit_weights(features, labels[:, au], offset[:, au])
    return weights


def _fit_weights(features: Float64, labels: Labels, offset: Float64) -> Float64:
    """Two measurements and a bias. More of a measurement never makes an AU less likely."""
    known = labels != UNKNOWN
    return _logistic(features[known], labels[known] == 1, offset[known], rising=2)[0]


def _logistic(features: Floats, present: Bool, offset: Floats, rising: int = 0) -> tuple[Float64, float]:
    """Weights, of which the first `rising` are not negative, and the loss. A weak prior keeps them finite."""

    def loss(weights: Float64) -> tuple[float, Float64]:
        odds = offset + features @ weights
        value = np.logaddexp(0, odds).sum() - odds @ present + 0.1 * weights @ weights
        return value / len(odds), (features.T @ (expit(odds) - present) + 0.2 * weights) / len(odds)

    bounds = [(0 if index < rising else None, None) for index in range(features.shape[1])]
    result = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"ftol": 1e-7})
    return result.x, float(result.fun)
