"""From labelled takes to a `live` model. Parts that have labels are trained, and the rest kept from a base.

The measuring networks always stay: they need thousands of people. What is learned on top of them sees their
features too, so a class that they were never taught can still be told apart.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mien_models.maths.arrays import Float64
from mien_models.maths.hmm.loop import APEX, MAX_CLASSES, Loop, class_of_states, phase_of_states, state_of
from mien_models.maths.hmm.mixtures import Mixtures
from mien_models.measure.baseline import Baseline
from mien_models.measure.expression import ExpressionReader
from mien_models.model import InputModel, LiveModel, Measurer, Model
from mien_models.training.data.datasets.labels import in_order
from mien_models.training.data.labelled import Labelled
from mien_models.training.fit.actions.frames import CodedTake, action_frames
from mien_models.training.fit.actions.model import fit_action_model, measurable_aus
from mien_models.training.fit.expressions import (
    Course,
    Lesson,
    Settings,
    adapt_reader,
    fit_reader,
    measure_lessons,
)
from mien_models.training.fit.lessons import lessons_of, neutral_baselines
from mien_models.vocabulary import AUS, NEUTRAL
from mien_sensors.errors import InputError

# Few people, many frames of each: far more caution than the default model needs.
_SETTINGS = Settings(embedding_axes=32, feature_axes=24, shrinkage=0.6, components=2, variance_floor=1.0)
# No state is narrower than this share of the way from rest to the nearest apex. A few takes repeat themselves
# far more exactly than another day or another person will.
_LEAST_SPREAD = 0.2
_NOWHERE = 1e6
_Mixture = tuple[Float64, Float64, Float64]  # one state's weights, means and variances


def fit(takes: Sequence[Labelled], base: Model, seed: int = 0) -> Model:
    """The card is the base's, but for the AUs that each input can't see."""
    live, classes = _live(base), base.classes
    neutrals = neutral_baselines(takes, live)
    if any(one.label not in (None, NEUTRAL) for one in takes):
        classes = in_order([NEUTRAL, *(one.label for one in takes)])
        if len(classes) > MAX_CLASSES:
            raise InputError(f"the labels make {len(classes)} classes, and a model has at most {MAX_CLASSES}")
        live = _fit_expressions(lessons_of(takes, neutrals, classes, live), classes, base, seed)
    if any(one.coding and (one.coding.present >= 0).any() for one in takes):
        live = _fit_actions(takes, neutrals, live, seed)
    if live is base.live:
        raise InputError(
            "there is nothing to learn: no take has a label besides neutral, and no AU is coded both present "
            "and absent in enough frames of enough people"
        )
    return replace(base, classes=classes, live=live, card=replace(base.card, unseen_aus=unseen_aus(live)))


def adapt(takes: Sequence[Labelled], base: Model) -> Model:
    """MAP adaptation of the emissions to one person, whose labels the base has. Other classes stay."""
    live = _live(base)
    lessons = lessons_of(takes, neutral_baselines(takes, live), base.classes, live)

    def adapted(measurer: Measurer, courses: list[Course]) -> ExpressionReader:
        return adapt_reader(measurer.expression, live.loop, courses) if courses else measurer.expression

    parts = _with_readers(live, lessons, adapted)
    loop = _expecting(live.loop, {base.classes.index(one.label) for one in takes if one.label})
    return replace(base, live=replace(live, loop=loop, depth=parts["depth"], color=parts["color"]))


def _expecting(loop: Loop, shown: set[int]) -> Loop:
    """An expression that this person has shown is no longer taken to be rarer than any other."""
    owners = class_of_states(loop.classes)
    priors = np.bincount(owners, loop.start) + 1e-12
    wanted = np.where(np.isin(np.arange(loop.classes), list(shown - {0})), priors[1:].max(), priors)
    start = loop.start * (wanted / priors)[owners]
    return replace(loop, start=start / start.sum())


def unseen_aus(live: LiveModel) -> dict[str, tuple[str, ...]]:
    return {name: tuple(au for au in AUS if au not in live.actions.visible(name)) for name in live.inputs}


def _with_readers(
    live: LiveModel, lessons: Sequence[Lesson], make: Callable[[Measurer, list[Course]], ExpressionReader]
) -> dict[str, InputModel]:
    parts = {}
    for name, (features, part) in live.inputs.items():
        measurers = []
        for personal, measurer in ((False, part.population), (True, part.personal)):
            courses = measure_lessons(lessons, name, features, measurer.network, personal)
            measurers.append(replace(measurer, expression=make(measurer, courses)))
        parts[str(name)] = InputModel(*measurers)
    return parts


def _fit_expressions(
    lessons: Sequence[Lesson], classes: tuple[str, ...], base: Model, seed: int
) -> LiveModel:
    live = _live(base)
    loop = Loop.typical(len(classes), evidence_interval_s=live.loop.evidence_interval_s)
    taught: list[set[int]] = []

    def fitted(measurer: Measurer, courses: list[Course]) -> ExpressionReader:
        shown = {int(c) for course in courses for c in class_of_states(len(classes))[course.states]}
        taught.append(shown)
        if len(shown) < len(classes):
            return _inherited(measurer.expression, base.classes, classes)
        reader, _ = fit_reader(courses, measurer.network, loop, _SETTINGS, seed)
        # The fit is judged on the people it saw, so it may lower the base's confidence but not raise it.
        weight = min(reader.weight, measurer.expression.weight)
        return replace(reader, emissions=_widened(reader.emissions, len(classes)), weight=weight)

    parts = _with_readers(live, lessons, fitted)
    if len(most := max(taught, key=len)) < len(classes):
        lacking = [name for at, name in enumerate(classes) if at not in most]
        raise InputError(
            f"no frame with a face shows {', '.join(lacking)}. Every class needs takes from the same kind of "
            "camera, and neutral needs takes of its own or rest at the start of the others"
        )
    return replace(live, loop=loop, depth=parts["depth"], color=parts["color"])


def _widened(emissions: Mixtures, classes: int) -> Mixtures:
    centres = (emissions.weights[..., None] * emissions.means).sum(axis=1)
    rest, *apexes = centres[[state_of(owner, APEX) for owner in range(classes)]]
    least = _LEAST_SPREAD * np.linalg.norm(apexes - rest, axis=1).min()
    return replace(emissions, variances=np.maximum(emissions.variances, least**2))


def _inherited(reader: ExpressionReader, old: tuple[str, ...], new: tuple[str, ...]) -> ExpressionReader:
    """For an input without labels. To it, a class that the base lacks could look like any of the others.

    Half of that class's weight lies where no observation falls. So this input never reports it alone, and
    hardly holds back the input that can see it. An expression that the new model lacks counts as rest.
    """
    known = reader.emissions
    apexes = {name: state_of(owner, APEX) for owner, name in enumerate(old)}
    lacking = [state for name, state in apexes.items() if name not in new]
    nowhere = np.ones(1), known.means[0, :1] + _NOWHERE, known.variances[0, :1]
    states = []
    for owner, phase in zip(class_of_states(len(new)), phase_of_states(len(new)), strict=True):
        if new[owner] not in old:
            states.append(_halves(_any_of(known, list(apexes.values())), nowhere))
        elif owner == 0 and lacking:
            states.append(_halves(_any_of(known, [0]), _any_of(known, lacking)))
        else:
            states.append(_any_of(known, [state_of(old.index(new[owner]), phase)]))
    components = max(len(weights) for weights, _, _ in states)
    padded = [_padded(mixture, components) for mixture in states]
    return replace(reader, emissions=Mixtures(*map(np.array, zip(*padded, strict=True))))


def _any_of(known: Mixtures, states: list[int]) -> _Mixture:
    weights = np.concatenate(known.weights[states]) / len(states)
    return weights, np.concatenate(known.means[states]), np.concatenate(known.variances[states])


def _halves(one: _Mixture, other: _Mixture) -> _Mixture:
    weights, means, variances = map(np.concatenate, zip(one, other, strict=True))
    return weights / 2, means, variances


def _padded(mixture: _Mixture, components: int) -> _Mixture:
    weights, means, variances = mixture
    unused = (0, components - len(weights))
    return (
        np.pad(weights, unused),
        np.pad(means, (unused, (0, 0)), "edge"),
        np.pad(variances, (unused, (0, 0)), "edge"),
    )


def _fit_actions(
    takes: Sequence[Labelled], neutrals: Sequence[Baseline | None], live: LiveModel, seed: int
) -> LiveModel:
    subjects = sorted({one.subject for one in takes if one.coding})
    calibrating = set(np.random.default_rng(seed).permutation(subjects)[::3].tolist())
    coded = [
        CodedTake(one.take, neutral, one.coding, one.subject in calibrating)
        for one, neutral in zip(takes, neutrals, strict=True)
        if one.coding and one.take.values
    ]
    networks = {
        name: (features, part.population.network, part.personal.network)
        for name, (features, part) in live.inputs.items()
    }
    frames = action_frames(coded, networks)
    if not measurable_aus(frames):
        return live
    sequences = [(one.take.time_s, one.coding.present) for one in coded]
    return replace(live, actions=fit_action_model(frames, sequences, live.actions, seed))


def _live(base: Model) -> LiveModel:
    if base.live is None:
        raise InputError("the base model has the paper profile; give --profile paper, or a live base")
    return base.live
