"""Calibrating the AU measurements, and deciding which AUs an input sees, on held-out people."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import expit

from mien_models.maths.arrays import Bool, Float64, Floats, Int64
from mien_models.maths.dbn.cases import UNKNOWN, Labels
from mien_models.measure.actions.measurement import ActionInput, ScoreCalibration, fuse
from mien_models.measure.actions.model import ActionModel
from mien_models.measure.actions.pose import views_of
from mien_models.observe.color.gabor import GABOR_SIZE
from mien_models.training.fit.actions.crosstalk import CalibratedRows, fit_crosstalk
from mien_models.training.fit.actions.table import MIN_EXAMPLES, ActionFrames, MeasurableAus, has_both_states
from mien_models.vocabulary import Input

# The skill and the F1 that an input needs to report an AU. Colour reports all that it can tell at all,
# with probabilities that show its doubt; depth, which hardly resolves lids or skin, only what it tells well.
_BARS: dict[Input, tuple[float, float]] = {"depth": (0.1, 0.6), "color": (0.03, 0.0)}
_WEAK_PULL, _USUAL_PULL = 0.1, 15.0


def silent_input(count: int) -> ActionInput:
    """An input that sees none of `count` AUs, until it is calibrated."""
    silent = ScoreCalibration(np.zeros((3, count)), np.zeros((2, count)), np.ones(count))
    return ActionInput(silent, silent, np.zeros(count, np.bool_))


def calibrate(
    model: ActionModel, frames: ActionFrames, aus: MeasurableAus, keeps_links: bool = False
) -> ActionModel:
    """Fit the measurements of `aus`. An input loses sight of one only if both kinds of baseline fail it.

    `keeps_links` says that the DBN is other people's. Its crosstalk then stays, and its prior isn't used.
    """
    inputs = dict(model.inputs)
    measured: dict[tuple[Input, bool], CalibratedRows] = {}
    for name, modes in aus.items():
        calibrations = {False: inputs[name].population, True: inputs[name].personal}
        sees = inputs[name].sees.copy()
        sees[[au for au in range(len(sees)) if all(au in listed for listed in modes.values())]] = False
        for personal, listed in modes.items():
            if listed:
                priors = frames.log_odds(name, personal) if keeps_links else model.prior_log_odds
                calibrations[personal], found = _fit_calibration(
                    model, frames, name, personal, priors, listed
                )
                measured[name, personal] = found
                for au in listed:
                    sees[au] = sees[au] or _clears_bars(
                        priors[au], frames.labels[found.rows], found, au, name
                    )
        inputs[name] = ActionInput(calibrations[False], calibrations[True], sees)
    fusion, fused = _fit_fusion(model, frames, measured)
    crosstalk = fit_crosstalk(model, frames.labels, [] if keeps_links else [*measured.values(), *fused])
    return replace(model, inputs=inputs, fusion=fusion, crosstalk=crosstalk)


def _fit_calibration(
    model: ActionModel,
    frames: ActionFrames,
    name: Input,
    personal: bool,
    priors: Float64,
    aus: Sequence[int],
) -> tuple[ScoreCalibration, CalibratedRows]:
    rows, start = frames.calibration_rows(name, personal), model.inputs[name].calibration(personal)
    logits, scores, quality = raw_scores(model, frames, rows, name, personal)
    intensities = frames.outputs(name, personal).intensities[rows]

    ratio_weights, intensity_weights = start.ratio_weights.copy(), start.intensity_weights.copy()
    precision = start.intensity_precision.copy()

    def fitted(au: int, usual: Float64 | None = None) -> Float64:
        features = quality * np.column_stack([logits[:, au], scores[:, au], np.ones(len(rows))])
        return _fit_weights(features, frames.labels[rows, au], np.full(len(rows), priors[au]), usual)

    # A dozen examples can't weigh two measurements against each other, so the other AUs have a say.
    usual = np.median([fitted(au) for au in aus], axis=0)
    for au in aus:
        ratio_weights[:, au] = fitted(au, usual)
        truth = frames.intensities[rows, au].astype(np.float64)
        known = np.isfinite(truth)
        if (truth[known] > 0).sum() >= MIN_EXAMPLES:
            features = np.column_stack([intensities[:, au], np.maximum(scores[:, au], 0)])
            intensity_weights[:, au], error = nnls(features[known], truth[known])
            precision[au] = 1 / (error**2 / known.sum() + 0.01)
    calibration = ScoreCalibration(ratio_weights, intensity_weights, precision, start.thresholds)
    return calibration, CalibratedRows(rows, calibration.log_ratios(logits, scores, quality), quality)


def raw_scores(
    model: ActionModel, frames: ActionFrames, rows: Int64, name: Input, personal: bool
) -> tuple[Floats, Float64, Float64]:
    """Give the network's logits, AdaBoost's scores and the quality of these rows."""
    logits = frames.outputs(name, personal).logits[rows]
    scores = _boosted_scores(model, frames, rows, personal) if name == "color" else np.zeros(logits.shape)
    return logits, scores, frames.inputs[name].quality[rows, None].astype(np.float64)


def _boosted_scores(model: ActionModel, frames: ActionFrames, rows: Int64, personal: bool) -> Float64:
    assert model.appearance is not None and frames.appearance is not None
    scores = np.empty((len(rows), len(model.aus)))
    seen_from, bank = views_of(frames.appearance.yaw[rows]), np.arange(GABOR_SIZE, dtype=np.int32)
    for index, view in enumerate(model.appearance.views(personal)):
        own = seen_from == index
        scores[own] = view.stumps.scores(frames.appearance.features(rows[own], bank, personal))
    return scores


def _clears_bars(prior: float, labels: Labels, measured: CalibratedRows, au: int, name: Input) -> bool:
    """Skill is the share that the measurement explains of what knowing the other AUs leaves unexplained.

    Without that comparison, depth would "see" the lids rise whenever the brows do.
    """
    known = labels[:, au] != UNKNOWN
    present, log_ratios = labels[known, au] == 1, measured.log_ratios[known, au]
    others = np.column_stack([np.delete(labels[known], au, axis=1) == 1, np.ones(len(present))])
    nothing = np.zeros(len(present))
    _, blind = _logistic(others, present, nothing)
    _, seeing = _logistic(np.column_stack([others, log_ratios]), present, nothing)
    said = log_ratios + prior > 0
    min_skill, min_f1 = _BARS[name]
    return bool(
        1 - seeing / blind >= min_skill
        and 2 * (said & present).sum() >= min_f1 * (said.sum() + present.sum())
    )


def _fit_fusion(
    model: ActionModel, frames: ActionFrames, measured: Mapping[tuple[Input, bool], CalibratedRows]
) -> tuple[Float64, list[CalibratedRows]]:
    """The weights, and what they make of the rows that have both inputs."""
    pairs = []
    for personal in (False, True):
        if (by_depth := measured.get(("depth", personal))) and (
            by_color := measured.get(("color", personal))
        ):
            rows, in_depth, in_color = np.intersect1d(by_depth.rows, by_color.rows, return_indices=True)
            pairs.append((rows, by_depth.log_ratios[in_depth], by_color.log_ratios[in_color]))
    weights = model.fusion.copy()
    if not pairs:
        return weights, []
    rows, depth, color = map(np.concatenate, zip(*pairs, strict=True))
    labels = frames.labels[rows]
    overlap, quality = np.sort([given.quality[rows, None] for given in frames.inputs.values()], axis=0)
    offset = model.prior_log_odds + (1 - overlap) * (depth + color)
    for au in np.flatnonzero(has_both_states(labels, MIN_EXAMPLES)):
        features = overlap * np.column_stack([depth[:, au], color[:, au], np.ones(len(rows))])
        weights[:, au] = _fit_weights(features, labels[:, au], offset[:, au])
    return weights, [CalibratedRows(rows, fuse(weights, depth, color, overlap), quality)]


def _fit_weights(features: Float64, labels: Labels, offset: Float64, usual: Float64 | None = None) -> Float64:
    """Two measurements and a bias. More of a measurement never makes an AU less likely."""
    known = labels != UNKNOWN
    return _logistic(features[known], labels[known] == 1, offset[known], 2, usual)[0]


def _logistic(
    features: Floats, present: Bool, offset: Floats, rising: int = 0, usual: Float64 | None = None
) -> tuple[Float64, float]:
    """Weights and the loss. The first `rising` are not negative, and are drawn toward any `usual` ones.

    A weak prior keeps the others finite.
    """
    centre, pull = np.zeros(features.shape[1]), np.full(features.shape[1], _WEAK_PULL)
    if usual is not None:
        centre[:rising], pull[:rising] = usual[:rising], _USUAL_PULL

    def loss(weights: Float64) -> tuple[float, Float64]:
        odds, away = offset + features @ weights, weights - centre
        value = np.logaddexp(0, odds).sum() - odds @ present + pull @ away**2
        return value / len(odds), (features.T @ (expit(odds) - present) + 2 * pull * away) / len(odds)

    bounds = [(0 if index < rising else None, None) for index in range(features.shape[1])]
    result = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"ftol": 1e-7})
    return result.x, float(result.fun)
