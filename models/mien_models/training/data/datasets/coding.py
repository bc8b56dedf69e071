"""What a data set says about single frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mien_models.maths.arrays import Float32, Int64
from mien_models.vocabulary import AUS

UNKNOWN = -1
COLUMN_OF_AU = {int(name.removeprefix("AU")): column for column, name in enumerate(AUS)}


@dataclass(frozen=True)
class Coding:
    frames: Int64  # (n,) positions in the source, from 0, each once
    present: NDArray[np.int8]  # (n, AUs): 1, 0 or UNKNOWN
    intensity: Float32  # (n, AUs): 0 to 5, or NaN
    phases: NDArray[np.int8]  # (n,): an index into PHASES, or UNKNOWN

    @classmethod
    def blank(cls, frames: ArrayLike) -> "Coding":
        positions = np.asarray(frames, np.int64)
        shape = (len(positions), len(AUS))
        return cls(
            positions,
            np.full(shape, UNKNOWN, np.int8),
            np.full(shape, np.nan, np.float32),
            np.full(len(positions), UNKNOWN, np.int8),
        )

    def at(self, frames: Int64) -> "Coding":
        """A row for each of these frames, unknown where they weren't coded."""
        chosen = Coding.blank(frames)
        _, to, source = np.intersect1d(frames, self.frames, return_indices=True)
        chosen.present[to] = self.present[source]
        chosen.intensity[to] = self.intensity[source]
        chosen.phases[to] = self.phases[source]
        return chosen
