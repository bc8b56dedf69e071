"""Reads ICT-FaceKit: its own folder of OBJ files, or the same arrays packed in one file."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from mien_models.maths.arrays import Float32, Int32
from mien_sensors.errors import InputError

PACKED_NAME = "face_model.npz"
NEUTRAL_NAME = "generic_neutral_mesh.obj"
VERTEX_COUNT = 24591  # the OBJ files go on to tear films and lashes, which are left out
REMEDY = "Get ICT-FaceKit from https://github.com/ICT-VGL/ICT-FaceKit"


@dataclass(frozen=True, slots=True)
class FaceKit:
    """ICT-FaceKit as published, in its own axes: x to the subject's left, y up, z out of the face."""

    neutral_mm: Float32  # (vertices, 3)
    triangles: Int32
    identity_mm: Float32  # (modes, vertices, 3) offsets, with N(0, 1) weights
    blendshapes_mm: dict[str, Float32]  # (vertices, 3) offsets


def read_face_kit(path: Path) -> FaceKit:
    """Read the kit from its packed file, or from the folder of its neutral OBJ, which `path` names."""
    kit = _read_packed(path) if path.suffix == ".npz" else _read_objs(path)
    if kit.neutral_mm.shape != (VERTEX_COUNT, 3):
        raise InputError(f"{path} does not have ICT-FaceKit's {VERTEX_COUNT} vertices. {REMEDY}.")
    return kit


def _read_packed(path: Path) -> FaceKit:
    try:
        with np.load(path) as packed:
            shapes = packed["expression_mm"].astype(np.float32)
            return FaceKit(
                packed["neutral_mm"],
                packed["triangles"],
                packed["identity_mm"].astype(np.float32),
                dict(zip(packed["expression_names"].tolist(), shapes, strict=True)),
            )
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} is not a packed face model ({error}). {REMEDY}.") from error


def _read_objs(neutral_path: Path) -> FaceKit:
    neutral = _vertices_mm(neutral_path)
    others = sorted(set(neutral_path.parent.glob("*.obj")) - {neutral_path})
    offsets = {path.stem: _vertices_mm(path) - neutral for path in others}
    identities = [offsets.pop(name) for name in list(offsets) if name.startswith("identity")]
    if not identities:
        raise InputError(f"{neutral_path.parent} has no identity000.obj. {REMEDY}.")
    polygons = [
        [int(corner.split(b"/")[0]) - 1 for corner in line.split()[1:]]
        for line in neutral_path.read_bytes().splitlines()
        if line.startswith(b"f ")
    ]
    fans = np.array([(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)], np.int32)
    if not len(fans):
        raise InputError(f"{neutral_path} has no faces. {REMEDY}.")
    return FaceKit(neutral, fans[fans.max(axis=1) < VERTEX_COUNT], np.stack(identities), offsets)


def _vertices_mm(path: Path) -> Float32:
    rows = [line[2:] for line in path.read_bytes().splitlines() if line.startswith(b"v ")][:VERTEX_COUNT]
    try:
        centimetres = np.array(b" ".join(rows).split(), np.float32).reshape(VERTEX_COUNT, 3)
    except ValueError as error:
        raise InputError(f"{path} does not hold {VERTEX_COUNT} readable vertices. {REMEDY}.") from error
    return centimetres * np.float32(10)
