import re
import sys

import pytest

from mien_sensors.cameras.realsense import sdk
from mien_sensors.errors import SourceError
from tests.sensors.cameras.software_camera import (
    require_sdk,
)
from tests.sensors.samples import read_all


def test_a_missing_libusb_names_its_package(tmp_path, monkeypatch):
    (tmp_path / "pyrealsense2.py").write_text(
        "raise ImportError('libusb-1.0.so.0: cannot open shared object')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pyrealsense2", raising=False)
    with pytest.raises(SourceError, match=re.escape("apt install libusb-1.0-0")):
        read_all("realsense")


def test_an_old_sdk_is_refused(monkeypatch):
    require_sdk()
    monkeypatch.setattr(sdk, "version", lambda _: "2.58.1.1")
    with pytest.raises(SourceError, match="too old"):
        sdk.load_sdk()
