"""What every reader gives: labelled recordings, and the ones that it had to leave out."""

import hashlib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from mien_models.card import MAX_CLASS_NAME_LENGTH
from mien_models.training.data.datasets.coding import Coding
from mien_sensors.errors import InputError
from mien_sensors.spec import SourceSpec


@dataclass(frozen=True)
class UnreadTake:
    """Where a take's frames are, with its labels. No frame has been read yet."""

    name: str  # its path within the data set
    source: SourceSpec
    subject: str
    label: str | None = None
    coding: Coding | None = None

    def __post_init__(self) -> None:
        if self.label is not None and not 0 < len(self.label) <= MAX_CLASS_NAME_LENGTH:
            raise InputError(f"a label has 1 to {MAX_CLASS_NAME_LENGTH} characters. Rename it")

    @property
    def is_photo(self) -> bool:
        return self.source.kind == "images" and Path(self.source.target).is_file()


@dataclass(frozen=True)
class Skipped:
    """A take or a frame that was left out, and why."""

    name: str
    cause: str


@dataclass
class Dataset:
    """The takes that a folder or manifest lists, before any is read."""

    path: Path
    layout: str
    takes: list[UnreadTake] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    named_files: list[Path] = field(default_factory=list)  # by a manifest, wherever they lie
    test_subjects: set[str] = field(default_factory=set)  # whom the set itself keeps for tests
    anonymous: bool = False  # photos that name no subject, so each counts as another person

    def part(self, for_tests: bool) -> "Dataset":
        """The set's own test part, or the rest. A set without a test part is given whole."""
        if not self.test_subjects:
            return self
        takes = [take for take in self.takes if (take.subject in self.test_subjects) == for_tests]
        if not takes:
            raise InputError(f"{self.path} holds only a test part. Add its training part")
        return replace(self, takes=takes)

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.path).as_posix()

    @contextmanager
    def skipping(self, name: str) -> Iterator[None]:
        """Turn bad input within the block into one skipped take."""
        try:
            yield
        except InputError as error:
            self.skipped.append(Skipped(name, str(error)))


def plain_name(text: str) -> str:
    """A name in a form that is the same for every letter case, spacing and way of writing an accent."""
    spaced = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return "".join(filter(str.isprintable, spaced)).strip()


def subject_hash(subject: str) -> str:
    """Hash a subject's name alone, so that it holds whichever layout or manifest leads to them."""
    return hashlib.sha256(f"mien subject {plain_name(subject)}".encode()).hexdigest()[:16]
