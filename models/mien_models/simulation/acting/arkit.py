"""Scripts from real performances, as Live Link Face records ARKit's blendshapes."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien_models.maths.arrays import Float32, Float64
from mien_models.simulation.acting.script import Script
from mien_models.simulation.acting.stage import Stage
from mien_models.simulation.people.controls import CONTROLS, INDEX
from mien_models.simulation.person import Person
from mien_sensors.errors import InputError
from mien_sensors.files import read_text

# A control is the mean of the columns whose names begin so.
_COLUMNS = {
    "AU01": "browinnerup",
    "AU02": "browouterup",
    "AU04": "browdown",
    "AU05": "eyewide",
    "AU06": "cheeksquint",
    "AU07": "eyesquint",
    "AU09": "nosesneer",
    "AU10": "mouthupperup",
    "AU12": "mouthsmile",
    "AU14": "mouthdimple",
    "AU15": "mouthfrown",
    "AU17": "mouthshruglower",
    "AU20": "mouthstretch",
    "AU24": "mouthpress",
    "AU28": "mouthroll",
    "AU45": "eyeblink",
    "jaw": "jawopen",
    "lower_lip": "mouthlowerdown",
    "pucker": "mouthpucker",
    "funnel": "mouthfunnel",
    "puff": "cheekpuff",
    "mouth_left": "mouthleft",
    "mouth_right": "mouthright",
}
_TIMECODE_S = (3600, 60, 1, 1 / 60)  # hours, minutes, seconds and frames


@dataclass(frozen=True, slots=True)
class Performance:
    time_s: Float64  # from 0
    controls: Float32  # (rows, controls)


def read_performance(path: Path) -> Performance:
    lines = read_text(path, limit_bytes=1 << 28).lower().splitlines()
    header, *rows = [row for row in csv.reader(lines) if "".join(row).strip()] or [[]]
    columns = {
        name: [i for i, cell in enumerate(header) if cell.strip().startswith(start)]
        for name, start in _COLUMNS.items()
    }
    remedy = "Use the CSV file as Live Link Face saves it"
    if not all(columns.values()) or len(rows) < 2:
        raise InputError(f"{path} has no comma-separated ARKit blendshape curves. {remedy}.")
    try:
        time_s = np.array([row[0].split(":") for row in rows], np.float64) @ _TIMECODE_S
        values = np.array([["0", *row[1:]] for row in rows], np.float32)
    except ValueError as error:
        raise InputError(f"{path} has a row that is not a timecode and numbers. {remedy}.") from error
    if not (np.isfinite(values).all() and (np.diff(time_s) >= 0).all()):
        raise InputError(f"{path} has a value that is not finite, or timecodes out of order. {remedy}.")
    controls = np.zeros((len(rows), len(CONTROLS)), np.float32)
    for name, indices in columns.items():
        curve = values[:, indices].mean(axis=1)
        # ARKit reads a resting face as slightly active.
        rest = np.percentile(curve, 30)
        controls[:, INDEX[name]] = np.maximum(curve - rest, 0) / max(1 - rest, 0.1)
    return Performance(time_s - time_s[0], controls)


def replay(
    person: Person,
    performance: Performance,
    seed: int = 0,
    *,
    fps: float = 30,
    duration_s: float = 20,
    turn_deg: float = 15,
) -> Script:
    """Script a stretch of the performance that the seed chooses. It has AUs, and no expression labels."""
    rng = np.random.default_rng(seed)
    duration_s = min(duration_s, performance.time_s[-1])
    stage = Stage(rng, duration_s, fps)
    time_s = stage.time_s + rng.uniform(0, performance.time_s[-1] - duration_s)
    for index, curve in enumerate(performance.controls.T):
        stage.controls[:, index] = np.interp(time_s, performance.time_s, curve)
    stage.labels[:] = None
    return stage.script(person, turn_deg)
