"""The state folder, which keeps models, the active choice and the generated token across restarts."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_state_path

from mien_sensors.errors import InputError

_PARTIAL_SUFFIX = ".partial"


def open_state_folder(given: Path | None) -> Path:
    """Open the given state folder, or else the user's own."""
    return open_folder(given or user_state_path("mien", appauthor=False))


def open_folder(folder: Path) -> Path:
    """Make the folder, and clear what a killed process left half written."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for partial in folder.glob(f".mien-*{_PARTIAL_SUFFIX}"):
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Give a writable folder with --state-dir.") from None
    return folder


def write_atomically(path: Path, data: bytes) -> None:
    """Write a file that only its owner can read. After a power cut it is the old one or the new one."""
    descriptor, partial = tempfile.mkstemp(_PARTIAL_SUFFIX, ".mien-", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
