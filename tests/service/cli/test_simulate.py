import csv

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from mien.cli.main import app
from mien_models.observe.color.tracker import ColorTracker
from mien_models.simulation import layouts
from mien_sensors.errors import InputError
from mien_sensors.spec import parse_source
from tests import needs


def simulate(output, options=""):
    arguments = ["simulate", "-o", str(output), "--data", str(needs.data()), "--frames", "5"]
    return CliRunner().invoke(app, [*arguments, *options.split()], catch_exceptions=False)


def read(folder):
    with parse_source(str(folder)).open() as source:
        return list(source)


def test_takes_are_rgbd_folders_with_their_truth(tmp_path):
    assert simulate(tmp_path, "--subjects 2 --label Happiness --label neutral --fps 2").exit_code == 0

    takes = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*/*"))
    assert takes == [f"test-{n}/{label}/take01" for n in (0, 1) for label in ("happiness", "neutral")]
    frames = read(tmp_path / takes[0])
    with (tmp_path / takes[0] / "truth.csv").open() as file:
        truth = list(csv.DictReader(file))
    assert [frame.time_s for frame in frames] == [float(row["time"]) for row in truth] == [0, 0.5, 1, 1.5, 2]
    assert (truth[0]["expression"], truth[2]["expression"]) == ("neutral", "happiness")
    assert float(truth[2]["AU12"]) > float(truth[0]["AU12"]) + 1
    depth = frames[0].depth
    x, y, z = (float(truth[0][name]) for name in ("x_mm", "y_mm", "z_mm"))
    at_nose = round(y / z * depth.intrinsics.fy + 239.5), round(x / z * depth.intrinsics.fx + 319.5)
    assert depth.pixels[at_nose] * depth.unit_mm == pytest.approx(z, abs=7)
    assert frames[0].simulated and ColorTracker().find(frames[0].color)


def test_a_seed_gives_the_same_files_and_another_seed_other_people(tmp_path):
    options = "--subjects 1 --label fear --setting varied --use depth"
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        simulate(tmp_path / name, f"{options} --seed {seed}")
    a, b, c = (next((tmp_path / name).rglob("000003.png")) for name in "abc")
    assert a.read_bytes() == b.read_bytes() != c.read_bytes()
    assert a.parts[-5] != c.parts[-5] and not list(tmp_path.rglob("color"))


def test_a_real_size_look_alike_plays_through_the_bu4dfe_reader(tmp_path):
    simulate(tmp_path, "--layout bu4dfe --real-size --subjects 1 --label surprise")

    sequence = tmp_path / "F001" / "Surprise"
    assert cv2.imread(str(sequence / "000.jpg")).shape == (1329, 1040, 3)
    assert 30_000 < (sequence / "000.wrl").read_text().split("texCoord")[0].count("\n") < 42_000
    assert np.loadtxt(tmp_path / "BU4DFE_BND_V1.1/F001/Surprise/004.bnd").shape == (83, 4)
    frames = read(tmp_path)
    assert len(frames) == 5 and frames[0].simulated and frames[0].label == "Surprise"
    (face,) = ColorTracker().find(frames[0].color)
    x, y, z = frames[0].eyes_and_nose_mm[2]
    camera = frames[0].color.intrinsics
    marked_px = np.array([x, y]) / z * camera.fx + np.array([camera.cx, camera.cy])
    assert np.linalg.norm(face.landmarks_px[4, :2] - marked_px) < 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--label glee", "'glee' is not one of: neutral, anger"),
        ("--layout bu4dfe --label neutral", "'neutral' is not one of: anger"),
        ("--layout bu4dfe --subjects 102", "at most 101"),
        ("--layout bu4dfe --fps 30", "only to --layout rgbd"),
        ("--real-size", "only to --layout bu4dfe"),
        ("--setting kinect", "D435 at 0.6 m"),
        ("--setting webcam --use depth", "has no depth"),
        ("--data nowhere", "nowhere is not a folder.*ICT-FaceKit.*MIEN_DATA"),
    ],
)
def test_bad_options_are_explained_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        simulate(tmp_path / "out", options)
    assert not (tmp_path / "out").exists()


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    with pytest.raises(InputError, match="already exists"):
        simulate(tmp_path)
    with pytest.raises(InputError, match="can't be written"):
        simulate(tmp_path / "mine.txt" / "below")
    assert (tmp_path / "mine.txt").read_text() == "kept"


def test_an_interrupted_take_leaves_no_folder(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(layouts, "write_truth", interrupt)
    assert simulate(tmp_path, "--use depth").exit_code == 130
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
