"""Runs a take through the features and networks that serving uses, many frames at a time."""

import numpy as np

from mien_models.maths.arrays import Float32, Int64
from mien_models.measure.baseline import Baseline
from mien_models.measure.features import ColorFeatures, DepthFeatures, Neutral
from mien_models.training.data.takes import Take
from mien_models.vocabulary import Input


def feature_rows(
    take: Take, name: Input, features: DepthFeatures | ColorFeatures, neutral: Baseline | None, personal: bool
) -> tuple[Int64, Float32]:
    """The rows that this input can measure under this kind of baseline, and their features."""
    rows = take.rows(name)
    if not len(rows) or (personal and (neutral is None or name not in neutral.values)):
        return rows[:0], np.zeros((0, features.counts[personal]), np.float32)
    readings = take.values[name][rows].astype(np.float32)
    if personal and neutral:
        resting = Neutral(neutral.values[name])
        return rows, np.array([features.personal(values, resting) for values in readings])
    return rows, np.array([features.population(values) for values in readings])
