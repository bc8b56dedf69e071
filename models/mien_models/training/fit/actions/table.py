"""What the action model learns from: one row per frame, with AUs in the order of `vocabulary.AUS`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Bool, Float32, Float64, Floats, Int32, Int64, require, require_shape
from mien_models.maths.dbn.cases import Labels
from mien_models.vocabulary import AUS, Input

# An AU is learned from no fewer frames with it, and without it.
MIN_EXAMPLES = 10

# Columns of AUs, by input and by whether the baseline is personal.
MeasurableAus = Mapping[Input, Mapping[bool, Sequence[int]]]


@dataclass(frozen=True)
class NetworkOutputs:
    """A network's (rows, AUs) outputs. Only held-out rows are read, and a row of NaN has none."""

    logits: Floats
    intensities: Floats


@dataclass(frozen=True)
class InputFrames:
    """What one input measured in each row."""

    quality: Floats  # (rows,), 0 where the input has no reading
    population: NetworkOutputs
    personal: NetworkOutputs


@dataclass(frozen=True)
class AppearanceFrames:
    """The colour readings of each row, and the neutral faces that they are compared with."""

    geometry: Floats  # (rows, measurements)
    gabor: Floats  # (rows, the whole bank)
    shape_2d: Floats  # (rows, 28, 2)
    yaw: Floats  # (rows,) degrees
    resting_geometry: Floats  # (neutral faces, measurements)
    resting_gabor: Floats  # (neutral faces, the whole bank)
    resting_shape_3d: Floats  # (neutral faces, 28, 3)
    resting_row: Int32  # (rows,) each frame's neutral face, or -1

    def features(self, rows: Int64, responses: Int32, personal: bool) -> Float32:
        """What the stumps read: the geometry, then the given Gabor responses."""
        values = np.hstack([self.geometry[rows], self.gabor[np.ix_(rows, responses)]], dtype=np.float32)
        if personal:
            rests = self.resting_row[rows]
            values -= np.hstack([self.resting_geometry[rests], self.resting_gabor[np.ix_(rests, responses)]])
        return values

    def coordinates(self, rows: Int64, personal: bool) -> Float32:
        """What the shapes' Gaussians read."""
        shapes = [self.shape_2d[rows]]
        if personal:
            shapes.append(self.resting_shape_3d[self.resting_row[rows]])
        return np.hstack([s.reshape(len(s), s.shape[1] * s.shape[2]) for s in shapes], dtype=np.float32)


@dataclass(frozen=True)
class ActionFrames:
    """Every row's labels and measurements."""

    labels: Labels  # (rows, AUs)
    intensities: Floats  # (rows, AUs), 0 to 5, NaN where unknown
    held_out: Bool  # (rows,) people for calibration alone, whom the networks were not trained on
    inputs: dict[Input, InputFrames]
    appearance: AppearanceFrames | None

    def __post_init__(self) -> None:
        require_shape("the AU labels", self.labels, None, len(AUS))
        require(("color" in self.inputs) == (self.appearance is not None), "appearance goes with colour")

    def readable(self, name: Input, personal: bool) -> Bool:
        """The rows that an input measured under this kind of baseline."""
        rows = self.inputs[name].quality > 0
        if personal and name == "color" and self.appearance is not None:
            rows &= self.appearance.resting_row >= 0
        return rows

    def outputs(self, name: Input, personal: bool) -> NetworkOutputs:
        return self.inputs[name].personal if personal else self.inputs[name].population

    def calibration_rows(self, name: Input, personal: bool) -> Int64:
        """The held-out rows for which this input's network has an output."""
        has_output = np.isfinite(self.outputs(name, personal).logits).all(axis=1)
        return np.flatnonzero(self.held_out & has_output & self.readable(name, personal))

    def log_odds(self, name: Input, personal: bool) -> Float64:
        """How common each AU is in the rows for calibration."""
        labels = self.labels[self.calibration_rows(name, personal)]
        return np.asarray(np.log(((labels == 1).sum(axis=0) + 0.5) / ((labels == 0).sum(axis=0) + 0.5)))


def has_both_states(labels: Labels, at_least: int) -> Bool:
    """For each AU, whether it is present in at least so many rows, and absent in as many."""
    return np.asarray(np.minimum((labels == 1).sum(axis=0), (labels == 0).sum(axis=0)) >= at_least)
