"""From labelled takes to a `live` model. Parts that have labels are trained, and the rest kept from a base.

The measuring networks always stay: they need thousands of people. What is learned on top of them sees their
features too, so a class that they were never taught can still be told apart.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mien_models.faces.baseline import Baseline
from mien_models.faces.expression import ExpressionReader
from mien_models.hmm.loop import Loop, class_of_states, phase_of_states, state_of
from mien_models.hmm.mixtures import Mixtures
from mien_models.model import InputModel, LiveModel, Measurer, Model
from mien_models.training.action_frames import CodedTake, action_frames
from mien_models.training.actions import fit_action_model
from mien_models.training.datasets.labels import in_order
from mien_models.training.expressions import (
    Course,
    Lesson,
    Settings,
    adapt_reader,
    fit_reader,
    measure_lessons,
)
from mien_models.training.labelled import Labelled
from mien_models.training.lessons import lesson_of, neutral_baselines
from mien_models.vocabulary import AUS, NEUTRAL
from mien_sensors.errors import InputError

# Few people, many frames of each: far more caution than the default model needs.
_SETTINGS = Settings(embedding_axes=32, feature_axes=24, shrinkage=0.25, components=2, variance_floor=1.0)


def fit(takes: Sequence[Labelled], base: Model, seed: int = 0) -> Model:
    """The card is the base's, but for the AUs that each input can't see."""
    live, classes = base.for_streams(), base.classes
    neutrals = neutral_baselines(takes)
    if any(one.label not in (None, NEUTRAL) for one in takes):
        classes = in_order([NEUTRAL, *(one.label for one in takes)])
        live = _fit_expressions(_lessons(takes, neutrals, classes, live), classes, base, seed)
    if any(one.coding and (one.coding.present >= 0).any() for one in takes):
        live = _fit_actions(takes, neutrals, live, seed)
    return replace(base, classes=classes, live=live, card=replace(base.card, unseen_aus=unseen_aus(live)))


def adapt(takes: Sequence[Labelled], base: Model) -> Model:
    """MAP adaptation of the emissions to one person. Classes without a take stay as they are."""
    live = base.for_streams()
    if unknown := {one.label for one in takes} - {None, *base.classes}:
        raise InputError(
            f"the model has no class {in_order(unknown)[0]!r} to adapt; train it without --adapt"
        )
    lessons = _lessons(takes, neutral_baselines(takes), base.classes, live)

    def adapted(measurer: Measurer, courses: list[Course]) -> ExpressionReader:
        return adapt_reader(measurer.expression, live.loop, courses) if courses else measurer.expression

    return replace(base, live=replace(live, **_with_readers(live, lessons, adapted)))  # type: ignore[arg-type]


def unseen_aus(live: LiveModel) -> dict[str, tuple[str, ...]]:
    return {name: tuple(au for au in AUS if au not in live.actions.visible(name)) for name in live.inputs}


def _lessons(
    takes: Sequence[Labelled], neutrals: Sequence[Baseline | None], classes: tuple[str, ...], live: LiveModel
) -> list[Lesson]:
    return [
        lesson_of(one, neutral, classes, live)
        for one, neutral in zip(takes, neutrals, strict=True)
        if one.label is not None
    ]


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
    live = base.for_streams()
    try:
        loop = replace(Loop.typical(len(classes)), evidence_interval_s=live.loop.evidence_interval_s)
    except ValueError as error:
        raise InputError(f"there are {len(classes)} classes, and {error}") from error
    taught: list[set[int]] = []

    def fitted(measurer: Measurer, courses: list[Course]) -> ExpressionReader:
        shown = {int(c) for course in courses for c in class_of_states(len(classes))[course.states]}
        taught.append(shown)
        if len(shown) < len(classes):
            return _inherited(measurer.expression, base.classes, classes)
        reader, _ = fit_reader(courses, measurer.network.embedding_size, loop, _SETTINGS, seed)
        # The fit is judged on the people it saw, so it may lower the base's confidence but not raise it.
        return replace(reader, weight=min(reader.weight, measurer.expression.weight))

    parts = _with_readers(live, lessons, fitted)
    if len(most := max(taught, key=len)) < len(classes):
        lacking = [name for at, name in enumerate(classes) if at not in most]
        raise InputError(
            f"no frame with a face shows {', '.join(lacking)}. Every class needs takes from the same kind of "
            "camera, and neutral needs takes of its own or rest at the start of the others"
        )
    return replace(live, loop=loop, depth=parts["depth"], color=parts["color"])


def _inherited(reader: ExpressionReader, old: tuple[str, ...], new: tuple[str, ...]) -> ExpressionReader:
    """For an input without labels. It can't tell a class that the base lacks from neutral, and says so."""
    owners = [old.index(new[owner]) if new[owner] in old else 0 for owner in class_of_states(len(new))]
    states = [state_of(owner, phase) for owner, phase in zip(owners, phase_of_states(len(new)), strict=True)]
    known = reader.emissions
    return replace(
        reader, emissions=Mixtures(known.weights[states], known.means[states], known.variances[states])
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
    sequences = [(one.take.time_s, one.coding.present) for one in coded]
    return replace(
        live, actions=fit_action_model(action_frames(coded, networks), sequences, live.actions, seed)
    )
