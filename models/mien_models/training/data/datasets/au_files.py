"""A take's own table of AUs and phases, with a row for each coded frame."""

import re
from pathlib import Path

import numpy as np

from mien_models.maths.arrays import Float64, Int64
from mien_models.maths.dbn.cases import UNKNOWN
from mien_models.training.data.datasets.coding import COLUMN_OF_AU, Coding
from mien_models.training.data.datasets.tables import TableRow, read_table
from mien_models.vocabulary import MAX_INTENSITY, PHASES, PRESENT_INTENSITY
from mien_sensors.errors import InputError

TRUTH_NAME = "truth.csv"
_AU_COLUMN = re.compile(r"au([0-9]{1,2})([cr]?)")
_LAST_FRAME = 1e9


def read_au_file(path: Path) -> Coding:
    """Read a take's table of AUs and phases.

    `AU12_c` is presence and `AU12_r` intensity. `AU12` is intensity, unless all are 0 or 1.
    """
    rows = read_table(path, _is_header, "frame, and phase or AU columns such as AU12")
    # OpenFace's tables count from 1, and have a row even where there was no face.
    openface = bool(rows) and "success" in rows[0].cells
    rows = [row for row in rows if not openface or row.number("success", 0, 1) == 1]
    coding = Coding.blank(frame_numbers(path, rows, "frame", first=int(openface)) - openface)
    coding.phases[:] = [_phase(row) for row in rows]
    columns: dict[tuple[str, int], Float64] = {}
    for name in rows[0].cells:
        if (match := _AU_COLUMN.fullmatch(name)) and int(match[1]) in COLUMN_OF_AU:
            highest = 1 if match[2] == "c" else MAX_INTENSITY
            cells = [row.number(name, 0, highest, whole=match[2] == "c") for row in rows]
            columns[match[2], COLUMN_OF_AU[int(match[1])]] = np.array(cells)
    plain = np.nan_to_num([values for (kind, _), values in columns.items() if not kind])
    presence_kinds = ("c", "") if np.isin(plain, (0, 1)).all() else ("c",)
    # Presence comes last, so that it overrides what an intensity implies.
    for (kind, column), values in sorted(columns.items(), key=lambda item: item[0][0] in presence_kinds):
        known = ~np.isnan(values)
        coding.present[known, column] = values[known] >= (1 if kind in presence_kinds else PRESENT_INTENSITY)
        if kind not in presence_kinds:
            coding.intensity[:, column] = values
    return coding


def frame_numbers(path: Path, rows: list[TableRow], column: str, first: int) -> Int64:
    """Each row's frame number, which must be there, and must be no other row's."""
    if not rows:
        raise InputError(f"{path} has no rows below its header")
    lines: dict[int, int] = {}
    for row in rows:
        number = row.number(column, first, _LAST_FRAME, whole=True)
        if np.isnan(number):
            raise row.error("the frame number is missing")
        if lines.setdefault(int(number), row.line) != row.line:
            raise row.error(f"frame {number:.0f} is also on line {lines[int(number)]}. Keep one row for it")
    return np.array(list(lines), np.int64)


def _is_header(names: list[str]) -> bool:
    return "frame" in names and any(name == "phase" or _AU_COLUMN.fullmatch(name) for name in names)


def _phase(row: TableRow) -> int:
    phase = row.text("phase").casefold()
    if phase and phase not in PHASES:
        raise row.error(f"phase is {phase[:40]!r}, and must be one of {', '.join(PHASES)}")
    return PHASES.index(phase) if phase else UNKNOWN
