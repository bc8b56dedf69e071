"""What a model makes of one take, set against the take's labels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Bool, Float64, Floats
from mien_models.maths.dbn.cases import UNKNOWN, Labels
from mien_models.maths.hmm.loop import APEX, ONSET, REST
from mien_models.measure.paper_model import PaperModel
from mien_models.model import Model
from mien_models.results import Face
from mien_models.training.data.datasets.coding import Coding
from mien_models.training.data.readings import replay
from mien_models.training.data.take import Take
from mien_models.vocabulary import AUS, NEUTRAL

_PEAK_S = 0.5


@dataclass(frozen=True, eq=False)
class AuAnswers:
    """What was true and what was said, as (coded frames, AUs)."""

    truth: Labels  # UNKNOWN where the AU isn't scored
    active: Bool
    probabilities: Float64  # NaN where the face was missed


@dataclass(frozen=True, eq=False)
class Score:
    """A model's answers for one take."""

    name: str
    subject: str
    label: str | None
    posterior: dict[str, float]  # for the whole take; empty if no face was found
    # What the delay counts from, and the delay: None if the label never became the top class.
    delay: tuple[str, float | None] | None = None
    apex_frames: tuple[int, int] = (0, 0)  # right, and all
    rest_frames: tuple[int, int] = (0, 0)
    aus: AuAnswers | None = None

    @property
    def answer(self) -> str | None:
        return max(self.posterior, key=self.posterior.__getitem__, default=None)


def score(take: Take, model: Model) -> Score:
    """Run a model of either profile over a take."""
    if model.paper:
        return score_motion(take, take.readings.motions.get(0.0), model.paper, model.classes)
    assert model.live
    visible = {au for name in take.readings.offered for au in model.live.actions.visible(name)}
    return score_faces(take, list(replay(take.readings, model, stills=take.stills)), visible)


def score_motion(take: Take, motion: Floats | None, model: PaperModel, classes: Sequence[str]) -> Score:
    """Classify a whole sequence with the paper profile. `motion` is None if no face was found."""
    posterior = () if motion is None else zip(classes, model.predict_proba(motion).tolist(), strict=True)
    return Score(take.name, take.subject, take.label, dict(posterior))


def score_faces(take: Take, faces: Sequence[Face | None], visible_aus: Collection[str]) -> Score:
    """Set each frame's face against the labels. An unreadable frame is left out, and a missed face is wrong.

    `visible_aus` are those that the take's inputs can see.
    """
    readings = take.readings
    rows = np.flatnonzero(~np.isin(readings.index, [bad.index for bad in readings.bad_frames]))
    faces, times_s = [faces[row] for row in rows.tolist()], readings.time_s[rows]
    coding = (take.coding or Coding.blank(())).at(readings.index[rows])
    tops = [face and max(face.expression, key=face.expression.__getitem__) for face in faces]
    right = np.array([top is not None and top == take.label for top in tops])
    apex = (coding.phases == APEX) & (take.label is not None)
    at_rest = [top for top, phase in zip(tops, coding.phases, strict=True) if phase == REST]
    return Score(
        take.name,
        take.subject,
        take.label,
        _peak_posterior(faces, times_s),
        _delay(right, times_s, coding) if take.label not in (None, NEUTRAL) and len(rows) > 1 else None,
        (int(right[apex].sum()), int(apex.sum())),
        (at_rest.count(NEUTRAL), len(at_rest)),
        _au_answers(faces, coding, visible_aus),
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


def _delay(right: Bool, times_s: Float64, coding: Coding) -> tuple[str, float | None]:
    """A right answer before the coded onset is a false alarm, and doesn't count."""
    onset, apex = (np.flatnonzero(coding.phases == phase) for phase in (ONSET, APEX))
    origin, origin_s = ("apex", times_s[apex[0]]) if len(apex) else ("start", times_s[0])
    found_s = times_s[right & (times_s >= times_s[onset[0] if len(onset) else 0])]
    return origin, float(found_s[0] - origin_s) if len(found_s) else None


def _au_answers(faces: Sequence[Face | None], coding: Coding, visible: Collection[str]) -> AuAnswers:
    """A null isn't scored. So a missed face is wrong only about AUs that a found one would have had."""
    if any(faces):
        visible = {au for face in faces if face for au, chance in face.aus.items() if chance is not None}
    rows = np.flatnonzero((coding.present != UNKNOWN).any(axis=1))
    truth = coding.present[rows]
    scored, active = np.tile([au in visible for au in AUS], (len(rows), 1)), truth == 0
    probabilities = np.full(truth.shape, np.nan)
    for at, row in enumerate(rows.tolist()):
        if face := faces[row]:
            probabilities[at] = np.array([face.aus.get(au) for au in AUS], np.float64)
            scored[at], active[at] = ~np.isnan(probabilities[at]), [au in face.active_aus for au in AUS]
    return AuAnswers(np.where(scored, truth, UNKNOWN).astype(np.int8), active, probabilities)
