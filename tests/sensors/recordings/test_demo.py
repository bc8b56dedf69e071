import numpy as np

from mien_sensors.frame import ColorImage, DepthImage, Frame, Intrinsics
from mien_sensors.recordings.demo import DEMO_FOLDER, DemoRecording, write_demo
from mien_sensors.recordings.frame_range import FrameRange
from tests.sensors.samples import read_all


def test_coding_keeps_holes_exactly_and_depth_closely(tmp_path):
    camera, rng = Intrinsics.assumed(68, 64), np.random.default_rng(0)
    slope_mm = 600 + np.add.outer(np.arange(64), np.arange(68))
    depths = [((slope_mm + 10 * n) * (rng.random((64, 68)) > 0.1)).astype(np.uint16) for n in range(5)]
    color = ColorImage(np.full((64, 68, 3), (40, 120, 200), np.uint8), camera, 0)
    write_demo((Frame(0, 0, DepthImage(pixels, 1, camera, 0), color) for pixels in depths), tmp_path)
    with DemoRecording(tmp_path, FrameRange(2, 4)) as source:
        frames = list(source)
    assert [frame.index for frame in frames] == [2, 3]
    for frame in frames:
        assert np.array_equal(frame.depth.pixels == 0, depths[frame.index] == 0)
        assert np.abs(frame.depth.pixels * frame.depth.unit_mm - depths[frame.index]).mean() < 1
        assert np.abs(frame.color.pixels - color.pixels.astype(int)).max() < 6


def test_the_packaged_demo_is_small_and_marked_as_simulated():
    assert sum(path.stat().st_size for path in DEMO_FOLDER.iterdir()) <= 5_000_000
    frames = read_all("demo@30:32")
    assert [(frame.index, frame.simulated) for frame in frames] == [(30, True), (31, True)]
    assert frames[0].depth.pixels.any()
    assert frames[0].color.pixels.any()
