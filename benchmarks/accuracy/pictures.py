"""Real pictures as other cameras, lights and files would give them."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mien_sensors.frame import ColorImage, Frame, Intrinsics

_DIM_NOISE = 2.0
_WEBCAM_NOISE, _WEBCAM_TREMOR_PX = 3.0, 0.3
_SWAY_PERIODS_S = np.array([3.1, 4.3, 5.9])  # across, down and round
_PENUMBRA = 0.02  # of the picture's width


def mirrored(frame: Frame) -> Frame:
    return _with_pixels(frame, frame.color.pixels[:, ::-1])


def dimmed(frame: Frame, gain: float, random: np.random.Generator) -> Frame:
    """Scale the brightness, and add a sensor's noise."""
    pixels = frame.color.pixels
    return _with_pixels(frame, (pixels * gain + random.normal(0, _DIM_NOISE, pixels.shape)).round())


def squashed(frame: Frame, height_share: float) -> Frame:
    pixels = cv2.resize(frame.color.pixels, None, fx=1, fy=height_share, interpolation=cv2.INTER_AREA)
    return _with_pixels(frame, pixels)


def shadowed(frame: Frame, gain: float, left: bool) -> Frame:
    """Darken one half of the picture."""
    pixels = frame.color.pixels
    across = np.linspace(-0.5, 0.5, pixels.shape[1]) * (1 if left else -1)
    return _with_pixels(
        frame, pixels * np.interp(across, (-_PENUMBRA / 2, _PENUMBRA / 2), (gain, 1))[:, None]
    )


def framed(frame: Frame, scale: float, size_px: tuple[int, int]) -> Frame:
    """Scale a picture, and centre it on a plain ground of this width and height."""
    small = cv2.resize(frame.color.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    shift = np.column_stack((np.eye(2), np.subtract(size_px, small.shape[1::-1]) // 2))
    return _with_pixels(frame, cv2.warpAffine(small, shift, size_px, borderValue=small[0, 0].tolist()))


def tiled(cells: Sequence[Frame], columns: int) -> Frame:
    pictures = [cell.color.pixels for cell in cells]
    rows = [np.hstack(pictures[first : first + columns]) for first in range(0, len(cells), columns)]
    return _with_pixels(cells[0], np.vstack(rows))


def filmed(photo: Frame, random: np.random.Generator, fps: float, sway: float) -> Iterator[Frame]:
    """Film a photo for ever, with a webcam's noise and tremor.

    It also sways slowly, by the share `sway` of its size and by as many radians.
    """
    pixels = photo.color.pixels
    height, width = pixels.shape[:2]
    noise = random.normal(0, _WEBCAM_NOISE, (2 * height, width, 3)).round().astype(np.int16)
    for index in itertools.count():
        across, down, turn = sway * np.sin(2 * math.pi * index / fps / _SWAY_PERIODS_S)
        motion = cv2.getRotationMatrix2D((width / 2, height / 2), math.degrees(turn), 1)
        motion[:, 2] += random.normal((across * width, down * height), _WEBCAM_TREMOR_PX)
        moved = cv2.warpAffine(pixels, motion, (width, height), borderMode=cv2.BORDER_REPLICATE)
        noisy = cv2.add(moved, noise[random.integers(height) :][:height], dtype=cv2.CV_8U)
        yield replace(photo, color=replace(photo.color, pixels=noisy))


def played(frames: Iterable[Frame], duration_s: int, fps: int) -> Iterator[Frame]:
    """Number and time frames as those of a video."""
    for index, frame in enumerate(itertools.islice(frames, duration_s * fps)):
        time_s = index / fps
        depth, color = (image and replace(image, time_s=time_s) for image in (frame.depth, frame.color))
        yield replace(frame, index=index, time_s=time_s, depth=depth, color=color)


def _with_pixels(frame: Frame, values: ArrayLike) -> Frame:
    pixels, old = np.ascontiguousarray(np.clip(values, 0, 255), np.uint8), frame.color
    lens = old.intrinsics if pixels.shape == old.pixels.shape else Intrinsics.assumed(*pixels.shape[1::-1])
    return replace(frame, color=ColorImage(pixels, lens, old.time_s))
