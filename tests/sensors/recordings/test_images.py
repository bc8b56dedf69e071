import struct

import cv2
import numpy as np
import pytest

from mien_sensors.errors import SourceError
from mien_sensors.frame import BadFrame
from tests.sensors.samples import read_all, red_corner


def test_exif_orientation_is_applied(tmp_path):
    pixels = np.zeros((32, 64, 3), np.uint8)
    pixels[:16, :16] = (0, 0, 255)
    jpeg = cv2.imencode(".jpg", pixels)[1].tobytes()
    turn_clockwise = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x0112, 3, 1, 6, 0, 0)
    segment = b"\xff\xe1" + struct.pack(">H", len(turn_clockwise) + 2) + turn_clockwise
    (tmp_path / "phone.JPG").write_bytes(jpeg[:2] + segment + jpeg[2:])
    (frame,) = read_all(tmp_path / "phone.JPG")
    assert (frame.size, red_corner(frame.color.pixels), frame.file) == ((32, 64), "top right", "phone.JPG")


def test_a_folder_of_grey_alpha_and_deep_images_of_any_size(tmp_path):
    cv2.imwrite(str(tmp_path / "img2.png"), np.full((8, 6), 70, np.uint8))
    cv2.imwrite(str(tmp_path / "img10.png"), np.full((4, 5, 4), (1, 2, 3, 255), np.uint8))
    cv2.imwrite(str(tmp_path / "IMG11.png"), np.full((4, 4), 70 * 257, np.uint16))
    (tmp_path / "notes.txt").touch()
    assert [(frame.file, frame.size, frame.color.pixels[0, 0].tolist()) for frame in read_all(tmp_path)] == [
        ("img2.png", (6, 8), [70, 70, 70]),
        ("img10.png", (5, 4), [1, 2, 3]),
        ("IMG11.png", (4, 4), [70, 70, 70]),
    ]


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_picture_that_is_cut_short_is_an_error_and_not_a_grey_one(tmp_path, kept):
    jpeg = cv2.imencode(".jpg", np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))[1].tobytes()
    (tmp_path / "0.jpg").write_bytes(jpeg[: int(len(jpeg) * kept)])
    (tmp_path / "1.jpg").write_bytes(jpeg)
    assert [isinstance(frame, BadFrame) for frame in read_all(tmp_path)] == [True, False]
    with pytest.raises(SourceError, match="cut short"):
        read_all(tmp_path / "0.jpg")
