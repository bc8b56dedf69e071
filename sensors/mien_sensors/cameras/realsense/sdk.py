"""Loading the SDK, and putting its errors into words that name a remedy."""

import importlib
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mien_sensors.errors import SourceError

# Earlier releases read no frames from the .db3 files that this one writes, and report nothing.
_OLDEST_VERSION = (2, 59)
CAMERA_REMEDY = "Plug the camera in again, straight into a USB 3 port"
FILE_REMEDY = "The file is empty, damaged or no RealSense recording. Copy or record it again"
# The first pattern that the SDK's text matches gives the remedy.
_CAMERA_REMEDIES = {
    r"busy|in use|already (opened|streaming)|0xc00d3704": (
        "Another program is using the camera. Close it (often realsense-viewer or another mien)"
    ),
    r"permission denied|power state|access.*denied|error_access": (
        "This user may not open the camera. Install the SDK's udev rules, or give a container /dev"
    ),
    r"no such device|disconnected": "The camera was unplugged. Check its cable",
    r"": CAMERA_REMEDY,
}
_FILE_REMEDIES = {
    r"bag unindexed": "The recording was not closed properly. Repair a copy of it with `rosbag reindex`",
    r"": FILE_REMEDY,
}


def load_sdk() -> Any:
    """Import `pyrealsense2`, or raise a `SourceError` that says how to install it."""
    try:
        sdk = importlib.import_module("pyrealsense2")
    except ImportError as error:
        raise SourceError(f"the RealSense SDK can't be loaded ({error}). {_install_remedy(error)}") from error
    installed = version("pyrealsense2")
    if tuple(map(int, installed.split(".")[:2])) < _OLDEST_VERSION:
        raise SourceError(f"pyrealsense2 {installed} is too old. Run: pip install 'pyrealsense2>=2.59'")
    return sdk


def new_context(sdk: Any) -> Any:
    """Make an SDK context without DDS, which would search the network for cameras."""
    return sdk.context({"dds": {"enabled": False}})


@contextmanager
def explained(camera_or_file: str | Path) -> Iterator[None]:
    """Turn the SDK's errors into a `SourceError` with a remedy.

    The SDK raises `RuntimeError` for everything, so its text is all there is to go by.
    """
    try:
        yield
    except (RuntimeError, UnicodeDecodeError) as error:
        # The cause comes last, after the steps that failed because of it and any SQL.
        cause = " ".join(re.split(r"Reason: |reader: |(?=SQLite error)", str(error))[-1].split()).rstrip(".")
        remedies = _FILE_REMEDIES if isinstance(camera_or_file, Path) else _CAMERA_REMEDIES
        remedy = next(text for pattern, text in remedies.items() if re.search(pattern, cause, re.IGNORECASE))
        raise SourceError(f"{camera_or_file}: {cause}. {remedy}") from error


def _install_remedy(error: ImportError) -> str:
    if "libusb" in str(error):
        return "Install libusb: sudo apt install libusb-1.0-0"
    if sys.platform == "darwin":
        return "It has no macOS build: use `webcam`, or `mien push` from a Linux or Windows machine"
    return "Run: pip install 'pyrealsense2>=2.59'"
