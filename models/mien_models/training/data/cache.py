"""Features on disk, under a key made of the recording's content, what was wanted and the feature versions."""

import hashlib
import json
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from mien_models.observe.depth.paper_features import PAPER_FEATURE_VERSION
from mien_models.observe.readings import FEATURE_VERSION
from mien_models.training.data.datasets.au_files import TRUTH_NAME
from mien_models.training.data.extraction import Extracted, Wanted
from mien_models.training.data.takes import Take
from mien_sensors.errors import InputError
from mien_sensors.frame import BadFrame
from mien_sensors.recordings.bu4dfe.layout import find_sequences, landmark_files
from mien_sensors.spec import SourceSpec

_CACHE_VERSION = 1


def content_digest(source: SourceSpec) -> str:
    """Of the names and bytes of the files that its frames come from. It doesn't change when they move."""
    root = Path(source.target)
    try:
        named = {"": root} if root.is_file() else _files_below(root)
        if source.kind == "bu4dfe":
            for sequence in find_sequences(root):
                named |= {f"landmarks/{stem}": path for stem, path in landmark_files(sequence).items()}
        digest = hashlib.sha256()
        for name in sorted(named):
            with named[name].open("rb") as file:
                digest.update(ascii(name).encode() + hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise InputError(f"{error.filename or root} can't be read: {error.strerror}") from error
    return digest.hexdigest()


def _files_below(root: Path) -> dict[str, Path]:
    paths = (path for pattern in ("[!.]*", "[!.]*/[!.]*") for path in root.glob(pattern) if path.is_file())
    return {path.relative_to(root).as_posix(): path for path in paths if path.name.lower() != TRUTH_NAME}


@dataclass(frozen=True)
class FeatureCache:
    folder: Path

    def get(self, content: str, wanted: Wanted, make: Callable[[], Extracted]) -> tuple[Extracted, bool]:
        """The features, and whether they were there already. A damaged or unfinished entry is made again."""
        versions = (_CACHE_VERSION, FEATURE_VERSION, PAPER_FEATURE_VERSION)
        entry = self.folder / hashlib.sha256(repr((content, wanted, versions)).encode()).hexdigest()[:32]
        with suppress(OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            return _load(entry, wanted), True
        extracted = make()
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            entry.mkdir(mode=0o700, exist_ok=True)
            _save(entry, extracted)
        except OSError as error:
            problem = f"the cache {self.folder} can't be written: {error.strerror}. Name another with --cache"
            raise CacheError(problem) from error
        return extracted, False


class CacheError(InputError):
    """It stops the run, where a fault in a recording only costs that take."""


def _save(entry: Path, extracted: Extracted) -> None:
    """The notes come last, so an entry that has them is complete."""
    if extracted.take is not None:
        extracted.take.save(entry / "live.npz")
    motions = {str(noise_mm): motion for noise_mm, motion in extracted.motions.items()}
    np.savez(entry / "paper.npz", allow_pickle=False, **motions)
    notes = {"simulated": extracted.simulated, "bad_frames": [astuple(bad) for bad in extracted.bad_frames]}
    (entry / "notes.json").write_text(json.dumps(notes), encoding="utf-8")


def _load(entry: Path, wanted: Wanted) -> Extracted:
    notes = json.loads((entry / "notes.json").read_text(encoding="utf-8"))
    with np.load(entry / "paper.npz", allow_pickle=False) as stored:
        motions = {float(noise_mm): stored[noise_mm] for noise_mm in stored}
    take = Take.load(entry / "live.npz") if wanted.live else None
    return Extracted(take, motions, tuple(BadFrame(*bad) for bad in notes["bad_frames"]), notes["simulated"])
