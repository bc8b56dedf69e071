"""`intrinsic.json`: Open3D's camera file, with a few more keys."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mien_sensors.errors import SourceError
from mien_sensors.files import read_text
from mien_sensors.frame import Intrinsics

VERSION = 1
# Open3D has version_major and version_minor for itself.
_VERSION_KEY = "mien_version"


@dataclass(frozen=True, slots=True)
class RgbdCalibration:
    """What `intrinsic.json` says about every frame of its folder."""

    intrinsics: Intrinsics
    unit_mm: float = 1.0
    fps: float = 30.0
    simulated: bool = False


def write_calibration(path: Path, calibration: RgbdCalibration) -> None:
    camera = calibration.intrinsics
    fields = {
        _VERSION_KEY: VERSION,
        "width": camera.width,
        "height": camera.height,
        "intrinsic_matrix": [camera.fx, 0, 0, 0, camera.fy, 0, camera.cx, camera.cy, 1],
        "depth_scale": 1000 / calibration.unit_mm,
        "fps": calibration.fps,
        "simulated": calibration.simulated,
    }
    path.write_text(json.dumps(fields, indent=2, default=float) + "\n", encoding="utf-8")


def read_calibration(path: Path) -> RgbdCalibration:
    """Read and check the file. Raises a `SourceError` that names the key at fault."""
    try:
        return _from_fields(json.loads(read_text(path, limit_bytes=1 << 20)))
    except (json.JSONDecodeError, RecursionError) as error:
        raise SourceError(f"{path} is not valid JSON ({error}). Mend it in a text editor") from error
    except (ValueError, OverflowError) as error:
        raise SourceError(f"{path}: {error}") from error


def _from_fields(document: object) -> RgbdCalibration:
    if not isinstance(document, dict):
        raise ValueError("expected one JSON object with width, height and intrinsic_matrix")
    # A key that is passed over for its spelling would silently give the default scale.
    fields = {key.strip().lower(): value for key, value in document.items() if value is not None}
    if (version := _number({_VERSION_KEY: VERSION} | fields, _VERSION_KEY, 1, 1000)) != VERSION:
        raise ValueError(f"this Mien reads {_VERSION_KEY} {VERSION}, not {version:g}. Upgrade Mien")
    width, height = (_number(fields, key, 1, 16384) for key in ("width", "height"))
    if not (width.is_integer() and height.is_integer()):
        raise ValueError("width and height must be whole numbers of pixels")
    simulated = fields.get("simulated", False)
    if not isinstance(simulated, bool):
        raise ValueError("simulated must be true or false, without quotes")
    return RgbdCalibration(
        _intrinsics(int(width), int(height), fields.get("intrinsic_matrix")),
        unit_mm=1000 / _number({"depth_scale": 1000} | fields, "depth_scale", 100, 1e6, " units per metre"),
        fps=_number({"fps": 30} | fields, "fps", 0.001, 10_000),
        simulated=simulated,
    )


def _intrinsics(width: int, height: int, matrix: object) -> Intrinsics:
    layout = "intrinsic_matrix must be nine numbers, column by column: [fx, 0, 0, 0, fy, 0, cx, cy, 1]"
    if not isinstance(matrix, list) or len(matrix) != 9 or not all(map(_is_number, matrix)):
        raise ValueError(layout)
    fx, _, row_major_cx, _, fy, row_major_cy, cx, cy, _ = map(float, matrix)
    if row_major_cx or row_major_cy:
        raise ValueError(f"{layout}. This one is written row by row")
    if min(fx, fy) < 10:
        raise ValueError(f"{layout}, with fx and fy in pixels, not {fx:g} and {fy:g}")
    return Intrinsics(width, height, fx, fy, cx, cy)


def _number(fields: dict[str, Any], key: str, lowest: float, highest: float, unit: str = "") -> float:
    value = fields.get(key)
    if not _is_number(value) or not lowest <= fields[key] <= highest:
        found = f"not {value!r}" if key in fields else "but is missing"
        raise ValueError(f"{key} must be a number from {lowest:g} to {highest:.0f}{unit}, {found}")
    return float(fields[key])


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
