"""`timestamps.csv`: when each frame of an RGB-D folder was taken."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mien_sensors.errors import SourceError
from mien_sensors.files import read_text

HEADER = "frame,device_time_s,unix_time_s"


@dataclass(frozen=True, slots=True)
class Timestamp:
    """When a frame was taken, by the camera's clock and by the world's."""

    device_time_s: float
    unix_time_s: float | None = None


def format_row(frame: int, timestamp: Timestamp) -> str:
    unix_time = "" if timestamp.unix_time_s is None else f"{timestamp.unix_time_s:.6f}"
    return f"{frame},{float(timestamp.device_time_s)!r},{unix_time}"


def read_timestamps(path: Path, stems: Sequence[str]) -> list[Timestamp]:
    """Read a timestamp for each file stem, matched by number, so that deleting a frame shifts nothing."""
    try:
        return _match(_parse(read_text(path, limit_bytes=256 << 20)), stems)
    except (ValueError, csv.Error) as error:
        raise SourceError(
            f"{path}: {error}. Mend it to rows of {HEADER}, or remove it to time the frames by fps"
        ) from error


def _parse(text: str) -> dict[int, Timestamp]:
    lines = text.splitlines()
    # Spreadsheets that write a decimal comma separate with something else.
    rows_with = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    separator = max(rows_with, key=lambda mark: rows_with[mark] * (0.5 if mark == "," else 1))
    rows: dict[int, Timestamp] = {}
    columns: Sequence[int | None] = (0, 1, 2)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for raw in reader:
        cells = [cell.strip().lower() for cell in raw]
        if not any(cells):
            continue
        if header := _header_columns(cells):
            columns = header
            continue
        frame, device, unix = (cells[at] if at is not None and at < len(cells) else "" for at in columns)
        if not re.fullmatch(r"[0-9]+([.,]0*)?", frame):
            continue  # a title or a note; a frame that loses its row this way is reported by name
        number = int(_number(frame, reader.line_num))
        stamp = Timestamp(_number(device, reader.line_num), _number(unix, reader.line_num) if unix else None)
        if rows.setdefault(number, stamp) != stamp:
            raise ValueError(f"line {reader.line_num} gives frame {number} a second time")
    return rows


def _header_columns(cells: list[str]) -> tuple[int, int, int | None] | None:
    frame = next((at for at, cell in enumerate(cells) if cell.startswith("frame")), None)
    unix = next((at for at, cell in enumerate(cells) if "unix" in cell), None)
    times = [
        at for at, cell in enumerate(cells) if re.search("time|device", cell) and at not in (frame, unix)
    ]
    if frame is None or not times:
        return None
    if re.search(r"[\W_][mun]s\b", cells[times[0]]):
        raise ValueError(f"times must be in seconds, and the column is named {cells[times[0]]!r}")
    return frame, times[0], unix


def _number(cell: str, line: int) -> float:
    try:
        if math.isfinite(value := float(cell.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ValueError(f"line {line} has {cell[:40]!r} where a number belongs")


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
