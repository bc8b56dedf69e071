"""Loading the SDK, and putting its errors into words that name a remedy."""

import importlib
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from mien_sensors.errors import SourceError

# Earlier releases read no frames from the .db3 files that this one writes, and report nothing.
_OLDEST_VERSION = (2, 59)
_REMEDIES = {
    r"busy|in use|already (opened|streaming)|0xc00d3704": (
        "Another program is using the camera. Close it (often realsense-viewer or another mien)"
    ),
    r"permission denied|power state|access.*denied|error_access": (
        "This user may not open the camera. Install the SDK's udev rules, or give a container /dev"
    ),
    r"no such device|disconnected": "The camera was unplugged. Check its cable",
    r"unindexed": "The recording was not closed properly. Repair a copy of it with `rosbag reindex`",
}


def load_sdk() -> Any:
    """The `pyrealsense2` module."""
    try:
        sdk = importlib.import_module("pyrealsense2")
    except ImportError as error:
        raise SourceError(f"the RealSense SDK can't be loaded ({error}). {_install_remedy(error)}") from error
    installed = version("pyrealsense2")
    if tuple(map(int, installed.split(".")[:2])) < _OLDEST_VERSION:
        raise SourceError(f"pyrealsense2 {installed} is too old. Run: pip install 'pyrealsense2>=2.59'")
    return sdk


def new_context(sdk: Any) -> Any:
    """Without DDS, which would search the network for cameras."""
    return sdk.context({"dds": {"enabled": False}})


@contextmanager
def explained(subject: object, usual_remedy: str) -> Iterator[None]:
    """The SDK raises `RuntimeError` for everything, so its text is all there is to go by."""
    try:
        yield
    except (RuntimeError, UnicodeDecodeError) as error:
        # The cause comes last, after the steps that failed because of it and any SQL.
        cause = " ".join(re.split(r"Reason: |reader: |(?=SQLite error)", str(error))[-1].split()).rstrip(".")
        known = (remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, cause, re.IGNORECASE))
        raise SourceError(f"{subject}: {cause}. {next(known, usual_remedy)}") from error


def _install_remedy(error: ImportError) -> str:
    if "libusb" in str(error):
        return "Install libusb: sudo apt install libusb-1.0-0"
    if sys.platform == "darwin":
        return "It has no macOS build: use `webcam`, or `mien push` from a Linux or Windows machine"
    return "Run: pip install 'pyrealsense2>=2.59'"
