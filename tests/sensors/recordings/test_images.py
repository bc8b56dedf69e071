import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from mien_sensors.errors import InputError, SourceError
from mien_sensors.frame import BadFrame
from mien_sensors.spec import parse_source
from tests import needs
from tests.sensors.samples import read_all, red_corner, scene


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


@pytest.mark.parametrize("suffix", [".HEIC", ".avif", ".jfif"])
def test_phones_and_browsers_photos_arrive_upright(tmp_path, suffix):
    pixels = np.zeros((64, 128, 3), np.uint8)
    pixels[:32, :32] = (255, 0, 0)
    image, path = Image.fromarray(pixels), tmp_path / f"photo{suffix}"
    exif = image.getexif()
    exif[0x0112] = 6  # turn clockwise
    if suffix == ".HEIC":
        pillow_heif.from_bytes("RGB", image.size, image.tobytes()).save(path, exif=exif.tobytes())
    else:
        image.save(path, exif=exif)
    (frame,) = read_all(tmp_path)
    assert (frame.size, red_corner(frame.color.pixels)) == ((64, 128), "top right")


def test_a_tiled_photo_is_whole_or_refused(tmp_path):
    photo = needs.data("awkward/grid.HEIC")
    assert read_all(photo)[0].size == (1536, 1536)
    (tmp_path / "download").write_bytes(photo.read_bytes())
    with pytest.raises(SourceError, match=r"suffix \.heif"):
        read_all(tmp_path / "download")


@pytest.mark.parametrize("name", ["huge.png", "huge.jpg", "huge.mp4"])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, name):
    png = bytearray(cv2.imencode(".png", np.zeros((1, 1), np.uint8))[1])
    png[16:24] = struct.pack(">II", 20_000, 20_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / name).write_bytes(png)
    with pytest.raises(SourceError, match=f"{name} .*limit of 210 million pixels"):
        read_all(tmp_path / name)


def test_what_a_folder_leaves_out_is_named(tmp_path):
    for number in range(2):
        cv2.imwrite(tmp_path / f"{number}.png", scene(number))
    for name in ("a.CR2", "b.mov", "c.gif", "Thumbs.db", ".DS_Store"):
        (tmp_path / name).touch()
    (tmp_path / "more").mkdir()
    with parse_source(str(tmp_path)).open() as source:
        assert source.info.notes[0].endswith(": a.CR2, b.mov, c.gif and 1 more")


def test_a_thumbnail_does_not_hide_the_videos_beside_it(tmp_path):
    for name in ("a.MP4", "b.MP4", "cover.jpg"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=r"recordings \(a\.MP4, b\.MP4\).*\*\.MP4.*\*\.jpg"):
        parse_source(str(tmp_path))
