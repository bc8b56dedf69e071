"""What a recording's label leaves unsaid: where the face is at rest, and each frame's phase."""

from collections.abc import Sequence

import numpy as np

from mien_models.follow.baseline_learner import looks_at_rest
from mien_models.maths.arrays import Float32, Int64
from mien_models.maths.hmm.loop import APEX, REST, state_of
from mien_models.maths.hmm.loop_fitting import phases_of, states_of_class
from mien_models.measure.baseline import Baseline, ReadingMeans
from mien_models.measure.features import Neutral
from mien_models.measure.network import AU_INTENSITIES
from mien_models.model import LiveModel
from mien_models.observe.readings import Reading
from mien_models.training.data.datasets.coding import UNKNOWN
from mien_models.training.data.labelled import Labelled
from mien_models.training.data.takes import Take
from mien_models.training.fit.expressions import Lesson
from mien_models.training.fit.measuring import feature_rows
from mien_models.vocabulary import MAX_INTENSITY, NEUTRAL

_END_S = 0.3
_MOST_RESTING_ROWS = 60
# A shorter take is a picture of its class, with no rest in it.
_SHORTEST_MOVEMENT_ROWS = 5


def neutral_baselines(takes: Sequence[Labelled], live: LiveModel) -> list[Baseline | None]:
    """The first there is: the take's coded rest, its subject's neutral take, its ends, its subject's rest."""
    coded = [_baseline(one.take, _known_rest(one)) for one in takes]
    posed = {one.subject: own for one, own in zip(takes, coded, strict=True) if own and one.label == NEUTRAL}
    found = [
        own
        or _suiting(one.take, posed.get(one.subject))
        or (_rest_at_an_end(one.take, live) if one.label else None)
        for one, own in zip(takes, coded, strict=True)
    ]
    elsewhere = {one.subject: own for one, own in zip(takes, found, strict=True) if own}
    return [
        own or _suiting(one.take, elsewhere.get(one.subject)) for one, own in zip(takes, found, strict=True)
    ]


def lessons_of(
    takes: Sequence[Labelled], neutrals: Sequence[Baseline | None], classes: tuple[str, ...], live: LiveModel
) -> list[Lesson]:
    """Whoever is never seen at rest gets the others' mean baseline, so that both measurers are taught."""
    means = ReadingMeans()
    for known in filter(None, neutrals):
        means.add({name: Reading(values, 1.0) for name, values in known.values.items()})
    average = means.baseline()
    lessons = []
    for one, neutral in zip(takes, neutrals, strict=True):
        if one.label is None:
            continue
        class_index = classes.index(one.label)
        phases = _phases(one, neutral, live) if class_index else np.full(len(one.take), REST)
        states = np.array([state_of(class_index, phase) for phase in phases.tolist()], np.int64)
        # Baum-Welch may move the borders between phases, but a frame at its apex stays there.
        allowed = np.tile(states_of_class(len(classes), class_index), (len(phases), 1))
        allowed[phases == APEX] = np.arange(allowed.shape[1]) == state_of(class_index, APEX)
        lessons.append(Lesson(one.take, neutral or average, states, allowed))
    return lessons


def _phases(one: Labelled, neutral: Baseline | None, live: LiveModel) -> Int64:
    rows = len(one.take)
    coded = one.coding.phases if one.coding else np.full(rows, UNKNOWN)
    guessed = np.full(rows, APEX)
    if neutral and rows >= _SHORTEST_MOVEMENT_ROWS and (coded == UNKNOWN).any():
        size, _ = _movement(one.take, neutral, live)
        # The floor stands for the baseline itself, so that a take that never rests is all apex.
        floor = np.full(rows // 8 + 1, size.min() if size.min() < 0.5 * size.max() else 0.0)
        guessed = phases_of(np.concatenate((floor, size)))[len(floor) :]
    return np.where(coded == UNKNOWN, guessed, coded).astype(np.int64)


def _known_rest(one: Labelled) -> Int64:
    """An expression may use none of the coded AUs, so they tell rest only where there is no label."""
    resting = np.full(len(one.take), one.label == NEUTRAL)
    if one.coding:
        resting |= one.coding.phases == REST
        resting |= (one.label is None) & (one.coding.present.max(axis=1) == 0)
    return np.flatnonzero(resting)


def _rest_at_an_end(take: Take, live: LiveModel) -> Baseline | None:
    """An end that looks neutral. Some faces never do, so an opening that the face leaves counts too."""
    seen = np.unique(np.concatenate([np.zeros(0, np.int64), *map(take.rows, take.values)]))
    if len(seen) < _SHORTEST_MOVEMENT_ROWS:
        return None
    ends = [rows[abs(take.time_s[rows] - take.time_s[rows[0]]) < _END_S] for rows in (seen, seen[::-1])]
    opening, closing = (_baseline(take, rows[: max(len(seen) // 8, 1)]) for rows in ends)
    for end in filter(None, (opening, closing)):
        if _looks_neutral(end, live):
            return end
    moves = opening and np.percentile(_movement(take, opening, live)[1], 75) >= MAX_INTENSITY / 2
    return opening if moves else None


def _looks_neutral(baseline: Baseline, live: LiveModel) -> bool:
    outputs = [
        part.population.network.run(features.population(baseline.values[name]))[1]
        for name, (features, part) in live.inputs.items()
        if name in baseline.values
    ]
    return looks_at_rest(np.mean(outputs, axis=0))


def _suiting(take: Take, baseline: Baseline | None) -> Baseline | None:
    """Not one from another kind of camera."""
    return baseline if baseline and take.values.keys() <= baseline.values.keys() else None


def _baseline(take: Take, rows: Int64) -> Baseline | None:
    baseline = take.baseline(rows[:: len(rows) // _MOST_RESTING_ROWS + 1].tolist())
    return baseline if baseline.values else None


def _movement(take: Take, neutral: Baseline, live: LiveModel) -> tuple[Float32, Float32]:
    """Each frame's distance from the baseline, and its AUs' largest rise, whatever the pose and light."""
    squares, strongest = np.zeros((2, len(take)), np.float32)
    every_row = np.arange(len(take))
    for name, (features, part) in live.inputs.items():
        rows, table = feature_rows(take, name, features, neutral, personal=True)
        if len(rows):
            resting = features.personal(neutral.values[name], Neutral(neutral.values[name]))
            (embeddings, outputs), at_rest = map(part.personal.network.run, (table, resting))
            from_rest, risen = embeddings - at_rest[0], (outputs - at_rest[1])[:, AU_INTENSITIES]
            squares += np.interp(every_row, rows, (from_rest**2).sum(axis=1))
            strongest[rows] = np.maximum(strongest[rows], risen.max(axis=1))
    return np.sqrt(squares), strongest
