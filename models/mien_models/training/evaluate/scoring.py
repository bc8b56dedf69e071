"""What a model makes of one take, set against the take's labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mien_models.maths.arrays import Float64, Int64
from mien_models.maths.hmm.loop import APEX, ONSET, REST
from mien_models.model import Model
from mien_models.results import Face
from mien_models.training.data.corpus import Sample
from mien_models.training.data.datasets.coding import UNKNOWN, Coding
from mien_models.training.data.takes import Take, replay
from mien_models.vocabulary import AUS, NEUTRAL

BINS = 10
_PEAK_S = 0.5


@dataclass(frozen=True, eq=False)
class Score:
    name: str
    subject: str
    label: str | None
    posterior: dict[str, float]  # for the whole take; empty if no face was found
    # What the delay counts from, and the delay: None if the label never became the top class.
    delay: tuple[str, float | None] | None = None
    apex_frames: tuple[int, int] = (0, 0)  # right, and all
    rest_frames: tuple[int, int] = (0, 0)
    # Frames for each AU, by its true state and then the reported one.
    au_counts: Int64 = field(default_factory=lambda: np.zeros((len(AUS), 2, 2), np.int64))
    au_bins: Float64 = field(default_factory=lambda: np.zeros((3, BINS)))

    @property
    def answer(self) -> str | None:
        return max(self.posterior, key=self.posterior.__getitem__, default=None)


def binned(probabilities: Sequence[float], happened: Sequence[bool]) -> Float64:
    """For each tenth of probability: the count, the sum of the probabilities, and how many came true."""
    bins = np.minimum(np.multiply(probabilities, BINS).astype(np.int64), BINS - 1)
    return np.array([np.bincount(bins, weights, BINS) for weights in (None, probabilities, happened)], float)


def score(sample: Sample, model: Model) -> Score:
    if model.paper:
        motion = sample.features.motions.get(0.0)
        posterior = (
            ()
            if motion is None
            else zip(model.classes, model.paper.predict_proba(motion).tolist(), strict=True)
        )
        return Score(sample.name, sample.subject, sample.label, dict(posterior))
    assert sample.features.take is not None
    return score_faces(sample, sample.features.take, list(replay(sample.features.take, model)))


def score_faces(sample: Sample, take: Take, faces: Sequence[Face | None]) -> Score:
    """A frame that couldn't be read is left out. One in which the face was missed is wrong."""
    rows = np.flatnonzero(~np.isin(take.index, [bad.index for bad in sample.features.bad_frames]))
    faces, times_s = [faces[row] for row in rows.tolist()], take.time_s[rows]
    coding = (sample.coding or Coding.blank(())).at(take.index[rows])
    tops = [face and max(face.expression, key=face.expression.__getitem__) for face in faces]
    right = np.array([top is not None and top == sample.label for top in tops])
    apex = (coding.phases == APEX) & (sample.label is not None)
    at_rest = [top for top, phase in zip(tops, coding.phases, strict=True) if phase == REST]
    return Score(
        sample.name,
        sample.subject,
        sample.label,
        _peak_posterior(faces, times_s),
        _delay(right, times_s, coding) if sample.label not in (None, NEUTRAL) and len(rows) > 1 else None,
        (int(right[apex].sum()), int(apex.sum())),
        (at_rest.count(NEUTRAL), len(at_rest)),
        *_au_tallies(faces, coding),
    )


def _peak_posterior(faces: Sequence[Face | None], times_s: Float64) -> dict[str, float]:
    """The mean over the half second that is least neutral, or over a third of a take that is shorter."""
    seen = [face for face in faces if face]
    if not seen:
        return {}
    interval_s = float(np.median(np.diff(times_s))) if len(times_s) > 1 else _PEAK_S
    width = max(1, min(round(_PEAK_S / max(interval_s, 1e-3)), len(seen) // 3))
    neutral = np.convolve([face.expression[NEUTRAL] for face in seen], np.ones(width), "valid")
    peak = seen[int(neutral.argmin()) :][:width]
    return {name: sum(face.expression[name] for face in peak) / width for name in peak[0].expression}


def _delay(right: np.ndarray, times_s: Float64, coding: Coding) -> tuple[str, float | None]:
    """A right answer before the coded onset is a false alarm, and doesn't count."""
    onset, apex = (np.flatnonzero(coding.phases == phase) for phase in (ONSET, APEX))
    origin, origin_s = ("apex", times_s[apex[0]]) if len(apex) else ("start", times_s[0])
    found_s = times_s[right & (times_s >= times_s[onset[0] if len(onset) else 0])]
    return origin, float(found_s[0] - origin_s) if len(found_s) else None


def _au_tallies(faces: Sequence[Face | None], coding: Coding) -> tuple[Int64, Float64]:
    """An AU that the evidence can't see is null, and isn't scored."""
    counts = np.zeros((len(AUS), 2, 2), np.int64)
    probabilities, happened = [], []
    for row, column in np.argwhere(coding.present != UNKNOWN).tolist():
        face, truth = faces[row], int(coding.present[row, column])
        if face is None:
            counts[column, truth, 1 - truth] += 1
        elif (probability := face.aus.get(AUS[column])) is not None:
            counts[column, truth, int(AUS[column] in face.active_aus)] += 1
            probabilities.append(probability)
            happened.append(bool(truth))
    return counts, binned(probabilities, happened)
