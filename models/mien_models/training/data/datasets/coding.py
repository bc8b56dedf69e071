"""What a data set says about single frames."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mien_models.maths.arrays import Float32, Int64
from mien_models.maths.dbn.cases import UNKNOWN
from mien_models.vocabulary import AUS, PRESENT_INTENSITY

COLUMN_OF_AU = {int(name.removeprefix("AU")): column for column, name in enumerate(AUS)}


@dataclass(frozen=True)
class Coding:
    """The AUs, phase and class of some of a recording's frames, as far as each is known."""

    frames: Int64  # (n,) positions in the source, from 0, each once
    present: NDArray[np.int8]  # (n, AUs): 1, 0 or UNKNOWN
    intensity: Float32  # (n, AUs): 0 to 5, or NaN
    phases: NDArray[np.int8]  # (n,): an index into PHASES, or UNKNOWN
    labels: NDArray[np.object_]  # (n,): the frame's own class, or None
    strength: Float32  # (n,): how fully a frame with a class shows it, from 0 to 1

    @classmethod
    def blank(cls, frames: ArrayLike) -> "Coding":
        """A row for each of these frames, with nothing known."""
        positions = np.asarray(frames, np.int64)
        rows = len(positions)
        return cls(
            positions,
            np.full((rows, len(AUS)), UNKNOWN, np.int8),
            np.full((rows, len(AUS)), np.nan, np.float32),
            np.full(rows, UNKNOWN, np.int8),
            np.full(rows, None, np.object_),
            np.ones(rows, np.float32),
        )

    @classmethod
    def of_intensities(cls, frames: ArrayLike, intensity: Float32) -> "Coding":
        """These AU intensities, with the presence that they imply."""
        coding = cls.blank(frames)
        coding.intensity[:] = intensity
        coding.present[:] = np.where(np.isnan(intensity), UNKNOWN, intensity >= PRESENT_INTENSITY)
        return coding

    @property
    def has_labels(self) -> bool:
        return any(label is not None for label in self.labels)

    def at(self, frames: Int64) -> "Coding":
        """A row for each of these frames, unknown where they weren't coded."""
        chosen = Coding.blank(frames)
        _, to, source = np.intersect1d(frames, self.frames, return_indices=True)
        for column in fields(self):
            getattr(chosen, column.name)[to] = getattr(self, column.name)[source]
        return chosen
