"""What `mien analyze` tells its user, on standard error."""

import sys
import time
from collections.abc import Collection
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from mien.protocol.messages import FrameMessage
from mien_sensors.source import SourceInfo

EXIT_SKIPPED_FRAMES = 3
MAX_ERRORS_SHOWN = 10


class AnalysisReport:
    def __init__(self, frame_counts: Collection[int | None], show_progress: bool) -> None:
        self.frames = self.unreadable = self._with_face = 0
        self.lost: str | None = None  # why a camera stopped
        self._started_s = time.monotonic()
        self._progress = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=not (show_progress and sys.stderr.isatty()),
        )
        total = sum(filter(None, frame_counts)) if frame_counts and all(frame_counts) else None
        self._task = self._progress.add_task("", total=total)

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        if not self._progress.disable:  # it would print an empty line
            self._progress.stop()

    def opened(self, info: SourceInfo) -> None:
        for note in (*info.notes, *(["Ctrl-C stops, and keeps the result."] if info.live else [])):
            self._say(f"{info.description}: {note}")

    def count(self, message: FrameMessage) -> None:
        self.frames += 1
        self._with_face += bool(message["faces"])
        self._progress.advance(self._task)
        if "error" in message:
            self.unreadable += 1
            if self.unreadable <= MAX_ERRORS_SHOWN:
                self._say(f"{message['stream']}, frame {message['frame']}: {message['error']}")

    def summarise(self) -> None:
        elapsed_s = time.monotonic() - self._started_s
        self._say(
            f"Frames: {self.frames}, with a face: {self._with_face}, unreadable: {self.unreadable} "
            f"({elapsed_s:.1f} s)"
        )

    def _say(self, text: str) -> None:
        self._progress.console.out(printable(text), highlight=False)


def printable(text: str) -> str:
    """File names and a server's words reach the terminal as text, never as escape sequences."""
    return "".join(character if character.isprintable() else "?" for character in text)
