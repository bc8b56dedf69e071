"""VRML 2.0 files that hold one `IndexedFaceSet`, as face scanners write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mien_sensors.errors import SourceError
from mien_sensors.files import read_bytes
from mien_sensors.jit import kernel
from mien_sensors.recordings.bu4dfe.number_lists import NumberLists

MAX_FILE_BYTES = 64 << 20
_MAX_TOKENS = 50_000
# Comments, strings, brackets and names. Numbers are passed over, unless a name asks for them.
_TOKEN = re.compile(rb'#[^\r\n]*+|"(?:[^"\\]++|\\.)*+"?|[{}\[\]]|(?<![\w.])[A-Za-z_][\w-]*+', re.DOTALL)
_SHORT_NUMBERS = re.compile(rb"[-+.,\d\seE]{0,200}(?=[\s}#])")
_FLOAT_LISTS = {(b"Coordinate", b"point"), (b"TextureCoordinate", b"point"), (b"Normal", b"vector")}
_INDEX_LISTS = {(b"IndexedFaceSet", name) for name in (b"coordIndex", b"texCoordIndex", b"normalIndex")}


@dataclass(frozen=True, slots=True)
class Mesh:
    """A textured scan, as its file holds it."""

    vertices: NDArray[np.float32]  # (n, 3) as written
    triangles: NDArray[np.int32]  # (t, 3)
    texture_points: NDArray[np.float32]  # (m, 2) from 0 to 1, with (0, 0) at the bottom left
    texture_triangles: NDArray[np.int32]  # (t, 3)
    to_scene: NDArray[np.float64]  # (3, 3): how the enclosing nodes turn and scale it
    simulated: bool  # the file opens with a `# simulated` comment


@dataclass(slots=True)
class _Node:
    kind: bytes
    rotation: list[float] = field(default_factory=lambda: [0.0, 0.0, 1.0, 0.0])
    scale: list[float] = field(default_factory=lambda: [1.0, 1.0, 1.0])


def read_mesh(path: Path) -> Mesh:
    """Read a `.wrl` file, or raise a `SourceError` that names it and the cause."""
    try:
        return parse_mesh(read_bytes(path, MAX_FILE_BYTES))
    except ValueError as error:
        raise SourceError(f"{path} is no usable mesh: {error}. Copy it again") from error


def parse_mesh(text: bytes) -> Mesh:
    """Parse the bytes of a `.wrl` file, or raise `ValueError` with the cause."""
    if not re.match(rb"(\xef\xbb\xbf)?\s*#VRML\s+V2", text[:200], re.IGNORECASE):
        raise ValueError("it doesn't begin with #VRML V2.0" if text else "it is empty")
    scene = _Scene(text)
    vertices = _points(scene.lists.get((b"Coordinate", b"point")), 3, "vertex coordinates")
    texture_points = _points(scene.lists.get((b"TextureCoordinate", b"point")), 2, "texture coordinates")
    corners = scene.lists.get((b"IndexedFaceSet", b"coordIndex"), np.empty(0, np.int32))
    texture_corners = scene.lists.get((b"IndexedFaceSet", b"texCoordIndex"), corners)
    triangles, texture_triangles = _triangulate(
        corners, len(vertices), texture_corners if len(texture_corners) else corners, len(texture_points)
    )
    simulated = re.search(rb"#\s*simulated\b", text[:200], re.IGNORECASE) is not None
    return Mesh(vertices, triangles, texture_points, texture_triangles, scene.to_scene(), simulated)


class _Scene:
    """Walks the nodes in whatever order they come, and keeps the lists that a mesh needs."""

    def __init__(self, text: bytes) -> None:
        self.lists: dict[tuple[bytes, bytes], NDArray[Any]] = {}
        self._text = text
        self._numbers = NumberLists(text)
        self._position = 0
        self._around_mesh: list[_Node] = []
        nodes, name = [_Node(b"")], b""
        for token in self._tokens():
            if token == b"{":
                nodes.append(_Node(name))
                if name == b"IndexedFaceSet":
                    if self._around_mesh:
                        raise ValueError("it holds more than one IndexedFaceSet")
                    self._around_mesh = list(nodes)
            elif token == b"}":
                if len(nodes) == 1:
                    raise ValueError("it closes a node that was never opened")
                nodes.pop()
            elif token == b"[":
                self._read_list((nodes[-1].kind, name))
            elif nodes[-1].kind == b"Transform" and token in (b"rotation", b"scale"):
                self._read_field(nodes[-1].rotation if token == b"rotation" else nodes[-1].scale)
            name = token
        if len(nodes) > 1:
            raise ValueError("it is cut short")

    def to_scene(self) -> NDArray[np.float64]:
        """Translations are left out, as the camera is placed by where the face is."""
        matrix = np.eye(3)
        for node in self._around_mesh:
            *axis, angle = node.rotation
            turn = cv2.Rodrigues(np.multiply(axis, angle / (np.linalg.norm(axis) or 1)))[0]
            matrix = matrix @ turn * node.scale
        return matrix

    def _tokens(self) -> Iterator[bytes]:
        for _ in range(_MAX_TOKENS):
            match = _TOKEN.search(self._text, self._position)
            if match is None:
                return
            self._position = match.end()
            if not match[0].startswith(b"#"):
                yield match[0]
        raise ValueError(f"it has more than {_MAX_TOKENS} names and brackets")

    def _read_list(self, key: tuple[bytes, bytes]) -> None:
        if key in self.lists:
            raise ValueError(f"it holds more than one {key[0].decode()} {key[1].decode()}")
        if key in _FLOAT_LISTS:
            self.lists[key], self._position = self._numbers.floats(self._position)
        elif key in _INDEX_LISTS:
            self.lists[key], self._position = self._numbers.indices(self._position)

    def _read_field(self, values: list[float]) -> None:
        match = _SHORT_NUMBERS.match(self._text, self._position)
        try:
            found = [float(word) for word in match[0].replace(b",", b" ").split()] if match else []
        except ValueError:
            found = []
        if len(found) != len(values) or not all(abs(value) < 1e6 for value in found):
            raise ValueError("a Transform has a malformed rotation or scale")
        values[:] = found


def _points(values: NDArray[np.float32] | None, width: int, what: str) -> NDArray[np.float32]:
    if values is None or not len(values):
        raise ValueError(f"it has no {what}")
    if len(values) % width:
        raise ValueError(f"its {what} don't come in groups of {width}")
    if not np.abs(values).max() < 1e9:
        raise ValueError(f"its {what} are out of range")
    return values.reshape(-1, width).copy()  # so that the block that it lies in can go


def _triangulate(
    corners: NDArray[np.int32], vertex_count: int, texture_corners: NDArray[np.int32], texture_count: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    for name, indices, count in (
        ("coordIndex", corners, vertex_count),
        ("texCoordIndex", texture_corners, texture_count),
    ):
        if len(indices) and not -1 <= indices.min() <= indices.max() < count:
            raise ValueError(f"its {name} names a point outside 0 to {count - 1}")
    # The last polygon may go without its -1.
    corners, texture_corners = (
        indices[:-1] if len(indices) and indices[-1] < 0 else indices
        for indices in (corners, texture_corners)
    )
    if not np.array_equal(corners < 0, texture_corners < 0):
        raise ValueError("its coordIndex and texCoordIndex list different polygons")
    present = corners >= 0
    triangle_count = np.count_nonzero(present[:-2] & present[1:-1] & present[2:])
    if not triangle_count:
        raise ValueError("it has no polygons")
    triangles, texture_triangles = np.empty((2, triangle_count, 3), np.int32)
    _fans(corners, triangles.reshape(-1))
    _fans(texture_corners, texture_triangles.reshape(-1))
    return triangles, texture_triangles


@kernel
def _fans(corners: NDArray[np.int32], triangles: NDArray[np.int32]) -> None:
    """Split each polygon into the triangles that share its first corner."""
    at, first, previous = 0, -1, -1
    for corner in corners:
        if corner < 0:
            first = previous = -1
        elif first < 0:
            first = corner
        else:
            if previous >= 0:
                triangles[np.uint64(at)] = first
                triangles[np.uint64(at + 1)] = previous
                triangles[np.uint64(at + 2)] = corner
                at += 3
            previous = corner
