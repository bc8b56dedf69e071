"""Noticing a wrong `depth_scale`, under which depth would show no face, or a distorted one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from mien_models.observe.camera_geometry import line_of_sight, surface_behind
from mien_models.observe.color.face import ColorFace
from mien_models.observe.color.landmarks.topology import NOSE_TIP
from mien_models.observe.depth.tracker import DepthTracker
from mien_sensors.errors import SourceError
from mien_sensors.frame import Frame

# Between an adult's outer eye corners, as it appears at the distance of the nose tip.
_EYE_SPAN_MM = 88.0
# No living face is this many times larger or smaller.
_WRONG_SIZE = 1.7
_RETRY_S = 0.5


class DepthScaleError(SourceError):
    """Depth's unit is wrong, and so is every frame of its source."""


class ScaleCheck:
    """Compares a face's size in colour with its distance in depth, until one face has settled the matter.

    A photo or a screen may show a face of any size, but flat. So the scale is wrong only if depth shows a
    head there once it is rescaled.
    """

    def __init__(self) -> None:
        self._agreed = False
        self._refusal: str | None = None
        self._tried_s = -math.inf

    def step(self, frame: Frame, faces: Callable[[], Sequence[ColorFace]]) -> None:
        """Raise `DepthScaleError` from the first frame that shows the scale to be wrong."""
        depth = frame.depth
        if self._refusal:
            raise DepthScaleError(self._refusal)
        if self._agreed or not (depth and depth.unit_stated_in and frame.color):
            return
        if abs(frame.time_s - self._tried_s) < _RETRY_S:
            return
        self._tried_s = frame.time_s
        sizes = [(size, face) for face in faces() if (size := _relative_size(face, frame))]
        self._agreed = any(1 / _WRONG_SIZE < size < _WRONG_SIZE for size, _ in sizes)
        for size, face in () if self._agreed else sizes:
            if _is_a_head(face, replace(frame, depth=replace(depth, unit_mm=depth.unit_mm / size))):
                scale = 1000 / depth.unit_mm
                self._refusal = (
                    f"Depth and colour disagree about the face's size: by depth, it is {size:.2g} times a "
                    f"person's. Correct depth_scale in {depth.unit_stated_in}, which is taken as {scale:g} "
                    f"units per metre and seems to be about {float(f'{scale * size:.1g}'):.0f}. If that is "
                    "right, check the focal length there."
                )
                raise DepthScaleError(self._refusal)


def _relative_size(face: ColorFace, frame: Frame) -> float | None:
    """How many times a person's size the face would be, at the distance that depth gives."""
    assert frame.color
    per_mm = face.alignment.span_px / frame.color.intrinsics.fx / _EYE_SPAN_MM
    nose_mm = surface_behind(face.landmarks_px[NOSE_TIP], 1 / per_mm, frame)
    return None if nose_mm is None else float(nose_mm[2] * per_mm)


def _is_a_head(face: ColorFace, frame: Frame) -> bool:
    assert frame.depth and frame.color
    guess_mm = _EYE_SPAN_MM * frame.color.intrinsics.fx / face.alignment.span_px
    if (nose_mm := surface_behind(face.landmarks_px[NOSE_TIP], guess_mm, frame)) is None:
        return False
    heads = DepthTracker(1).step(frame.depth, lambda _: [(line_of_sight(nose_mm) @ face.rotation, nose_mm)])
    return any(math.dist(head.fit.position_mm, nose_mm) < _EYE_SPAN_MM / 2 for head in heads)
