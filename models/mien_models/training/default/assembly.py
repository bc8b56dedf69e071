"""From trained networks to a whole model, on people whom the networks never saw."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from mien_models.maths.dbn.cases import TimedLabels
from mien_models.maths.hmm.loop import APEX, ONSET, Loop, class_of_states, state_of
from mien_models.measure.actions.model import ActionModel
from mien_models.measure.baseline import Baseline
from mien_models.measure.features import ColorFeatures, DepthFeatures
from mien_models.model import InputModel, LiveModel, Measurer
from mien_models.training.data.datasets.coding import UNKNOWN, Coding
from mien_models.training.default.data import Filmed
from mien_models.training.fit.actions.frames import CodedTake, Networks, action_frames
from mien_models.training.fit.actions.model import fit_action_model
from mien_models.training.fit.expressions import (
    UNKNOWN_STATE,
    Lesson,
    Settings,
    class_surprise,
    fit_reader,
    measure_lessons,
    still_evidence,
)
from mien_models.training.fit.measuring import feature_rows
from mien_models.vocabulary import EXPRESSIONS, PHASES, PRESENT_INTENSITY, Input

_RESTING_STRENGTH = 0.15
_PEAK_STRENGTH = 0.85
# How common each class is in a picture about which nothing else is known. This is a judgement, not a count.
_PRIORS = {"neutral": 0.33, "happiness": 0.27, "surprise": 0.12}
_OTHER_PRIOR = 0.07
# Shorter, and posteriors are overconfident and a still face flickers. Longer, and faint smiles come late.
_EVIDENCE_INTERVAL_S = 0.15


def lesson_of(filmed: Filmed, stills: bool) -> Lesson:
    rows = len(filmed.take)
    states = np.full(rows, UNKNOWN_STATE)
    allowed = np.zeros((rows, 3 * len(EXPRESSIONS) - 2), bool)
    for row, (label, strength, phase) in enumerate(
        zip(filmed.labels, filmed.strength, filmed.phases, strict=True)
    ):
        if label is None or (stills and (0 < strength < 1 or row < filmed.rest_rows)):
            continue
        moving = ONSET if phase == "onset" else PHASES.index("offset")
        shown = APEX if strength >= _PEAK_STRENGTH else moving
        states[row] = 0 if strength < _RESTING_STRENGTH else state_of(EXPRESSIONS.index(label), shown)
        allowed[row, states[row]] = True
        allowed[row, 0] |= strength < 2 * _RESTING_STRENGTH
    return Lesson(filmed.take, _neutral(filmed), states, allowed, stills)


def fit_expressions(
    takes: Sequence[Filmed], shuffles: Sequence[Filmed], networks: Networks, seed: int
) -> tuple[Loop, dict[Input, InputModel], tuple[float, float]]:
    """The loop, each input's measurers, and the weights with which the inputs are fused."""
    stills = [lesson_of(filmed, stills=True) for filmed in shuffles]
    lessons = [lesson_of(filmed, stills=False) for filmed in takes] + stills
    loop = _everyday_loop()
    parts, learned = {}, []
    for name, (features, *both) in networks.items():
        measurers = []
        for personal, network in enumerate(both):
            courses = measure_lessons(lessons, name, features, network, bool(personal))
            reader, fitted = fit_reader(courses, network, loop, Settings(), seed)
            measurers.append(Measurer(network, reader))
            learned.append(fitted.rates_per_s)
        parts[name] = InputModel(*measurers)
    # Takes are cut short to save rendering, so only the moving phases last as long as they do in life.
    moving = np.arange(loop.states) % 3 != APEX
    moving[0] = False
    rates = np.where(moving[:, None], np.mean(learned, axis=0), loop.rates_per_s)
    loop = Loop(loop.start, rates, loop.evidence_interval_s)
    return loop, parts, _fused_weights(stills, networks, parts, loop)


def fit_actions(
    taught: Sequence[Filmed],
    held_out: Sequence[Filmed],
    behaviour: Sequence[TimedLabels],
    networks: Networks,
    seed: int,
) -> ActionModel:
    coded = [_coded(filmed, False) for filmed in taught] + [_coded(filmed, True) for filmed in held_out]
    return fit_action_model(action_frames(coded, networks), behaviour, seed=seed)


def assemble(
    networks: Networks,
    expressions: tuple[Loop, dict[Input, InputModel], tuple[float, float]],
    actions: ActionModel,
) -> LiveModel:
    loop, parts, fused_weights = expressions
    color_features = networks["color"][0]
    assert isinstance(color_features, ColorFeatures)
    return LiveModel(
        loop, DepthFeatures(), color_features, parts["depth"], parts["color"], fused_weights, actions
    )


def _everyday_loop() -> Loop:
    typical = Loop.typical(len(EXPRESSIONS), evidence_interval_s=_EVIDENCE_INTERVAL_S)
    priors = np.array([_PRIORS.get(name, _OTHER_PRIOR) for name in EXPRESSIONS])
    start = typical.start * priors[class_of_states(len(EXPRESSIONS))]
    return replace(typical, start=start / start.sum())


def _neutral(filmed: Filmed) -> Baseline:
    return filmed.take.baseline(range(filmed.rest_rows))


def _coded(filmed: Filmed, held_out: bool) -> CodedTake:
    coding = Coding.blank(filmed.take.index)
    coding.intensity[:] = filmed.intensities
    coding.present[:] = np.where(
        np.isnan(filmed.intensities), UNKNOWN, filmed.intensities >= PRESENT_INTENSITY
    )
    return CodedTake(filmed.take, _neutral(filmed), coding, held_out)


def _fused_weights(
    stills: Sequence[Lesson], networks: Networks, parts: dict[Input, InputModel], loop: Loop
) -> tuple[float, float]:
    evidence, states = [], []
    for lesson in stills:
        table = np.full((len(lesson.take), len(networks), loop.states), np.nan)
        for column, (name, (features, _, network)) in enumerate(networks.items()):
            rows, found = feature_rows(lesson.take, name, features, lesson.neutral, personal=True)
            if len(rows):
                reader = parts[name].personal.expression
                log_likelihoods = still_evidence(reader, np.hstack((network.run(found)[0], found)))
                table[rows, column] = reader.weight * lesson.take.quality[name][rows, None] * log_likelihoods
        usable = np.isfinite(table).all(axis=(1, 2)) & (lesson.states != UNKNOWN_STATE)
        evidence.append(table[usable])
        states.append(lesson.states[usable])
    joined, truth = np.concatenate(evidence), np.concatenate(states)
    fit = minimize(
        lambda weights: class_surprise(weights @ joined, truth, loop), [0.7, 0.7], bounds=[(0.2, 1.0)] * 2
    )
    return float(fit.x[0]), float(fit.x[1])
