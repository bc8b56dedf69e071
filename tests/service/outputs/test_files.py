import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from mien.outputs.files import message_file
from mien.outputs.openface_csv import openface_angles
from mien.outputs.staging import staged
from mien_models.maths.pose import Pose
from mien_models.vocabulary import AUS, EXPRESSIONS
from mien_sensors.errors import InputError
from tests.service.made_up import face, message

MESSAGES = [message(0, face(0), face(3, "fear")), message(1), message(2, error='cut, "short"\nhere')]


def written(path, messages, classes=EXPRESSIONS):
    with message_file(path, classes, AUS, force=False) as write:
        for one in messages:
            write(one)
    return path


def test_json_formats(tmp_path):
    assert json.loads(written(tmp_path / "a.json", MESSAGES).read_bytes()) == MESSAGES
    assert json.loads(written(tmp_path / "none.json", []).read_bytes()) == []
    assert (
        list(map(json.loads, written(tmp_path / "a.JSONL", MESSAGES).read_bytes().splitlines())) == MESSAGES
    )


def test_csv_has_a_row_for_each_face_and_frame(tmp_path):
    table = pd.read_csv(written(tmp_path / "a.csv", MESSAGES))
    assert list(table.columns[:5]) == ["frame", "face_id", "timestamp", "confidence", "success"]
    assert table[["frame", "face_id", "success"]].values.tolist() == [
        [1, 0, 1],
        [1, 3, 1],
        [2, 0, 0],
        [3, 0, 0],
    ]
    first = table.iloc[0]
    assert [first.pose_Tx, first.pose_Ty, first.pose_Tz] == [12.0, -30.5, 604.1]
    assert [first.AU12_r, first.AU12_c, first.AU06_c, first.p_AU12, first.p_happiness] == [
        3.5,
        1,
        0,
        0.95,
        0.9,
    ]
    assert list(table.expression[:2]) == ["happiness", "fear"]
    assert table.AU45_c.isna().all() and table.AU12_r[2:].isna().all()
    assert table.error.fillna("").tolist() == ["", "", "", 'cut, "short"\nhere']


def test_csv_labels_stay_text_in_a_spreadsheet(tmp_path):
    shown = face(expression={"neutral": 0.1, "=1+1": 0.9})
    sent = message(0, shown, file="a;@SUM(1).png", model="-x")
    row = pd.read_csv(written(tmp_path / "a.csv", [sent], ["neutral", "=1+1"])).iloc[0]
    assert (row.expression, row.file, row.model, row["p_=1+1"]) == ("'=1+1", "a;'@SUM(1).png", "'-x", 0.9)


def test_aus_only_csv_has_no_emotion_columns(tmp_path):
    table = pd.read_csv(written(tmp_path / "a.csv", [message(0, face(), aus_only=True)], classes=()))
    assert not {"expression", "phase", "label", "p_happiness"} & set(table.columns) and table.AU12_c[0] == 1


def test_openface_angles_give_the_same_rotation_in_its_order():
    for yaw, pitch, roll in np.random.default_rng(0).uniform(-60, 60, (50, 3)):
        angles = openface_angles({"yaw": yaw, "pitch": pitch, "roll": roll})
        expected = Pose(yaw, pitch, roll).rotation()
        np.testing.assert_allclose(Rotation.from_euler("XYZ", angles).as_matrix(), expected, atol=1e-12)


def test_openface_counts_chin_down_and_image_left_as_positive():
    level = {"yaw": 0, "pitch": 0, "roll": 0}
    assert openface_angles(level | {"pitch": 30}) == pytest.approx((-np.pi / 6, 0, 0))
    assert openface_angles(level | {"yaw": 30}) == pytest.approx((0, -np.pi / 6, 0))
    assert openface_angles(level | {"roll": 30}) == pytest.approx((0, 0, np.pi / 6))


def test_a_failed_run_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), staged(path, force=True) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_result(tmp_path):
    path = tmp_path / "a.csv"
    with pytest.raises(InputError, match="result is in"), staged(path, force=False) as partial:
        partial.write_text("ours")
        assert not path.exists()
        path.write_text("theirs")
    assert (path.read_text(), partial.read_text()) == ("theirs", "ours")
