import json
import struct

import cv2
import numpy as np
import pytest

from mien.protocol.preview import encode_preview
from mien_models.maths.pose import Pose
from mien_models.results import Face, FaceView
from mien_sensors.frame import ColorImage, DepthImage, Frame, Intrinsics


def face(face_id, position_mm=None):
    pose = Pose(10.0, -5.0, 2.0, position_mm)
    return Face(face_id, (1, 2, 3, 4), ("depth",), "personal", 1.0, (), pose, {}, "neutral", {}, (), {})


def view(face_id, height_mm=None, moved_mm=None):
    return FaceView(face_id, np.array([[10.26, 20.0], [30.0, 40.5]], np.float32), height_mm, moved_mm)


def color_frame(width, height):
    pixels = np.full((height, width, 3), (200, 100, 30), np.uint8)
    return Frame(0, 0.0, color=ColorImage(pixels, Intrinsics.assumed(width, height), 0.0))


def depth_frame(depth_mm, unit_mm=1.0):
    height, width = depth_mm.shape
    pixels = (depth_mm / unit_mm).astype(np.uint16)
    return Frame(0, 0.0, depth=DepthImage(pixels, unit_mm, Intrinsics.assumed(width, height), 0.0))


def decode(message):
    (length,) = struct.unpack_from(">I", message)
    header = json.loads(message[4 : 4 + length])
    end = 4 + length + header["picture_bytes"]
    picture = cv2.imdecode(np.frombuffer(message[4 + length : end], np.uint8), cv2.IMREAD_UNCHANGED)
    return header, picture, np.frombuffer(message[end:], "<i2")


def test_a_large_picture_shrinks_while_points_keep_the_frames_pixels():
    header, picture, grids = decode(encode_preview(color_frame(1920, 1080), [face(3)], [view(3)], 41))
    assert (header["seq"], header["size"], header["picture"]) == (41, [1920, 1080], "color")
    assert header["faces"][0]["points"] == [10.3, 20.0, 30.0, 40.5]
    assert header["faces"][0]["relief"] is None
    assert picture.shape == (360, 640, 3)
    assert picture[100, 100] == pytest.approx((200, 100, 30), abs=3)
    assert grids.size == 0


def test_reliefs_follow_the_order_of_the_faces_and_keep_their_holes():
    height_mm = np.array([[0.0, -12.345, np.nan], [-900.0, 1.0, 2.0]], np.float32)
    views = [view(1, height_mm[:1], height_mm[1:]), view(2), view(7, height_mm, -height_mm)]
    header, _, grids = decode(encode_preview(color_frame(64, 48), [face(7), face(2), face(1)], views, 0))
    assert [each["relief"] for each in header["faces"]] == [[2, 3], None, [1, 3]]
    assert grids.size == 18
    assert grids[:2] * header["relief_unit_mm"] == pytest.approx([0.0, -12.345], abs=0.01)
    assert grids[2:4].tolist() == [-32768, -32767]  # a hole, and a reading out of range that isn't one
    assert grids[12:].tolist() == grids[:6].tolist()


@pytest.mark.parametrize("unit_mm", [1.0, 0.1])
@pytest.mark.parametrize("faces", [[], [face(0, (0.0, 0.0, 600.0))]])
def test_depth_alone_is_drawn_bright_when_near_and_black_without_a_reading(unit_mm, faces):
    bands_mm = np.tile(np.repeat([600.0, 680.0, 3000.0, 0.0], 32), (32, 1))
    header, picture, _ = decode(encode_preview(depth_frame(bands_mm, unit_mm), faces, [view(0)], 0))
    nose, cheek, wall, hole = picture[16, 16::32].tolist()
    assert header["picture"] == "depth"
    assert nose > cheek + 40 > wall + 80
    assert wall > 20 > hole


def test_a_depth_image_without_readings_is_black():
    _, picture, _ = decode(encode_preview(depth_frame(np.zeros((48, 64))), [], [], 0))
    assert picture.max() == 0
