"""What a plot shows of one stream, averaged into a fixed number of columns however long the stream is."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mien.outputs.slots import Slots
from mien.protocol.messages import EpisodeMessage, FrameMessage
from mien_models.maths.arrays import Float64

MAX_COLUMNS = 2048


class _Means:
    """Column means that leave out NaN."""

    def __init__(self, rows: int) -> None:
        self._totals = np.zeros((2, rows, MAX_COLUMNS))  # sums, then counts

    def add(self, column: int, values: Sequence[float | None]) -> None:
        array = np.array(values, dtype=np.float64)
        self._totals[:, :, column] += np.nan_to_num(array), ~np.isnan(array)

    def halve(self) -> None:
        merged = self._totals[..., ::2] + self._totals[..., 1::2]
        self._totals = np.concatenate([merged, np.zeros_like(merged)], axis=-1)

    def means(self, columns: int) -> Float64:
        sums, counts = self._totals[..., :columns]
        return np.asarray(np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0))


class PlotSeries:
    """Gathers one stream's probabilities and episodes, by slot, in bounded memory."""

    def __init__(self, classes: Sequence[str], aus: Sequence[str]) -> None:
        self._classes, self._aus = classes, aus
        self._frame_count = 0
        self._frames_per_column = 1
        self._times = _Means(1)
        self._faces: defaultdict[int, _Means] = defaultdict(lambda: _Means(len(classes) + len(aus)))
        self._slots = Slots()
        self._slot_of_face: dict[int, int] = {}
        self._slot_of_episode: dict[str, int] = {}
        self.simulated = False
        self.face_ids: defaultdict[int, set[int]] = defaultdict(set)  # by slot
        self.episodes: defaultdict[int, list[tuple[str, float, float]]] = defaultdict(list)  # by slot

    def add_frame(self, frame: FrameMessage) -> None:
        if self._frame_count == MAX_COLUMNS * self._frames_per_column:
            self._frames_per_column *= 2
            for means in (self._times, *self._faces.values()):
                means.halve()
        column = self._frame_count // self._frames_per_column
        self._frame_count += 1
        self.simulated |= frame["simulated"]
        self._times.add(column, [frame["time"]])
        faces = self._slots.assign(frame)
        self._slot_of_face = {face["id"]: slot for slot, face in faces.items()}
        for slot, face in faces.items():
            self.face_ids[slot].add(face["id"])
            expression = (face["expression"][name] for name in self._classes)
            self._faces[slot].add(column, [*expression, *(face["aus"][au] for au in self._aus)])

    def add_episode(self, episode: EpisodeMessage) -> None:
        if episode["end"] is None:
            self._slot_of_episode[episode["id"]] = self._slot_of_face[episode["face"]]
        else:
            slot = self._slot_of_episode.pop(episode["id"])
            self.episodes[slot].append((episode["class"], episode["start"], episode["end"]))

    @property
    def slots(self) -> list[int]:
        return sorted(self._faces)

    def times_s(self) -> Float64:
        return np.asarray(self._times.means(self._column_count())[0])

    def probabilities(self, slot: int) -> tuple[Float64, Float64]:
        """Give a slot's means as (classes, columns) and (AUs, columns), NaN where nothing was measured."""
        means = self._faces[slot].means(self._column_count())
        return means[: len(self._classes)], means[len(self._classes) :]

    def _column_count(self) -> int:
        return math.ceil(self._frame_count / self._frames_per_column)
