"""The parts of a row in the table of face fields, and how a row's columns are read from a message."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

Output = Literal["csv", "lsl", "osc"]
# The keys of a mapping: fixed ones, or those of the model that is in use.
Keys = Literal["classes", "aus"] | tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Column:
    """A CSV column, LSL channel or OSC address. With `each`, one for every key of a mapping."""

    name: str  # "{}" stands for the key
    _: KW_ONLY
    path: str | None = None  # such as "pose.position_mm.2". None is the row's field, and "" the whole face
    convert: Callable[[Any], object] | None = None  # the dashboard knows those of the CSV by name
    each: Keys = ()
    unit: str | None = None  # None is the row's

    def keys(self, classes: Sequence[str], aus: Sequence[str]) -> Sequence[str]:
        return classes if self.each == "classes" else aus if self.each == "aus" else self.each

    def names(self, classes: Sequence[str], aus: Sequence[str]) -> list[str]:
        return [self.name.format(key) for key in self.keys(classes, aus)] if self.each else [self.name]

    def reader(self) -> Callable[[Mapping[str, Any]], Any]:
        """Make a function that takes this column's value, or its mapping, from a message. None is unseen."""
        convert = self.convert
        field, *inner = (self.path or "").split(".")
        steps = [int(step) if step.isdecimal() else step for step in inner]

        def read(message: Mapping[str, Any]) -> Any:
            value: Any = message.get(field) if field else message
            for step in steps:
                if value is not None:
                    value = value.get(step) if isinstance(step, str) else value[step]
            return value if value is None or convert is None else convert(value)

        return read


@dataclass(frozen=True, slots=True)
class FaceField:
    """How one attribute of `Face` is published. An output that isn't mentioned carries it under its name."""

    meaning: str
    to_json: Callable[[Any], object] | None = None  # from the attribute's value, unless that is None
    _: KW_ONLY
    unit: str = "normalized"  # as LSL names it
    each: Keys = ()  # for a mapping, whose columns are NAME_KEY and whose addresses are NAME/KEY
    csv: tuple[Column, ...] | None = None
    lsl: tuple[Column, ...] | None = None  # carries only numbers
    osc: tuple[Column, ...] | None = None
    emotion: bool = False  # `--aus-only` removes it
    on_request: bool = False  # neither read nor sent unless it is named

    def columns(self, name: str, output: Output) -> list[Column]:
        """List the field's columns in one output, each with its path and unit filled in."""
        given: tuple[Column, ...] | None = getattr(self, output)
        if given is None:
            suffix = "" if not self.each else "/{}" if output == "osc" else "_{}"
            given = (Column(name + suffix, each=self.each),)
        return [
            replace(column, path=name if column.path is None else column.path, unit=column.unit or self.unit)
            for column in given
        ]

    def __get_pydantic_json_schema__(self, schema: object, describe: Callable[[Any], Any]) -> dict[str, Any]:
        return {**describe(schema), "description": self.meaning}


def in_order(columns: Sequence[Column], fixed: Sequence[tuple[str, Keys] | str]) -> list[Column]:
    """Put first the columns whose places are fixed, given by name or by name and keys. Others keep order."""
    places = {entry: place for place, entry in enumerate(fixed)}
    return sorted(columns, key=lambda one: places.get((one.name, one.each), places.get(one.name, len(fixed))))


def cell_reader(
    columns: Sequence[Column], classes: Sequence[str], aus: Sequence[str]
) -> Callable[[Mapping[str, Any]], list[Any]]:
    """Make a function that flattens a message to a value for each of the columns' names."""
    readers = [(column.reader(), column.keys(classes, aus) if column.each else None) for column in columns]

    def read_cells(message: Mapping[str, Any]) -> list[Any]:
        cells = []
        for read, keys in readers:
            if keys is None:
                cells.append(read(message))
            else:
                cells += map((read(message) or {}).get, keys)
        return cells

    return read_cells
