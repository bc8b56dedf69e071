"""The default model's last settings for colour, which rendered faces can't teach."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mien_models.maths.arrays import Float64
from mien_models.maths.hmm.loop import class_of_states
from mien_models.model import Model
from mien_models.training.data.readings import Readings, replay

# Judgements, as the class priors are.
_STRANGER_SHARE = 0.3
_PERSONAL_LOG_ODDS = dict.fromkeys(("anger", "disgust", "fear", "sadness"), 1.0)
# Each AU may be active in this share of calm real faces. Real actions are fainter than rendered ones.
_FALSE_ALARM_SHARE = 0.025
_THRESHOLD_RANGE = (0.12, 0.5)


def for_real_faces(model: Model, calm: Sequence[Readings]) -> Model:
    """Weigh a baseline against the stranger's reading, and set the AUs' thresholds from calm photographs."""
    live = model.live
    assert live
    by_class = np.array([_PERSONAL_LOG_ODDS.get(name, 0.0) for name in model.classes])
    log_odds = by_class[class_of_states(len(by_class))]
    color = replace(live.color, stranger_share=_STRANGER_SHARE, personal_log_odds=log_odds)
    measured = live.actions.inputs["color"]
    measured = replace(measured, population=replace(measured.population, thresholds=_thresholds(model, calm)))
    actions = replace(live.actions, inputs=live.actions.inputs | {"color": measured})
    return replace(model, live=replace(live, color=color, actions=actions))


def _thresholds(model: Model, calm: Sequence[Readings]) -> Float64:
    faces = [face for readings in calm for face in replay(readings, model, stills=True) if face]
    chances = np.array([[face.aus[au] or 0.0 for au in model.aus] for face in faces])
    return np.asarray(np.quantile(chances, 1 - _FALSE_ALARM_SHARE, axis=0).clip(*_THRESHOLD_RANGE))
