import random
from contextlib import suppress

import numpy as np
import pytest

from mien_models.training.data.datasets.au_files import read_au_file
from mien_models.training.data.datasets.coding import COLUMN_OF_AU
from mien_sensors.errors import InputError

SMILE = COLUMN_OF_AU[12]


def read(tmp_path, text):
    path = tmp_path / "aus.csv"
    path.write_bytes(text.encode())
    return read_au_file(path)


@pytest.mark.parametrize(
    ("text", "present", "intensity"),
    [
        ("frame,AU12\n0,0\n1,1\n2,\n", [0, 1, -1], [np.nan] * 3),
        ("frame,AU12\n0,0\n1,1\n2,2.5\n", [0, 0, 1], [0, 1, 2.5]),
        ("Frame;au 12\r\n0;0\r\n\r\n1;1,0\r\n2;2,5\r\n", [0, 0, 1], [0, 1, 2.5]),
        (
            "frame, success, AU12_c, AU12_r\n1, 1, 1, 0.5\n2, 0, 0, 0\n3, 1, 0, 2\n",
            [1, -1, 0],
            [0.5, np.nan, 2],
        ),
    ],
    ids=["presence", "intensity", "spreadsheet", "openface"],
)
def test_presence_and_intensity(tmp_path, text, present, intensity):
    coding = read(tmp_path, text).at(np.arange(3))
    assert coding.present[:, SMILE].tolist() == present
    np.testing.assert_equal(coding.intensity[:, SMILE], intensity)
    assert (np.delete(coding.present, SMILE, axis=1) == -1).all()


def test_phases_in_any_row_order(tmp_path):
    coding = read(tmp_path, "frame,phase\n7,Apex\n2,neutral\n3,\n")
    assert coding.at(np.array([2, 3, 4, 7])).phases.tolist() == [0, -1, -1, 2]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,6", "line 2: au12 is '6'"),
        ("0,1\n0,2", "also on line 2"),
        ('"1,000",2', "whole number"),
        ("0,2,5", "more cells"),
        ("", "no rows"),
    ],
)
def test_doubtful_rows_are_named(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, f"frame,AU12\n{rows}\n")


def test_damaged_files_are_read_in_range_or_refused(tmp_path):
    chance, accepted = random.Random(0), 0
    for _ in range(300):
        text = list("frame,phase,AU04,AU12_c\n0,neutral,0,0\n1,onset,1.5,0\n2,apex,4,1\n")
        for _ in range(chance.randint(1, 3)):
            text[chance.randrange(len(text))] = chance.choice([*'\0\n\r",;-.e91é', "", "inf", "1e400"])
        with suppress(InputError):
            coding = read(tmp_path, "".join(text))
            assert not ((coding.intensity < 0) | (coding.intensity > 5)).any()
            assert len(set(coding.frames)) == len(coding.frames)
            accepted += 1
    assert 0 < accepted < 300
