import pytest

from mien_sensors.errors import InputError
from tests.sensors.samples import read_all, rgbd_folder


@pytest.mark.parametrize(
    ("frames", "expected"), [("@1:3", [1, 2]), ("@3:", [3, 4]), ("@:2", [0, 1]), ("@4:99", [4])]
)
def test_a_range_keeps_the_positions_and_times_of_the_whole(tmp_path, frames, expected):
    chosen = read_all(f"{rgbd_folder(tmp_path, 'abcde')}{frames}")
    assert [frame.index for frame in chosen] == expected
    assert [frame.time_s for frame in chosen] == [index / 30 for index in expected]
    assert [frame.depth.pixels[0, 0] - 600 for frame in chosen] == expected


def test_a_range_past_the_end_says_how_long_the_recording_is(tmp_path):
    with pytest.raises(InputError, match="frames 0 to 2"):
        read_all(f"{rgbd_folder(tmp_path)}@3:5")
