"""Naming whoever is in a photo."""

import hashlib
from pathlib import Path

from mien_sensors import files

_MAX_PHOTO_BYTES = 1 << 30


def stranger_in(photo: Path) -> str:
    """Name a photo's subject by its content, so that a model knows it again wherever it is moved."""
    return f"photo {hashlib.sha256(files.read_bytes(photo, _MAX_PHOTO_BYTES)).hexdigest()[:12]}"
