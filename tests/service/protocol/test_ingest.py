import json
import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest

from mien.protocol import ingest as ingest_format
from mien.protocol.ingest import MAX_MESSAGE_BYTES, MAX_PIXELS, encode, parse
from mien_sensors.errors import InputError
from tests.service import made_up

FRAME = made_up.frame()
JPEG = cv2.imencode(".jpg", FRAME.color.pixels)[1].tobytes()
PNG = cv2.imencode(".png", FRAME.depth.pixels)[1].tobytes()
CAMERA = {"width": 64, "height": 48, "fx": 60, "fy": 60, "cx": 32, "cy": 24}
SIZE_AT = JPEG.index(b"\xff\xc0") + 5
HUGE_JPEG = JPEG[:SIZE_AT] + struct.pack(">HH", 30000, 30000) + JPEG[SIZE_AT + 4 :]


def packed(jpeg=JPEG, png=b"", **header):
    """As the protocol's page describes it, without `encode`."""
    text = json.dumps({"version": 1, "jpeg_bytes": len(jpeg), "depth_bytes": len(png)} | header).encode()
    return struct.pack(">I", len(text)) + text + jpeg + png


def test_an_unregistered_pair_survives_the_trip():
    transform = np.eye(4)
    transform[0, 3] = 15.0
    depth = replace(made_up.frame(size=(80, 32)).depth, unit_mm=0.1)
    got = parse(encode(made_up.frame(depth=depth, depth_to_color=transform), 12.5)).decode(7, 0.25)
    assert (got.index, got.time_s, got.captured_at, got.depth.unit_mm) == (7, 0.25, 12.5, 0.1)
    assert (got.depth.intrinsics, got.color.intrinsics) == (depth.intrinsics, FRAME.color.intrinsics)
    np.testing.assert_array_equal(got.depth.pixels, depth.pixels, strict=True)
    np.testing.assert_array_equal(got.depth_to_color, transform)
    np.testing.assert_allclose(got.color.pixels.astype(int), FRAME.color.pixels, atol=5)


def test_either_image_is_enough():
    assert parse(packed()).decode(0, 0).depth is None
    assert parse(packed(b"", PNG, intrinsics=CAMERA)).decode(0, 0).color is None
    progressive = cv2.imencode(".jpg", FRAME.color.pixels[..., 0], [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])[1]
    assert parse(packed(progressive.tobytes())).decode(0, 0).color.pixels.shape == (48, 64, 3)


def test_a_large_picture_is_scaled_to_the_limit_with_its_intrinsics():
    camera = parse(encode(made_up.frame(size=(2560, 1440), depth=None), 0)).decode(0, 0).color.intrinsics
    assert 0.99 * MAX_PIXELS < camera.width * camera.height <= MAX_PIXELS
    assert (camera.fx, camera.cx) == pytest.approx((0.866 * camera.width, (camera.width - 1) / 2))


REFUSED = {
    "limit is": packed(JPEG + bytes(MAX_MESSAGE_BYTES)),
    "30000×30000": packed(HUGE_JPEG),
    "20000×20000": packed(png=PNG[:16] + struct.pack(">II", 20000, 20000) + PNG[24:], intrinsics=CAMERA),
    # The decoder takes this marker as bare, and would find the huge size that a length here hides.
    "header is damaged": packed(
        b"\xff\xd8\xff\xd0" + struct.pack(">H", len(JPEG)) + HUGE_JPEG[2:] + JPEG[2:]
    ),
    "scans": packed(JPEG[:-2] + b"\xff\xda" * 100 + JPEG[-2:]),
    "cut short": packed(JPEG[:-20]),
    "not a JPEG": packed(PNG),
    "16-bit": packed(png=cv2.imencode(".png", FRAME.color.pixels)[1].tobytes(), intrinsics=CAMERA),
    "needs `intrinsics`": packed(png=PNG),
    "version": packed(version=2),
    "depth_scal": packed(depth_scal=1),
    "captured_at": packed(captured_at=float("nan")),
    "intrinsics.fx": packed(intrinsics=CAMERA | {"fx": 0}),
    "rotation": packed(depth_to_color=[[0] * 4] * 4),
    "last row": packed(depth_to_color=[[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [15, 0, 0, 1]]),
    "must be a rotation": packed(depth_to_color=np.diag([-1, 1, 1, 1]).tolist()),
    r"header\.a\?b": packed(**{"a\x1bb": 1}),
    "PNG is damaged": packed(png=PNG[:33] + b"\x7f\xff\xff\xf0" + PNG[37:], intrinsics=CAMERA),
    "add up": packed(jpeg_bytes=5),
    "neither": packed(b""),
    "header's length": JPEG,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refused_before_anything_is_decoded(cause, monkeypatch):
    monkeypatch.delattr(ingest_format.cv2, "imdecode")
    with pytest.raises(InputError, match=cause):
        parse(REFUSED[cause])


def test_intrinsics_of_another_size_are_refused():
    with pytest.raises(InputError, match="64×48, but its intrinsics say 640×48"):
        parse(packed(intrinsics=CAMERA | {"width": 640})).decode(0, 0)


def test_mangled_input_is_a_sound_frame_or_a_clean_refusal():
    rng, whole, refused = np.random.default_rng(0), packed(png=PNG, intrinsics=CAMERA), 0
    for _ in range(3000):
        data = bytearray(whole)
        for at in rng.integers(len(data), size=rng.integers(1, 4)).tolist():
            data[at : at + rng.choice([1, 1, 1, 0, 40])] = rng.bytes(1)
        try:
            frame = parse(bytes(data)).decode(0, 0)
        except InputError:
            refused += 1
            continue
        for image, dtype in ((frame.color, np.uint8), (frame.depth, np.uint16)):
            assert image.pixels.shape[:2] == (image.intrinsics.height, image.intrinsics.width)
            assert image.pixels.dtype == dtype
    assert 1000 < refused < 3000
