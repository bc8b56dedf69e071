"""A recording reduced to measurements without labels, which is all that training needs of its frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from mien_models.follow.people import People
from mien_models.maths.arrays import Float32, Float64, Int64, UInt8
from mien_models.maths.pose import Pose
from mien_models.measure.baseline import Baseline, ReadingMeans
from mien_models.model import Model
from mien_models.observe.color.thumbnail import THUMBNAIL_SHAPE
from mien_models.observe.observer import Observation, Observer
from mien_models.observe.readings import VALUE_COUNTS, Reading
from mien_models.results import Face
from mien_models.vocabulary import Input, Use
from mien_sensors.frame import BadFrame, Frame

NO_FACE = -1
_MAX_FACES = 4  # as in serving


@dataclass(frozen=True, eq=False)
class Readings:
    """The largest face of each frame, one row per frame. An input that never saw a face is left out."""

    index: Int64  # in the source
    time_s: Float64
    face_ids: Int64  # or NO_FACE
    boxes: Int64  # (rows, 4)
    quality: dict[Input, Float32]  # NaN where that input had no reading
    values: dict[Input, NDArray[np.float16]]
    thumbnails: UInt8 | None = None  # (rows, *THUMBNAIL_SHAPE), where colour saw a face
    offered: tuple[Input, ...] = ()  # the inputs that were searched for faces
    # Each face that is the largest at some time, in the frames where it isn't. Its filters run there too.
    smaller: tuple["Readings", ...] = ()
    # The paper profile's (frames with a face, 600) features, by the noise added to the depth, in mm.
    motions: dict[float, Float32] = field(default_factory=dict)
    bad_frames: tuple[BadFrame, ...] = ()
    simulated: bool = False
    stills: bool = False  # the frames were read as unrelated pictures

    @classmethod
    def of(cls, index: Sequence[int], time_s: Sequence[float], seen: Mapping[int, Observation]) -> "Readings":
        """Tabulate the faces seen, which are given by row."""
        rows = len(index)
        names = [name for name in VALUE_COUNTS if any(name in one.readings for one in seen.values())]
        face_ids, boxes = np.full(rows, NO_FACE, np.int64), np.zeros((rows, 4), np.int64)
        quality = {name: np.full(rows, np.nan, np.float32) for name in names}
        values = {name: np.full((rows, VALUE_COUNTS[name]), np.nan, np.float16) for name in names}
        thumbnails = np.zeros((rows, *THUMBNAIL_SHAPE), np.uint8) if "color" in names else None
        for row, one in seen.items():
            face_ids[row], boxes[row] = one.id, one.box
            for name, reading in one.readings.items():
                quality[name][row], values[name][row] = reading.quality, reading.values
                if thumbnails is not None and reading.thumbnail is not None:
                    thumbnails[row] = reading.thumbnail
        return cls(
            np.array(index, np.int64),
            np.array(time_s, np.float64),
            face_ids,
            boxes,
            quality,
            values,
            thumbnails,
        )

    def __len__(self) -> int:
        return len(self.time_s)

    @property
    def has_face(self) -> bool:
        return bool(self.motions or self.values)

    def rows(self, name: Input) -> Int64:
        """The rows in which the input has a reading."""
        return np.flatnonzero(~np.isnan(self.quality.get(name, ())))

    def at(self, row: int) -> dict[Input, Reading]:
        """One row's readings, by input."""
        thumbnail = None if self.thumbnails is None else self.thumbnails[row]
        return {
            name: Reading(
                self.values[name][row].astype(np.float32),
                float(quality[row]),
                thumbnail=thumbnail if name == "color" else None,
            )
            for name, quality in self.quality.items()
            if not np.isnan(quality[row])
        }

    def baseline(self, rows: Iterable[int]) -> Baseline:
        """The mean face of these rows."""
        means = ReadingMeans()
        for row in rows:
            means.add(self.at(row))
        return means.baseline()

    def using(self, use: Use) -> "Readings":
        """Without the input that `use` leaves out."""
        names = [name for name in self.values if use in (name, "both")]
        return replace(
            self,
            quality={name: self.quality[name] for name in names},
            values={name: self.values[name] for name in names},
            thumbnails=self.thumbnails if "color" in names else None,
            offered=tuple(name for name in self.offered if use in (name, "both")),
            smaller=tuple(face.using(use) for face in self.smaller),
        )


def observe(frames: Iterable[Frame | BadFrame], use: Use | None = None, stills: bool = False) -> Readings:
    """Read the faces of each frame, as serving does.

    A bad frame keeps its row, without readings, and so does a frame without the image that `use` asks for.
    """
    observer = Observer(use, stills, _MAX_FACES)
    index, time_s, bad_frames, simulated = [], [], [], False
    offered: set[Input] = set()
    largest: dict[int, Observation] = {}
    smaller: dict[int, dict[int, Observation]] = defaultdict(dict)  # by face id, then row
    for row, frame in enumerate(frames):
        index.append(frame.index)
        time_s.append(frame.time_s)
        if isinstance(frame, BadFrame):
            bad_frames.append(frame)
        elif not (inputs := _inputs_of(frame, use)):
            lacking = "colour" if use == "color" else "depth"
            bad_frames.append(BadFrame(frame.index, frame.time_s, f"it has no {lacking} image"))
        else:
            offered.update(inputs)
            simulated |= frame.simulated
            for rank, seen in enumerate(observer.step(frame)):
                (smaller[seen.id] if rank else largest)[row] = _compact(seen)
    ever_largest = {seen.id for seen in largest.values()}
    return replace(
        Readings.of(index, time_s, largest),
        offered=tuple(name for name in VALUE_COUNTS if name in offered),
        smaller=tuple(
            Readings.of([index[r] for r in seen], [time_s[r] for r in seen], dict(enumerate(seen.values())))
            for face_id, seen in smaller.items()
            if face_id in ever_largest
        ),
        bad_frames=tuple(bad_frames),
        simulated=simulated,
        stills=stills,
    )


def replay(
    readings: Readings, model: Model, neutral: Baseline | None = None, stills: bool = False
) -> Iterator[Face | None]:
    """What serving would report of the largest face in each frame, without its pose; None without a face."""
    people = People(model, stills)
    if neutral:
        people.give(neutral)
    beside = defaultdict(list)
    for face in readings.smaller:
        for row, index in enumerate(face.index.tolist()):
            beside[index].append((face, row))
    for row, (index, time_s) in enumerate(
        zip(readings.index.tolist(), readings.time_s.tolist(), strict=True)
    ):
        seen = [_observation(*each) for each in ((readings, row), *beside.get(index, ()))]
        faces = people.step([one for one in seen if one.readings], time_s)
        yield faces[0] if seen[0].readings else None


def _inputs_of(frame: Frame, use: Use | None) -> list[Input]:
    images = zip(VALUE_COUNTS, (frame.depth, frame.color), strict=True)
    return [name for name, image in images if image is not None and use in (name, "both", None)]


def _compact(seen: Observation) -> Observation:
    """At the precision of the table, so that a long recording takes half the memory while it is read."""
    readings = {
        name: replace(one, values=one.values.astype(np.float16)) for name, one in seen.readings.items()
    }
    return Observation(seen.id, seen.box, seen.pose, readings, ())


def _observation(readings: Readings, row: int) -> Observation:
    box = tuple(readings.boxes[row].tolist())
    return Observation(int(readings.face_ids[row]), box, Pose(0, 0, 0), readings.at(row), ())
