"""Against the real SDK: cameras are its software devices, and recordings come from its recorder."""

import re
import sqlite3
import sys
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest

from mien_sensors.cameras.realsense import camera as camera_module
from mien_sensors.cameras.realsense import sdk
from mien_sensors.cameras.realsense.camera import find_realsense
from mien_sensors.cameras.survey import Finding
from mien_sensors.errors import SourceError
from mien_sensors.frame import Frame, Intrinsics
from mien_sensors.spec import parse_source
from tests import needs
from tests.sensors.cameras.software_camera import (
    BASELINE_MM,
    ROTATION,
    SoftwareCamera,
    plug_in,
    require_sdk,
    rs,
)
from tests.sensors.samples import read_all, write_attribute

BAG = "realsense/single_depth_color_640x480.bag"


@pytest.fixture
def running(monkeypatch):
    """Yields the source's description, and a function that pushes one frameset and reads one frame."""

    @contextmanager
    def run(camera, *others, name="realsense"):
        plug_in(monkeypatch, *others, camera)
        with parse_source(name).open_in_process() as source:
            frames = iter(source)

            def exchange(number, **options):
                camera.push(number, **options)
                return next(frames)

            yield source.info, exchange

    return run


def test_a_frame_has_both_cameras_and_the_transform_between_them(running):
    with running(SoftwareCamera()) as (info, exchange):
        frame = exchange(7)
    assert (info.live, info.has_depth, info.has_color, info.fps, info.notes) == (True, True, True, 30, ())
    assert frame.depth.intrinsics == Intrinsics(80, 48, 40, 40, 40, 24)
    assert frame.color.intrinsics.fx == pytest.approx(57.6)
    assert (frame.depth.pixels[0, 0], frame.depth.unit_mm) == (607, 1)
    assert frame.color.pixels[0, 0].tolist() == [10, 7, 200]
    assert frame.depth_to_color[:3] == pytest.approx(np.c_[ROTATION, [BASELINE_MM, 0, 0]], abs=1e-4)


def test_holding_frames_stalls_nothing(running):
    with running(SoftwareCamera()) as (_, exchange):
        held = [exchange(number) for number in range(60)]
    assert [frame.depth.pixels[0, 0] - 600 for frame in held] == list(range(60))


def test_lost_frames_leave_a_gap(running):
    with running(SoftwareCamera()) as (_, exchange):
        frames = [exchange(number) for number in (3, 4, 9)]
    assert [frame.index for frame in frames] == [0, 1, 6]
    assert frames[2].time_s == pytest.approx(0.2)


def test_stalled_colour_is_left_out_and_not_repeated(running):
    camera = SoftwareCamera()
    with running(camera) as (_, exchange):
        assert exchange(0).color
        # The SDK holds depth back for a few frames, in case its colour is only late.
        for number in range(1, 12):
            camera.push(number, color=False)
        frame = exchange(12, color=False)
    assert frame.color is None
    assert frame.depth.pixels[0, 0] > 600


def test_time_rises_when_the_clock_jumps_or_changes_domain(running):
    with running(SoftwareCamera(color_modes=())) as (info, exchange):
        now_ms = time.time() * 1000
        clocks = [(5000, "hardware_clock"), (now_ms, "global_time"), (now_ms - 9e6, "global_time")]
        frames = [exchange(n, clock_ms=clock, domain=domain) for n, (clock, domain) in enumerate(clocks)]
    assert not info.has_color
    assert [frame.time_s for frame in frames] == pytest.approx([0, 1 / 30, 2 / 30])
    assert [frame.captured_at for frame in frames] == [None, now_ms / 1000, None]


def test_a_d405_has_fine_units_and_one_sensor(running):
    with running(SoftwareCamera(unit_m=0.0001, one_sensor=True, color_format="yuyv")) as (_, exchange):
        frame = exchange(0)
    assert frame.depth.unit_mm == 0.1
    assert frame.color.pixels.shape == (48, 64, 3)
    assert frame.color.pixels[0, 0].tolist() == [76, 76, 76]


@pytest.mark.parametrize(("usb", "size", "fps"), [("3.2", (848, 480), 30), ("2.1", (640, 480), 15)])
def test_usb_2_steps_down_and_says_so(running, usb, size, fps):
    modes = ((1280, 720, 6), (848, 480, 60), (848, 480, 30), (640, 480, 30), (640, 480, 15), (424, 240, 15))
    with running(SoftwareCamera(usb=usb, depth_modes=modes, color_modes=modes)) as (info, exchange):
        frame = exchange(0)
    assert (frame.size, frame.depth.pixels.shape[::-1], info.fps) == (size, size, fps)
    assert ["on USB 2" in note for note in info.notes] == ([True] if usb == "2.1" else [])


def test_a_serial_number_chooses_the_camera(running):
    with running(SoftwareCamera("22"), SoftwareCamera("11"), name="realsense:22") as (info, exchange):
        assert exchange(0).depth
    assert info.description == "Software D435 22"


@pytest.mark.parametrize(
    ("serials", "name", "cause"),
    [
        ([], "realsense", "no RealSense camera is connected. Plug one"),
        (["11"], "realsense:22", "no camera has that serial number. Name one of realsense:11"),
        (["11", "22"], "realsense", "several cameras are connected"),
    ],
)
def test_no_fitting_camera_is_refused_without_starting(monkeypatch, serials, name, cause):
    plug_in(monkeypatch, *map(SoftwareCamera, serials))
    with pytest.raises(SourceError, match=cause):
        parse_source(name).open_in_process().__enter__()


def test_a_busy_camera(running):
    camera = SoftwareCamera()
    camera.stereo.open(camera.stereo.get_stream_profiles()[0])
    with pytest.raises(SourceError, match="Another program is using the camera"), running(camera):
        pass


def test_silence_is_reported(running, monkeypatch):
    monkeypatch.setattr(camera_module, "_STALL_S", 0.2)
    with pytest.raises(SourceError, match="sent no depth image"), running(SoftwareCamera()) as (_, exchange):
        exchange(0)
        exchange(1, depth=False)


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
    write_attribute(tmp_path / "bus/usb/devices/2-1/product", "Intel(R) RealSense(TM) Depth Camera 435")
    assert "udev rules" in next(find_realsense(tmp_path)).text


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


@pytest.fixture(scope="module")
def db3(tmp_path_factory):
    path = tmp_path_factory.mktemp("realsense") / "take.db3"
    SoftwareCamera().record(path, 90, pause_s=0.02)
    return path


def test_a_slow_reader_gets_every_frame_in_its_pair(db3):
    with parse_source(str(db3)).open() as source:
        time.sleep(0.3)
        frames = list(source)
    assert [(f.index, f.depth.pixels[0, 0] - 600, f.color.pixels[0, 0, 1]) for f in frames] == [
        (n, n, n) for n in range(90)
    ]
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(90) / 30)


def test_lost_colour_in_a_recording_is_not_replaced_by_its_neighbour(tmp_path):
    SoftwareCamera().record(tmp_path / "take.db3", 8, without_color={0, 3})
    greens = [frame.color and frame.color.pixels[0, 0, 1] for frame in read_all(tmp_path / "take.db3")]
    assert greens == [None, 1, 2, None, 4, 5, 6, 7]


def test_a_recording_of_depth_alone(tmp_path):
    SoftwareCamera(color_modes=()).record(tmp_path / "take.db3", 2)
    assert [(frame.color, frame.depth.pixels[0, 0]) for frame in read_all(tmp_path / "take.db3")] == [
        (None, 600),
        (None, 601),
    ]


def test_ranges_and_reopening(db3):
    for _ in range(3):
        assert [frame.depth.pixels[0, 0] for frame in read_all(f"{db3}@5:8")] == [605, 606, 607]
    with pytest.raises(SourceError, match="frames 0 to 89"):
        read_all(f"{db3}@90:")


def test_damage_within_a_recording_is_not_taken_for_its_end(db3, tmp_path):
    damaged = tmp_path / "damaged.db3"
    damaged.write_bytes(db3.read_bytes())
    images = (
        "SELECT m.id FROM messages m JOIN topics t ON t.id = topic_id WHERE name LIKE '%Depth%image/data%'"
    )
    with closing(sqlite3.connect(damaged)) as database, database:
        changed = database.execute(
            f"UPDATE messages SET data = substr(data, 1, 20) WHERE id = ({images} LIMIT 1 OFFSET 10)"
        )
        assert changed.rowcount == 1
    *frames, last = read_all(damaged)
    assert all(isinstance(frame, Frame) for frame in frames)
    assert "damaged" in last.error


def test_a_recording_without_frames(tmp_path):
    SoftwareCamera().record(tmp_path / "empty.db3", 0)
    with pytest.raises(SourceError, match=r"empty\.db3 holds no"):
        read_all(tmp_path / "empty.db3")


def test_a_real_d435_bag():
    require_sdk()
    (frame,) = read_all(needs.data(BAG))
    assert (frame.size, frame.depth.unit_mm) == ((640, 480), 1)
    assert (frame.depth.intrinsics.fx, frame.color.intrinsics.fx) == pytest.approx((390.43, 613.2), abs=0.01)
    assert frame.depth_to_color[0, 3] == pytest.approx(14.3, abs=0.1)


def test_an_unindexed_bag(tmp_path):
    require_sdk()
    unindexed = re.sub(rb"index_pos=.{8}", b"index_pos=" + bytes(8), needs.data(BAG).read_bytes(), flags=re.S)
    (tmp_path / "cut.bag").write_bytes(unindexed)
    with pytest.raises(SourceError, match="rosbag reindex"):
        read_all(tmp_path / "cut.bag")


@pytest.mark.parametrize("suffix", [".bag", ".db3"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_corrupt_recordings(db3, tmp_path, suffix, kept):
    whole = db3.read_bytes()
    (tmp_path / f"cut{suffix}").write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(SourceError, match=rf"cut\{suffix}: .*Copy or record it again"):
        read_all(tmp_path / f"cut{suffix}")
