"""An image, or a folder of them."""

from pathlib import Path

from mien_sensors import files
from mien_sensors.errors import SourceError
from mien_sensors.frame import BadFrame, ColorImage, Frame, Intrinsics
from mien_sensors.recordings.file_per_frame import FilePerFrame
from mien_sensors.recordings.frame_range import EVERY_FRAME, FrameRange
from mien_sensors.recordings.image_decoder import read_color
from mien_sensors.recordings.image_run import why_no_sequence
from mien_sensors.source import SourceInfo

_FPS = 30.0


class ImageFiles(FilePerFrame):
    """Reads image files as colour frames, in order of number. A folder is a sequence or stills."""

    def __init__(self, path: Path, frames: FrameRange = EVERY_FRAME) -> None:
        self._path = path
        self._frames = frames

    def _list_frames(self) -> tuple[SourceInfo, range]:
        path = self._path
        self._files = files.numbered(path, files.IMAGE_SUFFIXES) if path.is_dir() else [path]
        if not self._files:
            raise SourceError(f"{path} holds no images")
        positions = self._frames.within(len(self._files), path)
        others = files.left_out(path, self._files) if path.is_dir() else []
        stills, read_as = self._stills_or_sequence()
        info = SourceInfo(
            str(path),
            live=False,
            has_depth=False,
            has_color=True,
            fps=_FPS,
            frame_count=len(positions),
            notes=(f"left out, as no images that Mien reads: {files.some_names(others)}",) if others else (),
            stills=stills,
            read_as=read_as,
        )
        return info, positions

    def _stills_or_sequence(self) -> tuple[bool, str | None]:
        """Whether the images are stills, and that choice in words."""
        if len(self._files) == 1:
            return True, None
        if reason := why_no_sequence(self._files):
            return True, f"the images are read as stills, each by itself, because {reason}"
        return False, f"the images are a numbered run, and are read as a sequence at {_FPS:g} fps"

    def _read(self, index: int) -> Frame:
        path, time_s = self._files[index], index / _FPS
        pixels = read_color(path)
        color = ColorImage(pixels, Intrinsics.assumed(pixels.shape[1], pixels.shape[0]), time_s)
        return Frame(index, time_s, color=color, file=path.name)

    def _bad_frame(self, index: int, error: str) -> BadFrame:
        return BadFrame(index, index / _FPS, error, self._files[index].name)
