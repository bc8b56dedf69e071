"""What recordings with one file per frame have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from mien_sensors.errors import SourceError
from mien_sensors.frame import BadFrame, Frame
from mien_sensors.source import SourceInfo

# A recording is wrong as a whole if this many frames, spread over its length, are all unreadable.
_FRAMES_TRIED = 10


class FilePerFrame(ABC):
    """A `Source` whose frames can be read in any order, and where a bad file costs one frame."""

    info: SourceInfo
    _positions: range

    @abstractmethod
    def _list_frames(self) -> tuple[SourceInfo, range]:
        """Find the files, and return the positions to play."""

    @abstractmethod
    def _read(self, index: int) -> Frame:
        """Read one frame, or raise `SourceError`."""

    @abstractmethod
    def _bad_frame(self, index: int, error: str) -> BadFrame: ...

    def __enter__(self) -> Self:
        self.info, self._positions = self._list_frames()
        errors = []
        for index in self._positions[:: max(len(self._positions) // _FRAMES_TRIED, 1)]:
            frame = self._frame(index)
            if isinstance(frame, Frame):
                return self
            errors.append(frame.error)
        raise SourceError(errors[0])

    def __exit__(self, *exc_info: object) -> None:
        return None

    def __iter__(self) -> Iterator[Frame | BadFrame]:
        return map(self._frame, self._positions)

    def _frame(self, index: int) -> Frame | BadFrame:
        try:
            return self._read(index)
        except SourceError as error:
            return self._bad_frame(index, str(error))
