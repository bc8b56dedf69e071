"""Frozen dataclasses as versioned safetensors files: data only, and checked field by field on the way in.

Arrays are tensors named by their path. Everything else is JSON in the header's `mien` entry. A field that
a later version adds has a default, which is what the files of earlier versions mean. The entry's `sha256` is
that of the whole file, with its own 64 digits set to 0.
"""

import dataclasses
import hashlib
import json
import math
import types
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import safetensors
import safetensors.numpy

from mien_models.maths.arrays import require
from mien_sensors.errors import InputError

Value = TypeVar("Value")

MAX_HEADER_BYTES = 1_000_000
# Here, where a server can read them without loading any kernel.
MAX_MODEL_BYTES = 64 * 2**20
MAX_BASELINE_BYTES = 2**20
# No stored quantity comes near this, and sums of products of such numbers stay finite.
MAX_MAGNITUDE = 1e9
_PICKLE_AND_ZIP_MARKS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"PK\x03\x04")
_REMEDY = "Copy it again from the original, or make it anew"
_DAMAGED_HEADER = f"its header is damaged. {_REMEDY}"
_BLANK_CHECKSUM = b"0" * 64
_HEADER_KEYS = {"format", "version", "sha256", "value"}


@dataclasses.dataclass(frozen=True)
class Format(Generic[Value]):
    """Writes and reads one kind of file, which holds a `root`. It reads every version up to its own."""

    name: str
    version: int
    root: type[Value]
    # Looks in the tensors of a version 1 file, which has no checksum, for the name of one that was zeroed.
    find_zeroed: Callable[[dict[str, np.ndarray]], str | None] | None = None

    def to_bytes(self, value: Value) -> bytes:
        """Write a value in the present version."""
        tensors: dict[str, np.ndarray] = {}
        header = {
            "format": self.name,
            "version": self.version,
            "sha256": _BLANK_CHECKSUM.decode(),  # before any text of a user's, so its digits are found first
            "value": _flatten(value, self.name, tensors),
        }
        blank = safetensors.numpy.save(tensors, {"mien": json.dumps(header, allow_nan=False)})
        return blank.replace(_BLANK_CHECKSUM, hashlib.sha256(blank).hexdigest().encode(), 1)

    def from_bytes(self, data: bytes, file_name: str) -> Value:
        """Read a whole file, or raise an `InputError` that names it and the field at fault."""
        with self._blaming(file_name):
            tree = self._tree(data)
            try:
                tensors = safetensors.numpy.load(data)
            except (safetensors.SafetensorError, KeyError, TypeError) as error:
                raise ValueError("it is truncated or damaged") from error
            value = typing.cast(Value, _build(self.root, tree, self.name, tensors))
            if self.find_zeroed and _header(data)["version"] == 1 and (zeroed := self.find_zeroed(tensors)):
                raise ValueError(f"it is damaged: part of {zeroed} has been zeroed. {_REMEDY}")
            return value

    def from_header(self, data: bytes, file_name: str) -> Value:
        """Read a root without arrays from a whole file. It may name only some of the fields."""
        with self._blaming(file_name):
            tree = self._tree(data)
            wanted = {name: tree.get(name) for name in typing.get_type_hints(self.root)}
            return typing.cast(Value, _build(self.root, wanted, self.name, {}))

    def _tree(self, data: bytes) -> dict[str, Any]:
        header = _header(data)
        require(header.get("format") == self.name, f"it holds a {header.get('format')!r:.40}")
        # The version has no say in this, because it may be what was damaged.
        if "sha256" in header:
            stated = str(header["sha256"]).encode()
            actual = hashlib.sha256(data.replace(stated, _BLANK_CHECKSUM, 1)).hexdigest().encode()
            require(stated == actual, f"its checksum is wrong, so it is truncated or damaged. {_REMEDY}")
        require(
            header.get("version") in range(1, self.version + 1),
            f"its format is version {header.get('version')!r:.40}, and this Mien reads up to version "
            f"{self.version}; upgrade Mien",
        )
        require("sha256" in header or header["version"] == 1, f"its checksum is missing. {_REMEDY}")
        require(set(header) <= _HEADER_KEYS and isinstance(header.get("value"), dict), _DAMAGED_HEADER)
        return typing.cast(dict[str, Any], header["value"])

    @contextmanager
    def _blaming(self, file_name: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError, OverflowError) as error:
            raise InputError(f"{file_name} is not a usable Mien {self.name}: {error}") from error


def has_checksum(data: bytes) -> bool:
    """Say whether a file that has been read would have shown damage. Those of version 1 wouldn't."""
    return "sha256" in _header(data)


def has_zero_run(values: np.ndarray, length: int) -> bool:
    """Say whether so many values in a row, in the order in which they are stored, are exactly zero."""
    return bytes(length) in (values != 0).tobytes()


def read_file(path: Path, most_bytes: int) -> bytes:
    """Read up to `most_bytes` from the start of a file, or raise `InputError`."""
    try:
        with path.open("rb") as file:
            return file.read(most_bytes)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}") from error


def _header(data: bytes) -> dict[str, Any]:
    header_bytes = int.from_bytes(data[:8], "little")
    if header_bytes > MAX_HEADER_BYTES or data[8:9] != b"{":
        require(not data.startswith(_PICKLE_AND_ZIP_MARKS), "it is a pickle or an archive")
        raise ValueError("it is another kind of file, or its start is damaged")
    require(len(data) >= 8 + header_bytes, f"it is truncated. {_REMEDY}")
    try:
        metadata = json.loads(data[8 : 8 + header_bytes]).get("__metadata__")
        ours = isinstance(metadata, dict) and isinstance(metadata.get("mien"), str)
        header = json.loads(metadata["mien"]) if ours else {}
    except ValueError:
        raise ValueError(_DAMAGED_HEADER) from None
    require(ours, "it is a file that Mien didn't write")
    require(isinstance(header, dict), _DAMAGED_HEADER)
    return typing.cast(dict[str, Any], header)


def _flatten(value: Any, path: str, tensors: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        tensors[path] = np.ascontiguousarray(value)
        return "tensor"
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    if isinstance(value, dict):
        return {key: _flatten(item, f"{path}.{key}", tensors) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_flatten(item, f"{path}.{index}", tensors) for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _build(kind: Any, node: Any, path: str, tensors: dict[str, np.ndarray]) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        (present,) = (option for option in arguments if option is not types.NoneType)
        return None if node is None else _build(present, node, path, tensors)
    if origin is np.ndarray or origin is np.typing.NDArray:
        scalar = typing.get_args(arguments[-1])[0] if origin is np.ndarray else arguments[0]
        return _tensor(typing.get_origin(scalar) or scalar, path, tensors)
    if origin is Literal:
        require(node in arguments, f"{path} must be one of {', '.join(map(str, arguments))}")
        return node
    if origin is tuple:
        require(isinstance(node, list), f"{path} must be a list")
        kinds = [arguments[0]] * len(node) if arguments[-1] is Ellipsis else arguments
        require(len(kinds) == len(node), f"{path} must have {len(kinds)} items")
        return tuple(_build(kinds[at], item, f"{path}.{at}", tensors) for at, item in enumerate(node))
    if origin is dict:
        require(isinstance(node, dict), f"{path} must be a mapping")
        return {
            _build(arguments[0], key, f"a key of {path}", tensors): _build(
                arguments[1], item, f"{path}.{key}", tensors
            )
            for key, item in node.items()
        }
    if dataclasses.is_dataclass(kind):
        return _dataclass(kind, node, path, tensors)
    if kind is float:
        require(type(node) in (int, float) and math.isfinite(node), f"{path} must be a finite number")
        require(abs(node) <= MAX_MAGNITUDE, f"{path} is beyond ±{MAX_MAGNITUDE:g}")
        return float(node)
    require(type(node) is kind, f"{path} must be of type {kind.__name__}")
    if kind is str:
        node.encode()  # JSON can spell lone surrogates, which no message could carry
    return node


def _tensor(scalar: type, path: str, tensors: dict[str, np.ndarray]) -> np.ndarray:
    require(path in tensors, f"{path} is missing")
    array = tensors[path]
    require(np.issubdtype(array.dtype, scalar), f"{path} holds {array.dtype}, not {scalar.__name__}")
    if array.dtype.kind == "f":
        require(np.isfinite(array).all(), f"{path} holds NaN or infinite values; all must be finite")
        require(float(np.abs(array).max(initial=0)) <= MAX_MAGNITUDE, f"{path} is beyond ±{MAX_MAGNITUDE:g}")
    return array.copy()  # writable and aligned, as kernels expect


def _dataclass(kind: Any, node: Any, path: str, tensors: dict[str, np.ndarray]) -> Any:
    hints = typing.get_type_hints(kind)
    stored = [field for field in dataclasses.fields(kind) if field.init]
    names = [field.name for field in stored]
    needed = {field.name for field in stored if field.default is field.default_factory is dataclasses.MISSING}
    require(
        isinstance(node, dict) and needed <= set(node) <= set(names), f"{path} must have {', '.join(names)}"
    )
    fields = {name: _build(hints[name], item, f"{path}.{name}", tensors) for name, item in node.items()}
    try:
        return kind(**fields)
    except (ValueError, IndexError) as error:
        raise ValueError(f"in {path}, {error}") from error
