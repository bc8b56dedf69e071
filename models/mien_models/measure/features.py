"""Turns each input's readings into a network's features, without a personal baseline and with one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien_models.maths.arrays import Float32, Int32, Int64, require_indices, require_shape
from mien_models.measure.depth import features as depth
from mien_models.measure.network import Mirror
from mien_models.observe.color.gabor import GABOR_SIZE
from mien_models.observe.mirroring import MIRROR_SIGNS, MIRROR_SOURCES
from mien_models.observe.readings import GABOR, GEOMETRY, SHAPE_2D, YAW, as_range_image

# The 2D shape and the yaw tell a network how the head is turned, which shifts every other measurement.
_LANDMARKS = np.r_[GEOMETRY, SHAPE_2D, YAW]


class Neutral:
    """One input's neutral reading."""

    def __init__(self, values: Float32) -> None:
        self.values = values

    @cached_property
    def shape(self) -> depth.NeutralShape:
        return depth.NeutralShape.of(as_range_image(self.values))


@dataclass(frozen=True)
class DepthFeatures:
    """Makes a network's features from depth readings."""

    @property
    def counts(self) -> tuple[int, int]:
        """How many population features there are, and how many personal ones."""
        return depth.feature_counts()

    def population(self, values: Float32) -> Float32:
        return depth.population_features(as_range_image(values))

    def personal(self, values: Float32, neutral: Neutral) -> Float32:
        return depth.personal_features(as_range_image(values), neutral.shape)


@dataclass(frozen=True)
class ColorFeatures:
    """Makes a network's features from colour readings."""

    gabor_indices: Int32  # the responses that the networks use

    def __post_init__(self) -> None:
        require_shape("the networks' Gabor indices", self.gabor_indices, None)
        require_indices("the networks' Gabor indices", self.gabor_indices, GABOR_SIZE)

    @cached_property
    def _columns(self) -> Int64:
        return np.concatenate((_LANDMARKS, GABOR.start + self.gabor_indices))

    @property
    def texture(self) -> range:
        """Where the Gabor responses lie among the features."""
        return range(len(_LANDMARKS), len(self._columns))

    @property
    def counts(self) -> tuple[int, int]:
        """How many population features there are, and how many personal ones."""
        return len(self._columns), len(self._columns) + len(_LANDMARKS)

    def mirror(self, personal: bool) -> Mirror | None:
        """How these features change in a mirror. None if a response's twin is not among them."""
        if not np.isin(MIRROR_SOURCES[self._columns], self._columns).all():
            return None
        sources, signs, first = [], [], 0
        for columns in (self._columns, _LANDMARKS)[: 1 + personal]:
            places = {column: first + at for at, column in enumerate(columns.tolist())}
            sources += [places[column] for column in MIRROR_SOURCES[columns].tolist()]
            signs.append(MIRROR_SIGNS[columns])
            first += len(columns)
        return Mirror(np.array(sources, np.int32), np.concatenate(signs))

    def population(self, values: Float32) -> Float32:
        return values[self._columns]

    def personal(self, values: Float32, neutral: Neutral) -> Float32:
        return np.concatenate(((values - neutral.values)[self._columns], values[_LANDMARKS]))
