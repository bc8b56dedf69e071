"""A sequence, a subject or the whole data set as one source."""

import logging
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mien_sensors import files
from mien_sensors.errors import SourceError
from mien_sensors.frame import BadFrame, Frame
from mien_sensors.recordings.bu4dfe.landmarks import eyes_and_nose, read_landmarks
from mien_sensors.recordings.bu4dfe.layout import MeshSequence, find_sequences, landmark_files
from mien_sensors.recordings.bu4dfe.view import Viewpoint, render
from mien_sensors.recordings.bu4dfe.vrml import Mesh, read_mesh
from mien_sensors.recordings.file_per_frame import FilePerFrame
from mien_sensors.recordings.frame_range import EVERY_FRAME, FrameRange
from mien_sensors.recordings.image_decoder import read_color_halved
from mien_sensors.source import SourceInfo

FPS = 25.0
_log = logging.getLogger(__name__)


class Bu4dfeFolder(FilePerFrame):
    """Renders each mesh under a folder as a depth and colour frame, sequence after sequence."""

    def __init__(self, folder: Path, frames: FrameRange = EVERY_FRAME) -> None:
        self._folder = folder
        self._frames = frames
        self._current: _OpenSequence | None = None

    def _list_frames(self) -> tuple[SourceInfo, range]:
        found = find_sequences(self._folder)
        self._sequences = [sequence for sequence in found if sequence.meshes]
        if not self._sequences:
            raise SourceError(f"{self._folder} holds no sequence of meshes, such as F001/Happy/000.wrl")
        self._starts = [0, *accumulate(len(sequence.meshes) for sequence in self._sequences)]
        positions = self._frames.within(self._starts[-1], self._folder)
        info = SourceInfo(
            str(self._folder),
            live=False,
            has_depth=True,
            has_color=True,
            fps=FPS,
            frame_count=len(positions),
            notes=tuple(
                f"{empty.folder} has no meshes, and is skipped" for empty in found if not empty.meshes
            ),
        )
        return info, positions

    def _read(self, index: int) -> Frame:
        sequence, path = self._locate(index)
        if self._current is None or self._current.sequence is not sequence:
            self._current = _OpenSequence(sequence)
        return self._current.frame(path, index)

    def _bad_frame(self, index: int, error: str) -> BadFrame:
        return BadFrame(index, index / FPS, error, self._locate(index)[1].name)

    def _locate(self, index: int) -> tuple[MeshSequence, Path]:
        number = bisect_right(self._starts, index) - 1
        return self._sequences[number], self._sequences[number].meshes[index - self._starts[number]]


class _OpenSequence:
    def __init__(self, sequence: MeshSequence) -> None:
        self.sequence = sequence
        self._textures = {path.stem: path for path in files.numbered(sequence.folder, files.IMAGE_SUFFIXES)}
        self._landmarks = landmark_files(sequence)
        self._viewpoint: Viewpoint | None = None
        self._warned = False

    def frame(self, path: Path, index: int) -> Frame:
        if path.stem not in self._textures:
            raise SourceError(f"{path} has no texture. Copy {path.stem}.jpg beside it")
        # A texture has about four texels to each pixel of the view: halving is quicker, and avoids aliasing.
        with ThreadPoolExecutor(1) as meanwhile:
            decoding = meanwhile.submit(read_color_halved, self._textures[path.stem])
            mesh, texture = read_mesh(path), decoding.result()
        self._viewpoint = viewpoint = self._viewpoint or Viewpoint.facing(self._first_mesh(path, mesh))
        vertices_mm = viewpoint.place(mesh, mesh.vertices)
        try:
            depth, color = render(mesh, vertices_mm, texture, index / FPS)
        except ValueError as error:
            raise SourceError(f"{path} is no usable mesh: {error}") from error
        return Frame(
            index,
            index / FPS,
            depth,
            color,
            file=path.name,
            sequence=self.sequence.name,
            label=self.sequence.label,
            eyes_and_nose_mm=self._marked_points(path, mesh, viewpoint, vertices_mm),
            simulated=mesh.simulated,
        )

    def _first_mesh(self, path: Path, mesh: Mesh) -> Mesh:
        """The first that can be read, so that a frame looks the same in whatever range it is played."""
        for earlier in self.sequence.meshes[: self.sequence.meshes.index(path)]:
            with suppress(SourceError):
                return read_mesh(earlier)
        return mesh

    def _marked_points(
        self, path: Path, mesh: Mesh, viewpoint: Viewpoint, vertices_mm: NDArray[np.float32]
    ) -> NDArray[np.float64] | None:
        marks = self._landmarks.get(path.stem)
        if marks is None:
            return None
        try:
            points = eyes_and_nose(viewpoint.place(mesh, read_landmarks(marks)), vertices_mm)
            if points is None:
                raise SourceError(f"{marks} marks no face on {path.name}")
        except SourceError as error:
            if not self._warned:
                _log.warning("%s. Frames of this sequence with such files go without landmarks", error)
            self._warned = True
            return None
        return points
