"""`timestamps.csv`: when each frame of an RGB-D folder was taken."""

import csv
import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from mien_sensors.errors import SourceError
from mien_sensors.files import read_text

HEADER = "frame,device_time_s,unix_time_s"
# How a column's name may spell its unit, and how many of that unit make a second.
_PER_SECOND = {
    r"ms|msecs?|millis?|millisec(ond)?s?": 1e3,
    r"[uμ]s|[uμ]secs?|micros?|microsec(ond)?s?": 1e6,
    r"ns|nsecs?|nanos?|nanosec(ond)?s?": 1e9,
    r"s|secs?|seconds?": 1.0,
    r"mins?|minutes?": 1 / 60,
    r"h|hrs?|hours?": 1 / 3600,
}
# The usual step between frames, in periods of the folder's fps. Beyond these, the unit must be another.
_SHORTEST_STEP = 0.01
_LONGEST_STEP = 400.0
_LONGEST_STEP_WITHOUT_UNIT = 25.0
_LONGEST_PAUSE_S = 86_400.0
_LATEST_UNIX_TIME_S = 1e10  # the year 2286. Milliseconds have been past this since 1970
_LARGEST_DEVICE_TIME_S = 1e12


@dataclass(frozen=True, slots=True)
class Timestamp:
    """When a frame was taken, by the camera's clock and by the world's."""

    device_time_s: float
    unix_time_s: float | None = None


@dataclass(frozen=True, slots=True)
class _Columns:
    """Where a row holds each value, and in which unit. None is a unit that the header doesn't name."""

    frame: int = 0
    device: int = 1
    unix: int | None = 2
    device_per_second: float | None = None
    unix_per_second: float | None = None


def format_row(frame: int, timestamp: Timestamp) -> str:
    unix_time = "" if timestamp.unix_time_s is None else f"{timestamp.unix_time_s:.6f}"
    return f"{frame},{float(timestamp.device_time_s)!r},{unix_time}"


def read_timestamps(path: Path, stems: Sequence[str], fps: float) -> list[Timestamp]:
    """Read a timestamp for each file stem, matched by number, so that deleting a frame shifts nothing."""
    try:
        return parse_timestamps(read_text(path, limit_bytes=256 << 20), stems, fps)
    except (ValueError, csv.Error) as error:
        raise SourceError(
            f"{path}: {error}. Mend it to rows of {HEADER}, or remove it to time the frames by fps"
        ) from error


def parse_timestamps(text: str, stems: Sequence[str], fps: float) -> list[Timestamp]:
    """Parse the file's text, or raise `ValueError` or `csv.Error`. `fps` tells a wrong unit."""
    rows, columns = _parse(text)
    stamps = _match(rows, stems)
    _check_unit(rows, columns, fps)
    return stamps


def _parse(text: str) -> tuple[dict[int, Timestamp], _Columns]:
    lines = text.splitlines()
    # Spreadsheets that write a decimal comma separate with something else.
    rows_with = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    separator = max(rows_with, key=lambda mark: rows_with[mark] * (0.5 if mark == "," else 1))
    rows: dict[int, Timestamp] = {}
    columns, width = _Columns(), math.inf
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for raw in reader:
        cells, line = [cell.strip() for cell in raw], reader.line_num
        if header := _header_columns(cells):
            columns, width = header, len(cells)
            continue
        frame = _cell(cells, columns.frame)
        if not re.fullmatch(r"[0-9]{1,18}([.,]0*)?", frame):
            continue  # a title or a note; a frame that loses its row this way is reported by name
        if any(cell for at, cell in enumerate(cells) if at >= width):
            raise ValueError(f"line {line} has more cells than the header, perhaps from a decimal comma")
        number, stamp = int(re.split("[.,]", frame)[0]), _timestamp(cells, columns, line)
        if rows.setdefault(number, stamp) != stamp:
            raise ValueError(f"line {line} gives frame {number} a second time")
    return rows, columns


def _header_columns(cells: list[str]) -> _Columns | None:
    names = [re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).casefold() for cell in cells]
    times = [at for at, name in enumerate(names) if _names_a_time(name)]
    counters = (
        at
        for pattern in ("frame", "index|idx|image|number")
        for at, name in enumerate(names)
        if re.match(pattern, name) and at not in times
    )
    frame = next(counters, None)
    if frame is None or not times:
        return None
    unix = next((at for at in times if re.search("unix|epoch", names[at])), None)
    device = next((at for at in times if at != unix), times[0])
    return _Columns(frame, device, unix, _unit(names[device]), None if unix is None else _unit(names[unix]))


def _names_a_time(name: str) -> bool:
    # A unit is enough, unless it is one such as the min of depth_min.
    return bool(re.search("time|device|unix|epoch", name)) or (_unit(name) or 0) >= 1


def _unit(name: str) -> float | None:
    words = re.findall(r"[^\W\d_]+", name)
    named = (count for unit, count in _PER_SECOND.items() for word in words if re.fullmatch(unit, word))
    return next(named, None)


def _cell(cells: list[str], at: int | None) -> str:
    return cells[at] if at is not None and at < len(cells) else ""


def _timestamp(cells: list[str], columns: _Columns, line: int) -> Timestamp:
    device, unix = _cell(cells, columns.device), _cell(cells, columns.unix)
    device_time_s = _number(device, line) / (columns.device_per_second or 1)
    if abs(device_time_s) > _LARGEST_DEVICE_TIME_S:
        raise ValueError(f"line {line} has {device[:40]}, too large for seconds. {_name_the_unit('device')}")
    unix_time_s = _number(unix, line) / (columns.unix_per_second or 1) if unix else None
    if not 0 <= (unix_time_s or 0) < _LATEST_UNIX_TIME_S:
        raise ValueError(f"line {line} has {unix[:40]}, no Unix time in seconds. {_name_the_unit('unix')}")
    return Timestamp(device_time_s, unix_time_s)


def _name_the_unit(clock: str) -> str:
    return f"For milliseconds, head the column {clock}_time_ms"


def _number(cell: str, line: int) -> float:
    # float() alone would take 1_0, and the digits of any script.
    written = re.fullmatch(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?", cell)
    if not written or not math.isfinite(value := float(cell.replace(",", "."))):
        raise ValueError(f"line {line} has {cell[:40]!r} where a number belongs")
    return value


def _match(rows: dict[int, Timestamp], stems: Sequence[str]) -> list[Timestamp]:
    # Rows 0 to n - 1 for n files count them in order, however the files are named.
    counted = rows.keys() == set(range(len(stems)))
    stamps: list[Timestamp] = []
    for position, stem in enumerate(stems):
        digits = re.findall(r"[0-9]+", stem)
        stamp = rows.get(position if counted else int(digits[-1]) if digits else -1)
        if stamp is None:
            raise ValueError(f"there is no row for image {stem}")
        if stamps and stamp.device_time_s <= stamps[-1].device_time_s:
            raise ValueError(f"the device time of image {stem} is not later than that of the one before")
        stamps.append(stamp)
    return stamps


def _check_unit(rows: dict[int, Timestamp], columns: _Columns, fps: float) -> None:
    """Refuse times whose steps are nothing like the frame rate, as milliseconds taken for seconds are."""
    steps_s = [rows[b].device_time_s - rows[a].device_time_s for a, b in pairwise(sorted(rows))]
    step_s = statistics.median_low(steps_s or [1 / fps])
    longest = _LONGEST_STEP if columns.device_per_second else _LONGEST_STEP_WITHOUT_UNIT
    if not _SHORTEST_STEP < step_s * fps < longest:
        raise ValueError(
            f"its frames would be {step_s:.3g} s apart in a recording of {fps:g} fps, so its unit is in "
            f"doubt. {_name_the_unit('device')}. If the times are right, set fps in the calibration file"
        )
    for before, after in pairwise(sorted(rows)):
        if rows[after].device_time_s - rows[before].device_time_s > max(_LONGEST_PAUSE_S, longest / fps):
            raise ValueError(f"frame {after} comes more than a day after frame {before}")
