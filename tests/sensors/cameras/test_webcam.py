"""No machine that runs these is sure to have a camera, so OpenCV's capture reads a file in its place."""

import sys

import cv2
import numpy as np
import pytest

from mien_sensors.cameras import webcam
from mien_sensors.cameras.survey import Finding
from mien_sensors.errors import SourceError
from mien_sensors.spec import parse_source
from tests.sensors.samples import red_corner, video, write_attribute


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    def plug(file):
        (tmp_path / "video3").touch()
        capture = cv2.VideoCapture
        monkeypatch.setattr(cv2, "VideoCapture", lambda index, _: capture({3: str(file)}[index]))

    monkeypatch.setattr(webcam, "DEVICE_FOLDER", tmp_path)
    return plug


def test_pictures_are_unmirrored_and_their_end_is_a_fault(tmp_path, plug_in):
    plug_in(video(tmp_path / "camera.mp4", range(0, 200, 33)))
    frames = []
    with (
        pytest.raises(SourceError, match="stopped sending"),
        parse_source("webcam:3").open_in_process() as source,
    ):
        frames.extend(source)
    assert (source.info.live, source.info.has_depth) == (True, False)
    assert [red_corner(frame.color.pixels) for frame in frames] == ["top left"] * 6
    assert np.all(np.diff([frame.time_s for frame in frames]) > 0)


def test_a_camera_that_will_not_open(tmp_path, plug_in):
    plug_in(tmp_path / "busy")
    with pytest.raises(SourceError, match="Close other programs"):
        parse_source("webcam:3").open_in_process().__enter__()


def test_a_missing_device_is_named(plug_in):
    with pytest.raises(SourceError, match=r"webcam:3: there is no .*video3\. Plug a camera in"):
        webcam.require_access(3)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its webcams in files")
def test_webcams_are_listed_without_their_metadata_nodes(tmp_path, monkeypatch):
    monkeypatch.setattr(webcam, "DEVICE_FOLDER", tmp_path)
    for number, index in ((0, "0"), (1, "1"), (10, "0")):
        write_attribute(tmp_path / f"class/video4linux/video{number}/index", index)
        write_attribute(tmp_path / f"class/video4linux/video{number}/name", "Lid camera")
    (tmp_path / "video0").touch()
    usable, outside_the_container = webcam.find_webcams(tmp_path)
    assert usable == Finding("webcam:0", "Lid camera", ok=True)
    assert (outside_the_container.subject, outside_the_container.ok) == ("webcam:10", False)
