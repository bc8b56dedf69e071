"""Small recordings to serve."""

from dataclasses import replace
from itertools import islice

import numpy as np

from mien_sensors.frame import DepthImage, Frame, Intrinsics
from mien_sensors.recordings.rgbd.writer import RgbdWriter
from mien_sensors.spec import parse_source


def wall(index=0, width=32, height=24, fps=30):
    """A depth frame without a face, whose every pixel tells its index."""
    pixels = np.full((height, width), 1000 + index % 60000, np.uint16)
    return Frame(index, index / fps, DepthImage(pixels, 1.0, Intrinsics.assumed(width, height), index / fps))


def save(folder, frames):
    with RgbdWriter(folder) as writer:
        for frame in frames:
            writer.write(frame)
    return folder


def demo_frames(count):
    with parse_source("demo").open() as source:
        return list(islice(source, count))


def smile(folder):
    """The demo's smile as depth at 5 fps, which costs little to keep playing."""
    with parse_source("demo@54:126").open() as source:
        return save(folder, (replace(frame, color=None) for frame in islice(source, 0, None, 6)))
