"""The state folder, which keeps models, the active choice and the generated token across restarts."""

import os
import secrets
from pathlib import Path

from platformdirs import user_state_path

from mien.holding import clear_abandoned, hold, rename_held
from mien_sensors.errors import InputError

_PARTIAL_SUFFIX = ".partial"


def open_state_folder(given: Path | None) -> Path:
    """Open the given state folder, or else the user's own."""
    return open_folder(given or user_state_path("mien", appauthor=False))


def open_folder(folder: Path) -> Path:
    """Make the folder, and clear what a killed process left half written. Other servers may be using it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        clear_abandoned(folder, f".mien-*{_PARTIAL_SUFFIX}")
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Give a writable folder with --state-dir.") from None
    return folder


def write_atomically(path: Path, data: bytes) -> None:
    """Write a file that only its owner can read. After a power cut it is the old one or the new one."""
    partial = path.with_name(f".mien-{secrets.token_hex(8)}{_PARTIAL_SUFFIX}")
    try:
        with hold(partial, "xb", permissions=0o600) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            rename_held(file, partial, path)
    finally:
        partial.unlink(missing_ok=True)
