"""What a recording's label leaves unsaid: where the face is at rest, and each frame's phase."""

from collections.abc import Sequence

import numpy as np

from mien_models.arrays import Float64, Int64
from mien_models.faces.baseline import Baseline
from mien_models.faces.features import Neutral
from mien_models.hmm.loop import APEX, REST, state_of
from mien_models.hmm.loop_fitting import phases_of, states_of_class
from mien_models.model import LiveModel
from mien_models.training.datasets.coding import UNKNOWN
from mien_models.training.expressions import Lesson
from mien_models.training.labelled import Labelled
from mien_models.training.measuring import feature_rows
from mien_models.vocabulary import NEUTRAL

_OPENING_S = 0.15
_MOST_RESTING_ROWS = 60
# A shorter take is a picture of its class, with no rest in it.
_SHORTEST_MOVEMENT_ROWS = 5


def neutral_baselines(takes: Sequence[Labelled]) -> list[Baseline | None]:
    """From frames known to be at rest: the take's own, else its subject's, else the take's opening."""
    own = [_baseline(one, _known_rest(one)) for one in takes]
    of_subject = {
        one.subject: found for one, found in zip(takes, own, strict=True) if found and one.label == NEUTRAL
    }
    return [
        found or of_subject.get(one.subject) or _baseline(one, _opening(one))
        for one, found in zip(takes, own, strict=True)
    ]


def lesson_of(one: Labelled, neutral: Baseline | None, classes: tuple[str, ...], live: LiveModel) -> Lesson:
    class_index = classes.index(one.label or NEUTRAL)
    rows = len(one.take)
    phases = np.full(rows, APEX)
    if class_index and neutral and rows >= _SHORTEST_MOVEMENT_ROWS:
        # The floor stands for the baseline itself, so that a take that never rests is all apex.
        size = _displacement(one, neutral, live)
        floor = np.full(rows // 8 + 1, size.min() if size.min() < 0.5 * size.max() else 0.0)
        phases = phases_of(np.concatenate((floor, size)))[len(floor) :]
    if one.coding:
        phases = np.where(one.coding.phases == UNKNOWN, phases, one.coding.phases)
    states = np.array([state_of(class_index, phase) for phase in phases.tolist()], np.int64)
    # Baum-Welch may move the borders between phases, but a frame at its apex never becomes rest.
    allowed = np.tile(states_of_class(len(classes), class_index), (rows, 1))
    allowed[:, 0] = (phases != APEX) | (class_index == 0)
    return Lesson(one.take, neutral, states, allowed)


def _known_rest(one: Labelled) -> Int64:
    if one.coding:
        coded = (one.coding.present != UNKNOWN).any(axis=1)
        resting = (one.coding.phases == REST) | (coded & ~(one.coding.present == 1).any(axis=1))
        if resting.any():
            return np.flatnonzero(resting)
    return np.arange(len(one.take) if one.label == NEUTRAL else 0)


def _opening(one: Labelled) -> Int64:
    seen = np.unique(np.concatenate([np.zeros(0, np.int64), *map(one.take.rows, one.take.values)]))
    if one.label is None or len(seen) < _SHORTEST_MOVEMENT_ROWS:
        return seen[:0]
    return seen[one.take.time_s[seen] < one.take.time_s[seen[0]] + _OPENING_S][: len(seen) // 5]


def _baseline(one: Labelled, rows: Int64) -> Baseline | None:
    baseline = one.take.baseline(rows[:: len(rows) // _MOST_RESTING_ROWS + 1].tolist())
    return baseline if baseline.values else None


def _displacement(one: Labelled, neutral: Baseline, live: LiveModel) -> Float64:
    """How far each frame is from the baseline, as the personal networks see it, which ignore pose and light."""
    size = np.zeros(len(one.take))
    for name, (features, part) in live.inputs.items():
        rows, table = feature_rows(one.take, name, features, neutral, personal=True)
        if len(rows):
            resting = features.personal(neutral.values[name], Neutral(neutral.values[name]))
            network = part.personal.network
            from_rest = network.run(table)[0] - network.run(resting)[0]
            size += np.interp(np.arange(len(size)), rows, (from_rest**2).sum(axis=1))
    return np.sqrt(size)
