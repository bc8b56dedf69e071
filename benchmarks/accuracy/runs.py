"""Running a model over the real recordings."""

import math
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchmarks.peer import PeerError, Scores, cached_scores
from mien_models.analyzer import Analyzer, baseline_from_frames
from mien_models.measure.baseline import Baseline, NoFaceError
from mien_models.model import Model
from mien_models.results import Face
from mien_models.vocabulary import Use
from mien_sensors import files
from mien_sensors.errors import InputError
from mien_sensors.frame import BadFrame, Frame
from mien_sensors.spec import parse_source

DATA = Path(os.environ.get("MIEN_DATA", Path(__file__).parents[3] / "shared" / "data"))
USES: tuple[Use, ...] = ("depth", "color", "both")

Item = TypeVar("Item")


def frames_of(source: str, data: Path = DATA) -> Iterator[Frame]:
    with parse_source(str(data / source)).open() as frames:
        for frame in frames:
            if isinstance(frame, BadFrame):
                raise InputError(f"{source}, frame {frame.index}: {frame.error}")
            yield frame


def photo(path: Path) -> Frame:
    (frame,) = frames_of(path.name, path.parent)
    return frame


def photos_in(folder: str) -> list[Path]:
    return files.numbered(DATA / folder, files.IMAGE_SUFFIXES)


def largest(faces_by_frame: Iterable[list[Face]]) -> list[Face | None]:
    return [faces[0] if faces else None for faces in faces_by_frame]


@dataclass(frozen=True, slots=True)
class Runner:
    """Analyses frames with a model, and with MediaPipe for comparison."""

    model: Model
    uses: tuple[Use, ...] = USES
    with_peer: bool = True
    sample: int | None = None  # how many photos or people of each large set, else all

    def some(self, items: Sequence[Item]) -> Sequence[Item]:
        """Pick the sample, evenly through the items."""
        return items[:: math.ceil(len(items) / self.sample)] if self.sample else items

    def video(self, frames: Iterable[Frame], use: Use, rest: Sequence[Frame] = ()) -> list[list[Face]]:
        """Analyse frames as a video. `rest` is what `--neutral` would name."""
        return self._analyse(frames, use, rest, stills=False)

    def stills(self, frames: Iterable[Frame], use: Use, rest: Sequence[Frame] = ()) -> list[Face | None]:
        return largest(self._analyse(frames, use, rest, stills=True))

    def peer(self, frames: Iterable[Frame], stills: bool) -> list[Scores] | None:
        if not self.with_peer:
            return None
        try:
            return cached_scores(DATA, [frame.color.pixels for frame in frames if frame.color], stills)
        except PeerError as error:
            print(f"Leaving out MediaPipe: {error}", file=sys.stderr)
            return None

    def _analyse(
        self, frames: Iterable[Frame], use: Use, rest: Sequence[Frame], stills: bool
    ) -> list[list[Face]]:
        try:
            neutral: Baseline | None = baseline_from_frames(rest, use) if rest else None
        except NoFaceError:
            # The user would get an error and no answers.
            return [[] for _ in frames]
        analyzer = Analyzer(self.model, use, stills=stills, neutral=neutral)
        return [analyzer.step(frame) for frame in frames]
