"""What `mien analyze`, a session and training make of folders."""

import json

import cv2
import pytest
from typer.testing import CliRunner

import mien
from mien.cli.main import app
from mien_models.training.data.extraction import Wanted, extract_source
from mien_sensors.errors import InputError
from mien_sensors.spec import parse_source
from tests import needs
from tests.sensors.samples import read_all
from tests.service.recordings import demo_frames, save


def run(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)])


def faces(result):
    return [json.loads(line)["faces"] for line in result.stdout.splitlines()]


@pytest.fixture
def photos(tmp_path):
    smile, rest = read_all("demo@90:91") + read_all("demo@0:1")
    for name, frame in (("ann", smile), ("bo", rest)):
        cv2.imwrite(tmp_path / f"{name}.png", frame.color.pixels)
    (tmp_path / "scan.pdf").touch()
    return tmp_path


def test_one_photo_does_not_carry_into_the_next(photos, caplog):
    result = run(photos)
    assert faces(result) == faces(run(photos / "ann.png")) + faces(run(photos / "bo.png"))
    assert "read as stills" in result.stderr and "scan.pdf" in result.stderr
    assert [message["faces"] for message in mien.analyze(photos)] == faces(result)
    assert "read as stills" in caplog.text and "scan.pdf" in caplog.text


def test_a_neutral_serves_every_photo_and_the_run_says_so(photos):
    result = run(photos, "--neutral", photos / "bo.png")
    assert [found[0]["pinned"] for found in faces(result)] == [True, True]
    assert "largest face in every picture" in result.stderr


def test_training_chooses_as_analysis_does(photos):
    assert extract_source(parse_source(str(photos)), Wanted(live=True), "").stills
    for path in photos.glob("*.png"):
        path.unlink()
    for frame in demo_frames(3):
        cv2.imwrite(photos / f"{frame.index}.png", frame.color.pixels)
    assert not extract_source(parse_source(str(photos)), Wanted(live=True), "").stills
    assert "read as a sequence" in run(photos).stderr
    assert "sequence" not in run(photos, "--stills").stderr


def test_a_wrong_depth_scale_ends_the_run_with_one_message(tmp_path):
    path = save(tmp_path / "take", demo_frames(2)) / "intrinsic.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"depth_scale": 400}))
    for arguments in ([path.parent], ["demo@0:1", "--neutral", path.parent]):
        result = run(*arguments)
        assert isinstance(result.exception, InputError) and not result.stdout
        assert "take: Depth and colour disagree" in str(result.exception)
        assert "depth_scale in intrinsic.json" in str(result.exception)


def test_a_hole_in_a_video_exits_with_3():
    result = run(f"{needs.data('awkward/hole.mkv')}@44:48")
    assert (result.exit_code, [bool(found) for found in faces(result)]) == (3, [False, True, True, True])
