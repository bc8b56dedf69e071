"""CSV files as spreadsheets save them: any usual separator, a byte-order mark, titles and blank rows."""

import csv
import io
import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mien_sensors.errors import InputError
from mien_sensors.files import read_text

_MAX_BYTES = 64 << 20
_MAX_ROWS_ABOVE_HEADER = 50


@dataclass(frozen=True)
class TableRow:
    """One row of a table, which knows its place for error messages."""

    path: Path
    line: int
    cells: dict[str, str]  # by column name, in lower case and with only its letters and digits

    def text(self, *columns: str) -> str:
        """The cell under the first of these names that the table has, or ""."""
        return next((self.cells[column] for column in columns if column in self.cells), "")

    def number(self, column: str, low: float, high: float, *, whole: bool = False) -> float:
        """The cell as a number within these bounds, or NaN if it is empty."""
        cell = self.text(column)
        if cell.lower() in ("", "na", "n/a", "#n/a", "nan", "null"):
            return math.nan
        try:
            value = float(cell.replace(",", "."))
        except ValueError:
            value = math.nan
        grouped = re.fullmatch(r"[0-9]{1,3}[.,][0-9]{3}", cell)  # 1,000 may be one or a thousand
        if not low <= value <= high or (whole and (grouped or not value.is_integer())):
            kind = "plain whole number" if whole else "number"
            raise self.error(f"{column} is {cell[:40]!r}, and must be a {kind} from {low:g} to {high:g}")
        return value

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")


def read_table(path: Path, is_header: Callable[[list[str]], bool], header: str) -> list[TableRow]:
    """The rows below the first one that `is_header` accepts. `header` describes that row for the user."""
    text = read_text(path, _MAX_BYTES)
    for separator in ",;\t|":
        lines = _lines(path, text, separator)
        for _, cells in itertools.islice(lines, _MAX_ROWS_ABOVE_HEADER):
            if is_header(names := _names(cells)):
                return _rows(path, names, lines)
    raise InputError(f"{path} has no header row. It needs {header}")


def _lines(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for raw in reader:
            if any(cells := [cell.strip() for cell in raw]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Save it as CSV") from error


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.casefold()) for cell in cells]


def _rows(path: Path, names: list[str], lines: Iterator[tuple[int, list[str]]]) -> list[TableRow]:
    named = [name for name in names if name]
    if len(set(named)) < len(named):
        raise InputError(f"{path} has two columns of the same name. Rename or remove one")
    rows = []
    for line, cells in lines:
        row = TableRow(path, line, dict(zip(names, cells + [""] * len(names), strict=False)))
        if any(cells[len(names) :]):
            raise row.error(
                "there are more cells than columns. Put quotes round a cell with a separator in it"
            )
        if not cells[0].startswith("# ") and _names(cells) != names:
            rows.append(row)
    return rows
