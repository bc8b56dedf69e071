"""Trains the default model's four measuring networks."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from mien_models.maths.arrays import Float32, Floats
from mien_models.measure.features import ColorFeatures, DepthFeatures
from mien_models.measure.network import AU_INTENSITIES, AU_LOGITS, EXPRESSION_LOGITS, OUTPUTS, Network
from mien_models.observe.depth.range_image import LIVE_GRID
from mien_models.observe.readings import GABOR
from mien_models.training.data.takes import Take
from mien_models.training.default.data import Filmed
from mien_models.training.fit.measuring import feature_rows
from mien_models.training.fit.network_fitting import Schedule, fit_network
from mien_models.vocabulary import EXPRESSIONS, PRESENT_INTENSITY, Input

_RESPONSES_PER_OUTPUT = 48
_DEPTH_COPIES = 4
# Below the first strength a face still counts as neutral, and above the second as its class.
_CLASS_FROM_STRENGTH = (0.15, 0.55)


def targets_of(filmed: Filmed) -> Float32:
    targets = np.full((len(filmed.take), OUTPUTS), np.nan, np.float32)
    shown = np.interp(filmed.strength, _CLASS_FROM_STRENGTH, (0, 1))
    for row, label in enumerate(filmed.labels):
        if label is not None:
            shares = targets[row, EXPRESSION_LOGITS]
            shares[:] = 0
            shares[0] = 1 - shown[row]
            shares[EXPRESSIONS.index(label)] += shown[row]
    targets[:, AU_LOGITS] = np.where(
        np.isnan(filmed.intensities), np.nan, filmed.intensities >= PRESENT_INTENSITY
    )
    targets[:, AU_INTENSITIES] = filmed.intensities
    return targets


def choose_responses(people: Sequence[Filmed]) -> ColorFeatures:
    """The Gabor responses whose change from rest goes most with some class or AU."""
    changes, targets = [], []
    for filmed in people:
        rows = filmed.take.rows("color")
        if len(rows) > 1:
            responses = filmed.take.values["color"][rows, GABOR].astype(np.float32)
            changes.append(responses - responses.mean(axis=0))
            targets.append(targets_of(filmed)[rows, : AU_LOGITS.stop])
    change, target = np.concatenate(changes), np.concatenate(targets)
    relevance = np.abs(np.nan_to_num(target - np.nanmean(target, axis=0)).T @ change) / change.std(axis=0)
    best = np.argsort(-relevance, axis=1, kind="stable")[:, :_RESPONSES_PER_OUTPUT]
    return ColorFeatures(np.unique(best).astype(np.int32))


def training_table(
    people: Sequence[Filmed], name: Input, features: DepthFeatures | ColorFeatures, personal: bool, seed: int
) -> tuple[Floats, Float32]:
    random = np.random.default_rng(seed)
    tables, targets = [], []
    for filmed in people:
        wanted = targets_of(filmed)
        for take in _reshaped(filmed.take, random) if name == "depth" else [filmed.take]:
            # A baseline may be a single noisy still or the mean of many frames.
            resting = random.permutation(filmed.rest_rows)[
                : random.choice((1, 2, max(filmed.rest_rows - 1, 1)))
            ]
            rows, table = feature_rows(take, name, features, take.baseline(resting), personal)
            fresh = ~np.isin(rows, resting)
            tables.append(table[fresh].astype(np.float16))
            targets.append(wanted[rows[fresh]])
    return np.concatenate(tables), np.concatenate(targets)


def fit_measuring_network(
    people: Sequence[Filmed], name: Input, features: DepthFeatures | ColorFeatures, personal: bool, seed: int
) -> Network:
    schedule = Schedule(epochs=5)
    if isinstance(features, ColorFeatures):
        # Landmarks come from networks that know real faces. Texture is only as true as the renderer.
        schedule = Schedule((256, 192, 96), epochs=30, input_noise=0.2, doubtful=features.texture)
    return fit_network(*training_table(people, name, features, personal, seed), schedule, seed)


def _reshaped(take: Take, random: np.random.Generator) -> list[Take]:
    """Other people for the price of none: the range images mirrored, smoothly warped and flattened."""
    if "depth" not in take.values:
        return []
    size = LIVE_GRID.columns, LIVE_GRID.rows
    images = take.values["depth"].astype(np.float32).reshape(len(take), LIVE_GRID.rows, LIVE_GRID.columns)
    x_mm, y_mm = LIVE_GRID.coordinates_mm()
    copies = []
    for copy in range(_DEPTH_COPIES):
        across, down, relief = (
            cv2.resize(random.normal(size=(4, 3)), size, interpolation=cv2.INTER_CUBIC) for _ in "xyz"
        )
        from_x_mm = (-1) ** copy * x_mm * random.lognormal(0, 0.04) + 1.0 * across
        from_y_mm = y_mm * random.lognormal(0, 0.05) + 1.5 * down
        columns = ((from_x_mm - LIVE_GRID.left_mm) / LIVE_GRID.pitch_mm).astype(np.float32)
        rows = ((from_y_mm - LIVE_GRID.top_mm) / LIVE_GRID.pitch_mm).astype(np.float32)
        # The nearest cell, so that holes don't grow.
        warped = np.array(
            [
                cv2.remap(image, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
                for image in images
            ]
        )
        heights_mm = warped * random.lognormal(-0.04, 0.08) + 1.5 * relief
        copies.append(replace(take, values={"depth": heights_mm.reshape(len(take), -1).astype(np.float16)}))
    return copies
