"""Fits the expression HMM: a projection and emissions for each measurer, and the loop that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from mien_models.maths.arrays import Bool, Float32, Float64, Floats, Int64
from mien_models.maths.hmm.loop import APEX, Loop, class_of_states, phase_of_states
from mien_models.maths.hmm.loop_fitting import ConstrainedSequence, adapt_emissions, fit_loop
from mien_models.maths.hmm.mixtures import fit_mixtures
from mien_models.maths.projection import Projection, discriminant_axes, principal_axes
from mien_models.measure.baseline import Baseline
from mien_models.measure.expression import Context, ExpressionReader
from mien_models.measure.features import ColorFeatures, DepthFeatures
from mien_models.measure.network import EXPRESSION_LOGITS, Network
from mien_models.training.data.takes import Take
from mien_models.training.fit.measuring import feature_rows
from mien_models.vocabulary import Input

UNKNOWN_STATE = -1
# In frames. A few takes hold only a handful of an onset, and those must still move it.
_RELEVANCE = 4.0


@dataclass(frozen=True, eq=False)
class Lesson:
    take: Take
    neutral: Baseline | None
    states: Int64  # (rows,) a first guess at each frame's state, or UNKNOWN_STATE
    allowed: Bool  # (rows, states) among which Baum-Welch may choose
    stills: bool = False  # the frames are unrelated


@dataclass(frozen=True)
class Settings:
    # None takes the axes of the network's own classes, for a model that has just those.
    embedding_axes: int | None = None
    # Axes of the features themselves, which can show a class that the networks were never taught.
    feature_axes: int = 0
    shrinkage: float = 0.02
    components: int = 3
    # In within-class variances. Narrow mixtures would hand every unfamiliar face to the widest class.
    variance_floor: float = 0.8


@dataclass(frozen=True, eq=False)
class Course:
    """The rows of a lesson that one measurer could measure."""

    descriptions: Float32  # the network's embedding, then the features
    time_s: Float64
    quality: Float32
    states: Int64
    allowed: Bool
    stills: bool


def measure_lessons(
    lessons: Sequence[Lesson],
    name: Input,
    features: DepthFeatures | ColorFeatures,
    network: Network,
    personal: bool,
) -> list[Course]:
    courses = []
    for lesson in lessons:
        rows, table = feature_rows(lesson.take, name, features, lesson.neutral, personal)
        known = lesson.states[rows] != UNKNOWN_STATE
        rows, table = rows[known], table[known]
        if len(rows):
            descriptions = np.hstack((network.run(table)[0], table))
            time_s, quality = lesson.take.time_s[rows], lesson.take.quality[name][rows]
            courses.append(
                Course(
                    descriptions, time_s, quality, lesson.states[rows], lesson.allowed[rows], lesson.stills
                )
            )
    return courses


def fit_reader(
    courses: Sequence[Course], network: Network, loop: Loop, settings: Settings, seed: int
) -> tuple[ExpressionReader, Loop]:
    states = np.concatenate([course.states for course in courses])
    projection = _fit_projection(courses, states, network, loop.classes, settings)
    expanded = [_expand(course, projection) for course in courses]
    context = _fit_context(np.concatenate(expanded), states, settings.shrinkage)
    observations = [context.transform(rows) for rows in expanded]
    floor = settings.variance_floor
    emissions = fit_mixtures(
        np.concatenate(observations),
        _first_occupancy(states, loop),
        settings.components,
        variance_floor=floor,
        seed=seed,
    )
    loop, emissions = fit_loop(
        loop, emissions, _sequences(courses, observations), iterations=3, variance_floor=floor
    )
    reader = ExpressionReader(projection, context, emissions, 1.0)
    return replace(reader, weight=_calibrated_weight(reader, loop, courses)), loop


def adapt_reader(reader: ExpressionReader, loop: Loop, courses: Sequence[Course]) -> ExpressionReader:
    observations = [reader.context.transform(_expand(course, reader.projection)) for course in courses]
    return replace(
        reader,
        emissions=adapt_emissions(
            loop, reader.emissions, _sequences(courses, observations), relevance=_RELEVANCE
        ),
    )


def still_evidence(reader: ExpressionReader, descriptions: Float32) -> Float64:
    """The log-likelihoods of frames taken as unrelated pictures."""
    points = reader.projection.transform(descriptions)
    return reader.log_likelihoods(np.hstack((points, 0 * points)))


def class_surprise(evidence: Float64, states: Int64, loop: Loop) -> float:
    """The mean negative log-posterior of the true class of stills, with every class counting equally."""
    owner = class_of_states(loop.classes)
    joint = evidence + np.log(loop.start)
    true = logsumexp(np.where(owner == owner[states, None], joint, -np.inf), axis=1) - logsumexp(
        joint, axis=1
    )
    return float(-np.mean([true[owner[states] == c].mean() for c in np.unique(owner[states])]))


def is_settled(states: Int64, classes: int) -> Bool:
    """At rest or at an apex, where the class is plain to see."""
    return np.asarray((states == 0) | (phase_of_states(classes)[states] == APEX))


def _fit_projection(
    courses: Sequence[Course], states: Int64, network: Network, classes: int, settings: Settings
) -> Projection:
    settled = is_settled(states, classes)
    descriptions = np.concatenate([course.descriptions for course in courses])[settled]
    mean = descriptions.mean(axis=0, dtype=np.float64)
    embedding_size, blocks = network.embedding_size, []
    if settings.embedding_axes is None:
        logits = network.layers[-1].matrix[:, EXPRESSION_LOGITS]
        blocks.append(
            np.pad(logits[:, 1:] - logits[:, :1], ((0, network.features), (0, 0))).astype(np.float64)
        )
    for columns, count, standardise in (
        (slice(0, embedding_size), settings.embedding_axes, False),
        (slice(embedding_size, None), settings.feature_axes, True),
    ):
        if count:
            found = principal_axes(descriptions[:, columns], count, standardise=standardise)[1]
            blocks.append(np.zeros((len(mean), found.shape[1])))
            blocks[-1][columns] = found / ((descriptions[:, columns] - mean[columns]) @ found).std()
    axes = np.hstack(blocks)
    points = descriptions @ axes.astype(np.float32) - mean @ axes
    labels = class_of_states(classes)[states[settled]]
    return _affine(axes @ discriminant_axes(points, labels, classes - 1, settings.shrinkage), mean)


def _fit_context(expanded: Floats, states: Int64, shrinkage: float) -> Projection:
    mean = expanded.mean(axis=0, dtype=np.float64)
    # Stills have no change at all, and a space must still be whitened.
    jitter = np.random.default_rng(0).normal(0, 0.2, expanded.shape)
    return _affine(discriminant_axes(expanded - mean + jitter, states, expanded.shape[1], shrinkage), mean)


def _affine(matrix: Float64, mean: Float64) -> Projection:
    return Projection(np.ascontiguousarray(matrix, np.float32), (-mean @ matrix).astype(np.float32))


def _expand(course: Course, projection: Projection) -> Floats:
    context = Context()
    gaps_s = [None] * len(course.time_s) if course.stills else [None, *np.diff(course.time_s).tolist()]
    points = projection.transform(course.descriptions)
    return np.array([context.step(point, gap_s) for point, gap_s in zip(points, gaps_s, strict=True)])


def _first_occupancy(states: Int64, loop: Loop) -> Float64:
    """A phase that no frame shows, as when takes end at their peak, starts from its whole class."""
    owner = class_of_states(loop.classes)
    exact = states[:, None] == np.arange(loop.states)
    return np.asarray(np.where(exact.any(axis=0), exact, owner[states, None] == owner), np.float64)


def _sequences(courses: Sequence[Course], observations: Sequence[Floats]) -> list[ConstrainedSequence]:
    """A still is a sequence of one frame."""
    sequences = []
    for course, rows in zip(courses, observations, strict=True):
        if course.stills or len(rows) == 1:
            sequences += [
                ConstrainedSequence(rows[at : at + 1], course.allowed[at], 1.0) for at in range(len(rows))
            ]
        else:
            sequences.append(
                ConstrainedSequence(rows, course.allowed, max(float(np.median(np.diff(course.time_s))), 1e-3))
            )
    return sequences


def _calibrated_weight(reader: ExpressionReader, loop: Loop, courses: Sequence[Course]) -> float:
    states = np.concatenate([course.states for course in courses])
    evidence = np.concatenate([still_evidence(reader, c.descriptions) * c.quality[:, None] for c in courses])
    settled = is_settled(states, loop.classes)
    evidence, states = evidence[settled], states[settled]
    return float(
        minimize_scalar(lambda weight: class_surprise(weight * evidence, states, loop), bounds=(0.05, 1.5)).x
    )
