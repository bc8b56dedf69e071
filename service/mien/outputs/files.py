"""The formats of `mien analyze -o FILE`, chosen by the suffix."""

import io
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mien.outputs.openface_csv import OpenFaceCsv
from mien.outputs.staging import staged
from mien.protocol.messages import EpisodeMessage, FrameMessage, encode
from mien_sensors.errors import InputError

Write = Callable[[FrameMessage | EpisodeMessage], object]
SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv")


def json_lines(file: BinaryIO) -> Write:
    """Make a writer of JSON Lines that flushes each, so that a pipe's reader sees every frame at once."""

    def write(message: FrameMessage | EpisodeMessage) -> None:
        file.write(encode(message) + b"\n")
        file.flush()

    return write


@contextmanager
def message_file(
    path: Path, classes: Sequence[str], aus: Sequence[str], force: bool, requested: Collection[str] = ()
) -> Iterator[Write]:
    """Yield a function that writes messages to `path`, which appears only once the block has ended."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path}: the suffix chooses the format. Use {', '.join(SUFFIXES)}.")
    with staged(path, force) as partial, partial.open("wb") as file:
        if suffix == ".csv":
            with io.TextIOWrapper(file, encoding="utf-8", newline="") as text:
                yield OpenFaceCsv(text, classes, aus, requested).write
        elif suffix == ".json":
            file.write(b"[")
            yield lambda message: file.write((b",\n" if file.tell() > 1 else b"\n") + encode(message))
            file.write(b"\n]\n")
        else:
            yield json_lines(file)
