"""Lays takes out as the table that the action model learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Floats
from mien_models.measure.baseline import Baseline
from mien_models.measure.features import ColorFeatures, DepthFeatures
from mien_models.measure.network import AU_INTENSITIES, AU_LOGITS, OUTPUTS, Network
from mien_models.observe.readings import GABOR, GEOMETRY, SHAPE_2D, SHAPE_3D, VALUE_COUNTS, YAW
from mien_models.training.data.datasets.coding import Coding
from mien_models.training.data.takes import Take
from mien_models.training.fit.actions.table import ActionFrames, AppearanceFrames, InputFrames, NetworkOutputs
from mien_models.training.fit.measuring import feature_rows
from mien_models.vocabulary import Input

# An input's features, with its population and personal networks.
Networks = Mapping[Input, tuple[DepthFeatures | ColorFeatures, Network, Network]]


@dataclass(frozen=True, eq=False)
class CodedTake:
    take: Take
    neutral: Baseline | None
    coding: Coding  # one row per row of the take
    held_out: bool  # for calibration alone


def action_frames(takes: Sequence[CodedTake], networks: Networks) -> ActionFrames:
    names = [name for name in networks if any(name in coded.take.values for coded in takes)]
    inputs = {}
    for name in names:
        quality = [np.nan_to_num(one.take.quality.get(name, np.zeros(len(one.take)))) for one in takes]
        population, personal = (_outputs(takes, name, networks, mode) for mode in (False, True))
        inputs[name] = InputFrames(np.concatenate(quality), population, personal)
    return ActionFrames(
        labels=np.concatenate([coded.coding.present for coded in takes]),
        intensities=np.concatenate([coded.coding.intensity for coded in takes]),
        held_out=np.concatenate([np.full(len(coded.take), coded.held_out) for coded in takes]),
        inputs=inputs,
        appearance=_appearance(takes) if "color" in names else None,
    )


def _outputs(takes: Sequence[CodedTake], name: Input, networks: Networks, personal: bool) -> NetworkOutputs:
    features, *both = networks[name]
    tables = [np.full((len(coded.take), OUTPUTS), np.nan, np.float32) for coded in takes]
    for coded, outputs in zip(takes, tables, strict=True):
        if coded.held_out:
            rows, table = feature_rows(coded.take, name, features, coded.neutral, personal)
            outputs[rows] = both[personal].run(table)[1]
    joined = np.concatenate(tables)
    return NetworkOutputs(joined[:, AU_LOGITS], joined[:, AU_INTENSITIES])


def _appearance(takes: Sequence[CodedTake]) -> AppearanceFrames:
    size = VALUE_COUNTS["color"]
    resting: list[Floats] = []
    resting_row, tables = [], []
    for coded in takes:
        tables.append(coded.take.values.get("color", np.full((len(coded.take), size), np.nan, np.float16)))
        neutral = coded.neutral.values.get("color") if coded.neutral else None
        resting_row.append(np.full(len(coded.take), -1 if neutral is None else len(resting), np.int32))
        resting += [] if neutral is None else [neutral]
    values, rests = np.concatenate(tables), np.array(resting, np.float32).reshape(-1, size)
    return AppearanceFrames(
        geometry=values[:, GEOMETRY],
        gabor=values[:, GABOR],
        shape_2d=values[:, SHAPE_2D].reshape(len(values), -1, 2),
        yaw=values[:, YAW].astype(np.float32),
        resting_geometry=rests[:, GEOMETRY],
        resting_gabor=rests[:, GABOR],
        resting_shape_3d=rests[:, SHAPE_3D].reshape(len(rests), (SHAPE_3D.stop - SHAPE_3D.start) // 3, 3),
        resting_row=np.concatenate(resting_row),
    )
