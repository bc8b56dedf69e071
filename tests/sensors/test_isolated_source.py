import subprocess
import sys
import threading
import time
from functools import partial

import psutil
import pytest

from mien_sensors.errors import SourceError
from mien_sensors.isolated_source import IsolatedRecording, IsolatedSource
from mien_sensors.spec import parse_source
from tests import needs
from tests.sensors.cameras.fake_cameras import FakeCamera
from tests.sensors.children import hang_holding_the_gil
from tests.sensors.samples import read_all, rgbd_folder


def isolated(stall_s=20, stop=None, **behaviour):
    return IsolatedSource(partial(FakeCamera, **behaviour), "fake", stall_s, stop)


def test_frames_cross_whole_and_the_process_ends_with_the_source():
    with isolated() as source:
        frame = next(iter(source))
        child = psutil.Process(int(source.info.description))
        assert child != psutil.Process()
    assert frame.color.pixels.shape == (240, 320, 3)
    assert (frame.color.pixels == frame.index).all()
    assert not child.is_running()


def test_a_slow_caller_gets_the_newest_frame_and_then_the_failure():
    with isolated(fault="error", after_frames=40, fps=1000) as source:
        frames = []
        with pytest.raises(SourceError, match="unplugged"):
            for frame in source:
                frames.append(frame.index)
                time.sleep(0.5)
    assert frames[-1] == 39
    assert len(frames) < 10


@pytest.mark.parametrize(("fault", "cause"), [("hang", "sent nothing for 0.5 s"), ("crash", "process died")])
def test_a_driver_that_hangs_or_crashes_is_reported_and_removed(fault, cause):
    with pytest.raises(SourceError, match=cause), isolated(0.5, fault=fault, after_frames=30) as source:
        list(source)
    assert not psutil.pid_exists(int(source.info.description))


def test_a_frozen_process_is_reported_and_removed():
    with pytest.raises(SourceError, match="sent nothing"), isolated(0.5) as source:
        for _ in source:
            psutil.Process(int(source.info.description)).suspend()
    assert not psutil.pid_exists(int(source.info.description))


def test_a_stop_ends_the_wait_for_a_frame():
    stop = threading.Event()
    with isolated(stop=stop, fps=0.01) as source:
        threading.Timer(0.2, stop.set).start()
        assert list(source) == []


def test_a_stop_ends_the_wait_for_a_camera_to_open():
    stop, before = threading.Event(), set(psutil.Process().children())
    threading.Timer(0.5, stop.set).start()
    with pytest.raises(KeyboardInterrupt):
        IsolatedSource(hang_holding_the_gil, "fake", 20, stop).__enter__()
    assert set(psutil.Process().children()) <= before


def test_a_recording_waits_for_a_slow_caller_and_ends_without_an_error(tmp_path):
    folder = rgbd_folder(tmp_path, [f"{number:02d}" for number in range(40)])
    with IsolatedSource(parse_source(str(folder)).open_in_process, "take", 20) as source:
        time.sleep(0.5)
        frames = list(source)
    assert [frame.index for frame in frames] == list(range(40))
    for frame, original in zip(frames, read_all(folder), strict=True):
        assert (frame.depth.pixels == original.depth.pixels).all()


def test_a_recording_that_always_crashes_its_reader_names_the_frame():
    indices, crashing = [], partial(FakeCamera, fault="crash", live=False)
    with (
        pytest.raises(SourceError, match=r"take\.bag crashes its reader at frame 3.*@:3"),
        IsolatedRecording(crashing, "take.bag") as source,
    ):
        indices.extend(frame.index for frame in source)
    assert indices == [0, 1, 2]


def test_a_script_without_a_main_guard_runs_once_and_keeps_its_output_to_itself(tmp_path):
    (tmp_path / "script.py").write_text(
        f"import sys; sys.path.append({str(needs.ROOT)!r}); print('started', flush=True)\n"
        "from mien_sensors.isolated_source import IsolatedSource\n"
        "from tests.sensors.cameras.fake_cameras import FakeCamera\n"
        "with IsolatedSource(FakeCamera, 'fake', 20) as camera:\n"
        "    print(next(iter(camera)).size)\n"
    )
    result = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert result.stdout.splitlines() == ["started", "(320, 240)"]
    assert result.stderr.strip() == "a driver's chatter on standard output"
