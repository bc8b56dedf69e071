import sys

import pytest

from mien_sensors.cameras import survey, webcam
from mien_sensors.cameras.survey import Finding, find_realsense, find_webcams, survey_cameras
from tests.sensors.cameras.software_camera import SoftwareCamera, require_sdk, rs


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n")


@pytest.fixture
def connect(monkeypatch):
    kept = []

    def add(*cameras):
        require_sdk()
        context = rs.context({"dds": {"enabled": False}})
        kept.append(rs.pipeline(context))  # a context lists software devices only while it has a pipeline
        for camera in cameras:
            camera.device.add_to(context)
        monkeypatch.setattr(rs, "context", lambda _: context)

    return add


def test_realsense_cameras_are_listed_by_their_source_names(connect, tmp_path):
    cameras = SoftwareCamera("11"), SoftwareCamera("22", usb="2.1")
    connect(*cameras)
    first, second = sorted(find_realsense(tmp_path), key=lambda finding: finding.subject)
    assert first == Finding("realsense:11", "Software D435 on USB 3.2", ok=True)
    assert "Use a USB 3 port" in second.text


def test_a_camera_that_only_the_kernel_sees(connect, tmp_path):
    connect()
    assert "no camera is connected" in next(find_realsense(tmp_path)).text
    write(tmp_path / "bus/usb/devices/2-1/product", "Intel(R) RealSense(TM) Depth Camera 435")
    assert "udev rules" in next(find_realsense(tmp_path)).text


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its webcams in files")
def test_webcams_are_listed_without_their_metadata_nodes(tmp_path, monkeypatch):
    monkeypatch.setattr(webcam, "DEVICE_FOLDER", tmp_path)
    for number, index in ((0, "0"), (1, "1"), (10, "0")):
        write(tmp_path / f"class/video4linux/video{number}/index", index)
        write(tmp_path / f"class/video4linux/video{number}/name", "Lid camera")
    (tmp_path / "video0").touch()
    usable, outside_the_container = find_webcams(tmp_path)
    assert usable == Finding("webcam:0", "Lid camera", ok=True)
    assert (outside_the_container.subject, outside_the_container.ok) == ("webcam:10", False)


def test_a_driver_that_hangs_is_a_finding(tmp_path, monkeypatch):
    write(tmp_path / "pyrealsense2.py", "import time; time.sleep(60)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(survey, "_PATIENCE_S", 1.0)
    assert "doesn't answer" in survey_cameras()[0].text
