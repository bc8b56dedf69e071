"""A frame, and what the analysis made of it."""

from collections.abc import Callable
from dataclasses import dataclass

from mien.protocol.messages import FrameMessage
from mien_models.results import Face, FaceView
from mien_sensors.frame import BadFrame, Frame


@dataclass(frozen=True, slots=True)
class Analysed:
    frame: Frame | BadFrame
    faces: list[Face]
    views: Callable[[], list[FaceView]]  # good until the next frame
    message: FrameMessage
