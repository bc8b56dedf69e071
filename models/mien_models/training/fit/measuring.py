"""Runs a take through the features and networks that serving uses, many frames at a time."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float32, Int64
from mien_models.measure.features import ColorFeatures, DepthFeatures, Neutral
from mien_models.measure.network import Network
from mien_models.model import LiveModel
from mien_models.training.data.take import Take
from mien_models.vocabulary import Input


@dataclass(frozen=True)
class InputNetworks:
    """One input's features, with the networks that measure them without a personal baseline and with one."""

    features: DepthFeatures | ColorFeatures
    population: Network
    personal: Network

    def network(self, personal: bool) -> Network:
        return self.personal if personal else self.population


Networks = Mapping[Input, InputNetworks]


def networks_of(live: LiveModel) -> dict[Input, InputNetworks]:
    """A model's features and networks, without what reads them."""
    return {
        name: InputNetworks(features, part.population.network, part.personal.network)
        for name, (features, part) in live.inputs.items()
    }


def feature_rows(
    take: Take, name: Input, features: DepthFeatures | ColorFeatures, personal: bool
) -> tuple[Int64, Float32]:
    """The rows that this input can measure under this kind of baseline, and their features."""
    rows, neutral = take.readings.rows(name), take.neutral
    if not len(rows) or (personal and (neutral is None or name not in neutral.values)):
        return rows[:0], np.zeros((0, features.counts[personal]), np.float32)
    readings = take.readings.values[name][rows].astype(np.float32)
    if personal and neutral:
        resting = Neutral(neutral.values[name])
        return rows, np.array([features.personal(values, resting) for values in readings])
    return rows, np.array([features.population(values) for values in readings])
