import shutil

import cv2
import pytest

from mien_sensors import files
from mien_sensors.recordings.image_run import why_no_sequence
from tests import needs
from tests.sensors.samples import scene


def saved(folder, stems, pictures=None):
    paths = [folder / f"{stem}.png" for stem in stems]
    for number, path in enumerate(paths):
        cv2.imwrite(path, pictures[number] if pictures else scene(0, number))
    return paths


@pytest.mark.parametrize(
    "stems",
    [
        "8 9 10 11",
        "S005_001_00000001 S005_001_00000002 S005_001_00000003",
        "f010_cam2 f015_cam2 f020_cam2",
        "0008 0009 0010 0012 0013",
        "1305031102.975304 1305031103.011214 1305031103.043211",
    ],
)
def test_a_numbered_run_of_moving_pictures_is_a_sequence(tmp_path, stems):
    assert why_no_sequence(saved(tmp_path, stems.split())) is None


@pytest.mark.parametrize("stems", ["ann bo cy", "1 2 cover", "ann1 bo2 cy3", "1 4 5 9 20", "1_1 1_2 2_1 2_2"])
def test_other_names_are_stills_however_alike_the_pictures(tmp_path, stems):
    assert "names" in why_no_sequence(saved(tmp_path, stems.split()))


def test_one_picture_of_another_size_makes_stills(tmp_path):
    pictures = [scene(0, size=(64, 48) if number != 17 else (128, 96)) for number in range(30)]
    assert "sizes" in why_no_sequence(saved(tmp_path, range(30), pictures))


@pytest.mark.parametrize("of_each", [1, 2, 3])
def test_a_numbered_run_of_unrelated_pictures_is_stills(tmp_path, of_each):
    pictures = [scene(number // of_each) for number in range(24)]
    assert "unrelated" in why_no_sequence(saved(tmp_path, range(24), pictures))


def test_a_cut_or_a_damaged_file_leaves_a_sequence(tmp_path):
    paths = saved(tmp_path, range(9), [scene(number // 5, number) for number in range(9)])
    paths[1].write_bytes(b"")
    assert why_no_sequence(paths) is None


@pytest.mark.parametrize("name", ["fairface/val", "london/neutral", "raf-au/aligned", "masks"])
def test_real_photos_are_stills_even_when_renumbered(tmp_path, name):
    photos = files.numbered(needs.data(name), files.IMAGE_SUFFIXES)
    assert why_no_sequence(photos)
    assert why_no_sequence([shutil.copy(one, tmp_path / f"{n}.jpg") for n, one in enumerate(photos[:12])])


@pytest.mark.parametrize("name", ["truedepth-head-turn/color", "far-person/color"])
def test_real_frames_are_a_sequence(name):
    assert why_no_sequence(files.numbered(needs.data(name), files.IMAGE_SUFFIXES)) is None
