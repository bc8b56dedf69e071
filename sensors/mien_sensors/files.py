"""Finding the files of a recording, in any letter case and among stray ones."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from mien_sensors.errors import SourceError

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
MESH_SUFFIX = ".wrl"
INTRINSICS_NAME = "intrinsic.json"
TIMESTAMPS_NAME = "timestamps.csv"


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Return a sort key that puts `2` before `10`."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name


def numbered(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List the files with one of these lower-case suffixes, sorted by number."""
    found = (Path(entry) for entry in _entries(folder) if not entry.is_dir())
    wanted = (path for path in found if path.suffix.lower() in suffixes)
    return sorted(wanted, key=lambda path: natural_order(path.stem))


def subfolders(folder: Path) -> list[Path]:
    """List the folders within a folder, sorted by number."""
    found = (Path(entry) for entry in _entries(folder) if entry.is_dir())
    return sorted(found, key=lambda path: natural_order(path.name))


def child(folder: Path, name: str) -> Path | None:
    """Find the file or folder of this name, in any letter case."""
    return next((Path(entry) for entry in _entries(folder) if entry.name.casefold() == name.casefold()), None)


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    """Read a file, or raise `SourceError` for one that is unreadable or too large."""
    try:
        if path.stat().st_size > limit_bytes:
            raise SourceError(f"{path} is larger than the limit of {limit_bytes >> 20} MB for such a file")
        return path.read_bytes()
    except OSError as error:
        raise SourceError(f"{path} can't be read: {error.strerror}") from error


def read_text(path: Path, limit_bytes: int) -> str:
    """Read a file as `read_bytes` does, and decode it as UTF-8 with or without a byte order mark."""
    try:
        return read_bytes(path, limit_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SourceError(f"{path} is not UTF-8 text. Save it as UTF-8") from error


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """List a folder without its hidden files: on foreign disks, macOS adds a `._0.png` for a `0.png`."""
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not entry.name.startswith(".")]
    except OSError as error:
        raise SourceError(f"{folder} can't be listed: {error.strerror}") from error
