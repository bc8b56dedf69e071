"""Webcam-like pictures made from real photos, with faces at known places."""

from functools import cache

import cv2
import numpy as np

from mien_models.observe.color.tracker import ColorTracker
from mien_sensors.frame import ColorImage, Frame, Intrinsics
from tests import needs

PEOPLE = ("001", "006", "011", "016", "021", "026")


def image(pixels, time_s=0.0):
    height, width = pixels.shape[:2]
    return ColorImage(np.ascontiguousarray(pixels), Intrinsics.assumed(width, height), time_s)


def only_face(pixels):
    (face,) = ColorTracker().find(image(pixels))
    return face


@cache
def photo(person="001", kind="neutral"):
    pixels = cv2.imread(str(needs.data(f"london/{kind}/{person}.jpg")))
    return pixels, only_face(pixels)


def empty(size=(640, 480)):
    return np.full((size[1], size[0], 3), 215, np.uint8)


def scene(person="001", kind="neutral", at=(320, 220), span_px=70, roll_deg=0, onto=None):
    """The head, with `span_px` between its outer eye corners: 70 is 0.7 m from a webcam, and 25 is 2 m."""
    pixels, face = photo(person, kind)
    scale = span_px / face.alignment.span_px
    head = cv2.resize(pixels[:, 130:545], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    centre = (face.alignment.centre_px[:2] - (130, 0) + 0.5) * scale - 0.5
    move = cv2.getRotationMatrix2D(tuple(centre), -roll_deg, 1)
    move[:, 2] += at - centre
    canvas = empty() if onto is None else onto.copy()
    return cv2.warpAffine(head, move, canvas.shape[1::-1], canvas, borderMode=cv2.BORDER_TRANSPARENT)


def group(places, size):
    """A picture of many heads. Each place is x, y and the span between the outer eye corners."""
    canvas = empty(size)
    for index, (x, y, span_px) in enumerate(places):
        left, top = max(x - 2 * span_px, 0), max(y - 2 * span_px, 0)
        part = canvas[top : y + 2 * span_px, left : x + 2 * span_px]
        part[:] = scene(PEOPLE[index % len(PEOPLE)], at=(x - left, y - top), span_px=span_px, onto=part)
    return canvas


def picture(kind="neutral", cover=None):
    """A frame of the usual scene, with a mask or sunglasses drawn on."""
    pixels = scene(kind=kind)
    if cover == "mask":
        cv2.ellipse(pixels, (320, 270), (50, 36), 0, 0, 360, (215, 185, 140), -1)
    if cover == "sunglasses":
        for x in (296, 344):
            cv2.ellipse(pixels, (x, 216), (21, 13), 0, 0, 360, (22, 20, 25), -1)
    return Frame(0, 0.0, color=image(pixels))


def noisy(pixels, gain=1.0, sigma=2.0, seed=0):
    noise = np.random.default_rng(seed).standard_normal(pixels.shape, np.float32)
    return (pixels * np.float32(gain) + sigma * noise).round().clip(0, 255).astype(np.uint8)


def follow(pictures, tracker=None, fps=30, is_file=False):
    tracker = tracker or ColorTracker()
    return [tracker.step(image(pixels, index / fps), is_file) for index, pixels in enumerate(pictures)]


def ids(frames):
    return [[face.track for face in faces] for faces in frames]
