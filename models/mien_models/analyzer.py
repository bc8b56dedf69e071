"""The one path from a frame to posteriors. It is causal, and takes constant time and memory per frame."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from mien_models.follow.face_filter import FaceFilter
from mien_models.follow.pins import Pins, ReadingMeans
from mien_models.maths.arrays import Int64
from mien_models.measure.baseline import Baseline, NoBaselineError, NoFaceError, SeveralFacesError
from mien_models.measure.depth.alignment import change_from_neutral
from mien_models.model import Model
from mien_models.observe.depth.template import face_template
from mien_models.observe.identities import REMEMBER_S
from mien_models.observe.observer import Observation, Observer
from mien_models.observe.readings import WHOLE_BANK, as_range_image
from mien_models.results import Face, FaceView
from mien_models.vocabulary import Use
from mien_sensors.errors import InputError
from mien_sensors.frame import Frame
from mien_sensors.spec import parse_source

CAPTURE_S = 0.5
_WARM_UP_FRAMES = 3


@dataclass(eq=False)
class _Person:
    filter: FaceFilter
    seen_s: float
    pinned: Baseline | None = None


@dataclass(eq=False)
class _Capture:
    face_id: int
    until_s: float
    means: ReadingMeans = field(default_factory=ReadingMeans)


class Analyzer:
    def __init__(
        self,
        model: Model,
        use: Use | None = None,
        stills: bool = False,
        max_faces: int = 4,
        neutral: Baseline | None = None,
    ) -> None:
        """`stills` treats frames as unrelated pictures. `neutral` applies to the largest face."""
        self._model, self._live = model, model.for_streams()
        self._use, self._stills, self._max_faces = use, stills, max_faces
        self._pins = Pins()
        self._sequence: str | None = None
        self.reset()
        if neutral:
            self._pins.give(neutral)

    def reset(self) -> None:
        """Face ids start again from 0. A baseline that was given or captured stays."""
        self._observer = Observer(self._use, self._stills, self._max_faces)
        self._people: dict[int, _Person] = {}
        self._seen: list[Observation] = []
        self._capture: _Capture | None = None
        self._pins.assign([], set())

    def set_model(self, model: Model) -> None:
        """Ids and baselines stay."""
        self._model, self._live = model, model.for_streams()
        for person in self._people.values():
            person.filter.set_model(model)

    def step(self, frame: Frame) -> list[Face]:
        """Largest first. Keeps no reference to the frame's pixels."""
        if self._stills or frame.sequence != self._sequence:
            self._sequence = frame.sequence
            self.reset()
        self._seen = self._observer.step(frame, self._gabor_indices())
        time_s = frame.time_s
        for seen in self._seen:
            if seen.id not in self._people:
                self._people[seen.id] = _Person(FaceFilter(self._model), time_s)
            self._people[seen.id].seen_s = time_s
        self._people = {
            key: one for key, one in self._people.items() if abs(time_s - one.seen_s) <= REMEMBER_S
        }
        if self._capture:
            self._continue_capture(self._capture, time_s)
        self._apply_pins()
        return [self._people[seen.id].filter.step(seen, time_s) for seen in self._seen]

    def views(self) -> list[FaceView]:
        """Of the faces that the last `step` returned."""
        return [self._view(seen) for seen in self._seen]

    def baseline(self, face_id: int | None = None) -> Baseline:
        if face_id is None and not self._seen and (pinned := self._pins.latest()):
            return pinned
        baseline = self._people[self._choose(face_id)].filter.baseline()
        if not baseline.values:
            raise NoBaselineError("this face has no personal baseline yet; let it rest, or capture one")
        return baseline

    def capture_baseline(self, face_id: int | None = None) -> None:
        """Takes the next half second as neutral, and pins it."""
        face_id = self._choose(face_id)
        self._capture = _Capture(face_id, self._people[face_id].seen_s + CAPTURE_S)

    @property
    def capturing(self) -> bool:
        return self._capture is not None

    def pin_baseline(self, baseline: Baseline, face_id: int | None = None) -> None:
        """With no face in view, it waits for the largest one."""
        if face_id is None and not self._seen:
            self._pins.give(baseline)
        else:
            self._pins.attach(baseline, self._choose(face_id))
        self._apply_pins()

    def forget_baseline(self, face_id: int | None = None) -> None:
        chosen = None if face_id is None and not self._seen else self._choose(face_id)
        self._pins.remove(None if face_id is None else chosen)
        for key, person in self._people.items():
            if chosen in (None, key):
                person.pinned = None
                person.filter.pin(None)

    def _choose(self, face_id: int | None) -> int:
        ids = [seen.id for seen in self._seen]
        if face_id is None and len(ids) > 1:
            raise SeveralFacesError(f"several faces are in view; name one of {', '.join(map(str, ids))}")
        if not ids or face_id not in (None, *ids):
            raise NoFaceError("no face is in view" if face_id is None else f"face {face_id} is not in view")
        return ids[0] if face_id is None else face_id

    def _gabor_indices(self) -> Int64:
        """A baseline holds the whole bank, so that it serves any model. Otherwise a part will do."""
        if self._stills:
            return self._live.gabor_indices
        return WHOLE_BANK if self._capture or self._lacks_color_baseline() else self._live.gabor_indices

    def _lacks_color_baseline(self) -> bool:
        return any(person.filter.channels["color"].neutral is None for person in self._people.values())

    def _continue_capture(self, capture: _Capture, time_s: float) -> None:
        seen = next((seen for seen in self._seen if seen.id == capture.face_id), None)
        if seen:
            capture.means.add(seen.readings)
        if seen and time_s >= capture.until_s:
            self._pins.attach(capture.means.baseline(), capture.face_id)
        if time_s >= capture.until_s or not seen:
            self._capture = None

    def _apply_pins(self) -> None:
        pinned = self._pins.assign(self._seen, set(self._people))
        for face_id, person in self._people.items():
            if person.pinned is not pinned.get(face_id):
                person.pinned = pinned.get(face_id)
                person.filter.pin(person.pinned)

    def _view(self, seen: Observation) -> FaceView:
        points_px = self._observer.points_px(seen.id)
        if "depth" not in seen.readings:
            return FaceView(seen.id, points_px, None, None)
        template = face_template()
        height_mm = np.where(template.coverage > 0, as_range_image(seen.readings["depth"].values), np.nan)
        neutral = self._people[seen.id].filter.channels["depth"].neutral
        moved_mm = (
            change_from_neutral(height_mm, as_range_image(neutral.values)) if neutral else 0 * height_mm
        )
        return FaceView(seen.id, points_px, height_mm, moved_mm)


def baseline_from_frames(frames: Iterable[Frame], use: Use | None) -> Baseline:
    """The mean of the largest face in frames that show one person at rest."""
    observer, means = Observer(use, stills=True, max_faces=4), ReadingMeans()
    for frame in frames:
        for seen in observer.step(frame)[:1]:
            means.add(seen.readings)
    if not means.baseline().values:
        raise NoFaceError("no face was found to take as the neutral baseline")
    return means.baseline()


def warm_up(model: Model) -> None:
    """Runs the demo's first frames through every kernel and every part of the model."""
    analyzer = Analyzer(model)
    with parse_source("demo").open() as source:
        frames = [frame for frame in islice(source, _WARM_UP_FRAMES) if isinstance(frame, Frame)]
    faces = []
    for frame in frames:
        faces += analyzer.step(frame)
    analyzer.capture_baseline()
    for frame in frames:
        faces += analyzer.step(replace(frame, time_s=frame.time_s + 2 * CAPTURE_S))
    analyzer.views()
    for face in faces:
        numbers = [*face.expression.values(), *face.aus.values(), *face.intensity.values()]
        if not all(number is None or math.isfinite(number) for number in numbers):
            raise InputError("the model gives numbers that are not finite on a trial frame")
