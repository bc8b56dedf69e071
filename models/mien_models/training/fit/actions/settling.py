"""Fits retrained AU measurements into a base's DBN, and finds the thresholds at which they are active."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit

from mien_models.follow.action_filter import ActionFilter
from mien_models.maths.arrays import Float64, Int64
from mien_models.measure.actions.evidence import Appearance, Evidence, RestingAppearance
from mien_models.measure.actions.measurement import ScoreCalibration
from mien_models.measure.actions.model import ActionModel
from mien_models.training.fit.actions.calibration import raw_scores
from mien_models.training.fit.actions.crosstalk import crosstalk_for
from mien_models.training.fit.actions.table import ActionFrames, MeasurableAus
from mien_models.vocabulary import Input

_MOST_ROWS = 4000
# The targets are probabilities, with none of the noise of labels.
_RIDGE = 0.02
_THRESHOLDS = np.linspace(0.1, 0.5, 41)


def settle(
    model: ActionModel, frames: ActionFrames, aus: MeasurableAus, base: ActionModel, base_frames: ActionFrames
) -> ActionModel:
    """Finish the retrained measurements of `aus`. `base_frames` are the same rows under the base's networks.

    Where the base's links are kept, each measurement gets a crosstalk of its own. That undoes what links from
    other people would do to its calibrated probabilities, and holds every other AU to what the base said.
    """
    for name, modes in aus.items():
        for personal, listed in modes.items():
            if not listed:
                continue
            rows = frames.calibration_rows(name, personal)
            rows = rows[:: math.ceil(len(rows) / _MOST_ROWS)]
            calibration = model.inputs[name].calibration(personal)
            if model.network is base.network:
                logits, scores, quality = raw_scores(model, frames, rows, name, personal)
                shifts = np.zeros(len(model.aus))
                shifts[listed] = (frames.log_odds(name, personal) - model.prior_log_odds)[listed]
                log_ratios = calibration.log_ratios(logits, scores, quality) + shifts
                truth = _reported(base, base_frames, rows, name, personal)
                truth[:, listed] = expit(model.prior_log_odds + log_ratios)[:, listed]
                seen = np.asarray(~np.isnan(truth).all(axis=0))
                own = crosstalk_for(model, log_ratios, quality, truth, seen, _RIDGE)
                calibration = replace(calibration, crosstalk=replace(own, shifts=shifts))
                model = _with_calibration(model, name, personal, calibration)
            chances = _reported(model, frames, rows, name, personal)
            thresholds = (
                np.zeros(len(model.aus)) if calibration.thresholds is None else calibration.thresholds.copy()
            )
            thresholds[listed] = [best_threshold(chances[:, au]) for au in listed]
            model = _with_calibration(model, name, personal, replace(calibration, thresholds=thresholds))
    return model


def best_threshold(chances: Float64) -> float:
    """Find the threshold with the best F1 that calibrated probabilities lead one to expect.

    That is far steadier than the best counted one, for an AU with a dozen examples.
    """
    active = chances[:, None] > _THRESHOLDS
    expected = np.nan_to_num(chances) @ active / (active.sum(axis=0) + np.nansum(chances) + 1e-9)
    return float(_THRESHOLDS[::-1][expected[::-1].argmax()])


def _reported(model: ActionModel, frames: ActionFrames, rows: Int64, name: Input, personal: bool) -> Float64:
    """The (rows, AUs) probabilities that serving gives these rows as stills, with NaN for null."""
    actions, outputs, faces, chances = (
        ActionFilter(model),
        frames.outputs(name, personal),
        frames.appearance,
        [],
    )
    for row in rows.tolist():
        quality = float(frames.inputs[name].quality[row])
        given = Evidence(quality, personal, outputs.logits[row], outputs.intensities[row])
        if name == "color" and faces:
            now = faces.geometry[row], faces.gabor[row, model.gabor_indices], faces.shape_2d[row]
            geometry, gabor, shape_2d = (part.astype(np.float32) for part in now)
            given = replace(given, appearance=Appearance(geometry, gabor, shape_2d, float(faces.yaw[row])))
            if personal:
                at = faces.resting_row[row]
                rest = (
                    faces.resting_geometry[at],
                    faces.resting_gabor[at, model.gabor_indices],
                    faces.resting_shape_3d[at],
                )
                given = replace(given, resting=RestingAppearance(*(part.astype(np.float32) for part in rest)))
        chances.append(list(actions.step(None, {name: given}).aus.values()))
    return np.array(chances, np.float64)


def _with_calibration(model: ActionModel, name: Input, personal: bool, new: ScoreCalibration) -> ActionModel:
    old = model.inputs[name]
    changed = replace(old, personal=new) if personal else replace(old, population=new)
    return replace(model, inputs=model.inputs | {name: changed})
