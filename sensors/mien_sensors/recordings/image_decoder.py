"""Decoding image files."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mien_sensors.errors import SourceError
from mien_sensors.files import read_bytes

_MAX_FILE_BYTES = 256 << 20


def read_color(path: Path) -> NDArray[np.uint8]:
    """Read an image as upright 8-bit BGR, whether it is grey, has alpha or has an EXIF orientation."""
    return _decode(path, cv2.IMREAD_COLOR)


def read_color_halved(path: Path) -> NDArray[np.uint8]:
    """Read an image as BGR at half its width and height, ignoring its EXIF orientation."""
    return _decode(path, cv2.IMREAD_REDUCED_COLOR_2 | cv2.IMREAD_IGNORE_ORIENTATION)


def read_depth(path: Path) -> NDArray[np.uint16]:
    """Read a 16-bit, one-channel image, and refuse any other."""
    pixels = _decode(path, cv2.IMREAD_UNCHANGED)
    if pixels.dtype != np.uint16 or pixels.ndim != 2:
        raise SourceError(
            f"{path} is not a 16-bit, one-channel image. Save the depth readings, not a picture of them"
        )
    return pixels


def _decode(path: Path, flags: int) -> NDArray[Any]:
    # From memory, because cv2.imread can't open every name on Windows.
    encoded = np.frombuffer(read_bytes(path, _MAX_FILE_BYTES), np.uint8)
    try:
        pixels = cv2.imdecode(encoded, flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise SourceError(f"{path} can't be decoded: it is cut short, damaged or no image. Copy it again")
    return pixels
