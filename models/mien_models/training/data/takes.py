"""A recording reduced to its main face's readings, which is all that training and evaluation need of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from mien_models.follow.people import People
from mien_models.maths.arrays import Float32, Float64, Int64
from mien_models.maths.pose import Pose
from mien_models.measure.baseline import Baseline, ReadingMeans
from mien_models.model import Model
from mien_models.observe.observer import Observation, Observer
from mien_models.observe.readings import VALUE_COUNTS, Reading
from mien_models.results import Face
from mien_models.vocabulary import Input, Use
from mien_sensors.frame import BadFrame, Frame


@dataclass(frozen=True, eq=False)
class Take:
    """One row per frame. An input that never saw the face is left out."""

    index: Int64  # in the source
    time_s: Float64
    quality: dict[Input, Float32]  # NaN where that input had no reading
    values: dict[Input, NDArray[np.float16]]

    def __len__(self) -> int:
        return len(self.time_s)

    def rows(self, name: Input) -> Int64:
        """Those in which the input has a reading."""
        return (
            np.flatnonzero(~np.isnan(self.quality[name])) if name in self.quality else np.zeros(0, np.int64)
        )

    def readings(self, row: int) -> dict[Input, Reading]:
        return {
            name: Reading(self.values[name][row].astype(np.float32), float(quality[row]))
            for name, quality in self.quality.items()
            if not np.isnan(quality[row])
        }

    def baseline(self, rows: Iterable[int]) -> Baseline:
        means = ReadingMeans()
        for row in rows:
            means.add(self.readings(row))
        return means.baseline()

    def using(self, use: Use) -> "Take":
        names = [name for name in self.values if use in (name, "both")]
        return Take(
            self.index, self.time_s, {n: self.quality[n] for n in names}, {n: self.values[n] for n in names}
        )

    def save(self, file: Path | BinaryIO) -> None:
        arrays = {f"quality_{name}": quality for name, quality in self.quality.items()}
        arrays |= {f"values_{name}": values for name, values in self.values.items()}  # type: ignore[misc]
        np.savez(file, index=self.index, time_s=self.time_s, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Take":
        with np.load(path, allow_pickle=False) as stored:
            names = [name for name in VALUE_COUNTS if f"values_{name}" in stored]
            quality = {name: stored[f"quality_{name}"] for name in names}
            return cls(stored["index"], stored["time_s"], quality, {n: stored[f"values_{n}"] for n in names})


def observe(frames: Iterable[Frame | BadFrame], use: Use | None = None, stills: bool = False) -> Take:
    """Reads the largest face of each frame, as serving does. A bad frame keeps its row, without readings."""
    observer = Observer(use, stills, max_faces=4)
    indices, times_s = [], []
    found: dict[Input, dict[int, tuple[float, NDArray[np.float16]]]] = {}
    for row, frame in enumerate(frames):
        indices.append(frame.index)
        times_s.append(frame.time_s)
        for seen in observer.step(frame)[:1] if isinstance(frame, Frame) else ():
            for name, reading in seen.readings.items():
                found.setdefault(name, {})[row] = reading.quality, reading.values.astype(np.float16)
    names = [name for name in VALUE_COUNTS if name in found]
    quality = {name: np.full(len(indices), np.nan, np.float32) for name in names}
    values = {name: np.full((len(indices), VALUE_COUNTS[name]), np.nan, np.float16) for name in names}
    for name, rows in found.items():
        for row, both in rows.items():
            quality[name][row], values[name][row] = both
    return Take(np.array(indices, np.int64), np.array(times_s, np.float64), quality, values)


def replay(
    take: Take, model: Model, neutral: Baseline | None = None, stills: bool = False
) -> Iterator[Face | None]:
    """What serving would report in each frame, without box and pose; None where no face was found."""
    people = People(model, stills)
    if neutral:
        people.give(neutral)
    for row, time_s in enumerate(take.time_s.tolist()):
        readings = take.readings(row)
        seen = [Observation(0, (0, 0, 0, 0), Pose(0, 0, 0), readings, ())] if readings else []
        yield next(iter(people.step(seen, time_s)), None)
