import threading
from dataclasses import replace

import numpy as np

from mien_sensors.frame import BadFrame, ColorImage, DepthImage, Frame, Intrinsics
from mien_sensors.recordings import recorder as recorder_module
from mien_sensors.recordings.recorder import Recorder
from mien_sensors.recordings.rgbd.writer import RgbdWriter
from mien_sensors.source import SourceInfo
from tests.sensors.samples import read_all

LIVE = SourceInfo("camera", live=True, has_depth=True, has_color=True, fps=10)


def frame(index):
    return Frame(
        index, index / 10, DepthImage(np.full((4, 4), 600, np.uint16), 1, Intrinsics(4, 4, 20, 20, 2, 2), 0)
    )


def test_drops_are_counted_and_shift_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder_module, "_LAST_WRITES_S", 60)
    with Recorder(tmp_path, LIVE) as recorder:
        for each in (frame(10), frame(11), BadFrame(12, 1.2, "damaged"), frame(15)):
            recorder.add(each)
    assert (recorder.saved, recorder.dropped, recorder.unreadable) == (3, 2, 1)
    saved = read_all(tmp_path)
    assert [round(each.time_s, 6) for each in saved] == [0, 0.1, 0.5]
    assert all(each.captured_at > 1.7e9 for each in saved)


def test_a_camera_does_not_wait_for_a_slow_disk(tmp_path, monkeypatch):
    ready, write = threading.Event(), RgbdWriter.write
    monkeypatch.setattr(RgbdWriter, "write", lambda *arguments: ready.wait(60) and write(*arguments))
    monkeypatch.setattr(recorder_module, "_LAST_WRITES_S", 60)
    with Recorder(tmp_path, LIVE) as recorder:
        for index in range(100):
            recorder.add(frame(index))
        ready.set()
    assert (recorder.saved, recorder.dropped) == (60, 40)


def test_a_recording_loses_nothing(tmp_path):
    with Recorder(tmp_path, replace(LIVE, live=False)) as recorder:
        for index in range(200):
            recorder.add(frame(index))
    assert (recorder.saved, recorder.dropped) == (200, 0)


def test_a_take_begins_with_a_frame_that_has_colour(tmp_path):
    color = ColorImage(np.zeros((6, 6, 3), np.uint8), Intrinsics(6, 6, 40, 40, 3, 3), 0)
    with Recorder(tmp_path, replace(LIVE, live=False)) as recorder:
        for index, image in enumerate([None, color, None]):
            recorder.add(replace(frame(index), color=image, depth_to_color=np.eye(4)))
    assert [(each.size, bool(each.color)) for each in read_all(tmp_path)] == [((6, 6), True), ((6, 6), False)]
