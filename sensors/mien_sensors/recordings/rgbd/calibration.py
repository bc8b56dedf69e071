"""`intrinsic.json`: Open3D's camera file, with a few more keys."""

import difflib
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mien_sensors.errors import SourceError
from mien_sensors.files import read_text
from mien_sensors.frame import Intrinsics

VERSION = 1
# Open3D has version_major and version_minor for itself.
_VERSION_KEY = "mien_version"
_KEYS = (_VERSION_KEY, "width", "height", "intrinsic_matrix", "depth_scale", "fps", "simulated")
# Keys with a default that changes the results, and what other programs call them.
_OTHER_NAMES = {
    "depth_scale": r"(depth|z)?(scal(e|ing)(factor)?|units?|factor|shift|mapfactor)(mm?)?|depthscale.+",
    "fps": r"(frame)?rate|framespersecond|hz",
    "simulated": r"synthetic",
}
_MISSPELT_LIKENESS = 0.8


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
        return _from_fields(json.loads(read_text(path, limit_bytes=1 << 20), object_pairs_hook=_by_key))
    except (json.JSONDecodeError, RecursionError) as error:
        raise SourceError(f"{path} is not valid JSON ({error}). Mend it in a text editor") from error
    except (ValueError, OverflowError) as error:
        raise SourceError(f"{path}: {error}") from error


def _by_key(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Gather an object's values. Our keys may come in any letter case and with any separator."""
    ours = {_letters(key): key for key in _KEYS}
    fields: dict[str, Any] = {}
    for written, value in pairs:
        key = ours.get(_letters(written), written)
        if value is None:
            continue
        if key in _KEYS and key in fields and fields[key] != value:
            raise ValueError(f"{key} is given twice, with different values. Keep one")
        fields[key] = value
    return fields


def _letters(key: str) -> str:
    return re.sub(r"[\W_]", "", key.casefold())


def _refuse_near_misses(fields: dict[str, Any]) -> None:
    """A key that is passed over for its spelling would silently give the default."""
    for key in _OTHER_NAMES.keys() - fields.keys():
        for written in fields:
            letters = _letters(written)[:40]
            likeness = difflib.SequenceMatcher(None, letters, _letters(key)).ratio()
            shuffled = sorted(letters) == sorted(_letters(key))
            if shuffled or likeness >= _MISSPELT_LIKENESS or re.fullmatch(_OTHER_NAMES[key], letters):
                unit = ", in depth units per metre" if key == "depth_scale" else ""
                raise ValueError(f"it has {written[:40]!r}, which Mien doesn't read. Give {key}{unit}")


def _from_fields(fields: object) -> RgbdCalibration:
    if not isinstance(fields, dict):
        raise ValueError("expected one JSON object with width, height and intrinsic_matrix")
    if (version := _number({_VERSION_KEY: VERSION} | fields, _VERSION_KEY, 1, 1000)) != VERSION:
        raise ValueError(f"this Mien reads {_VERSION_KEY} {VERSION}, not {version:g}. Upgrade Mien")
    _refuse_near_misses(fields)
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
