"""Where things are in the data set: `F001/Angry/000.wrl`, with `000.jpg` beside it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mien_sensors import files
from mien_sensors.errors import SourceError

_SUBJECT = re.compile(r"[FM][0-9]{3}", re.IGNORECASE)
_LABELS = {"angry", "disgust", "fear", "happy", "sad", "surprise"}


@dataclass(frozen=True, slots=True)
class MeshSequence:
    """The scans of one person making one expression."""

    folder: Path
    subject: str
    label: str  # the folder's own name
    meshes: tuple[Path, ...]  # in order; none where the folder is empty

    @property
    def name(self) -> str:
        return f"{self.subject}/{self.label}"


def find_sequences(path: Path) -> list[MeshSequence]:
    """List the sequences of a root, a subject or one sequence's folder, leaving other folders out."""
    itself = _sequence(path)
    if itself.meshes:
        return [itself]
    of_root = []
    for subject in files.subfolders(path):
        with suppress(SourceError):  # a stray folder that can't be listed, such as lost+found
            sequences = _of_subject(subject)
            labelled = any(found.meshes and found.label.casefold() in _LABELS for found in sequences)
            if labelled or _SUBJECT.fullmatch(subject.name):
                of_root += sequences
    return of_root or _of_subject(path)


def landmark_files(sequence: MeshSequence) -> dict[str, Path]:
    """Find the `.bnd` files, by stem: beside the meshes, or in a parallel tree in or next to the root."""
    folder = sequence.folder.absolute()
    root = folder.parent.parent
    places = [folder]
    for around in (root, root.parent):
        with suppress(SourceError):
            for tree in (found for found in files.subfolders(around) if "bnd" in found.name.casefold()):
                subject = files.child(tree, sequence.subject)
                if subject and (place := files.child(subject, sequence.label)):
                    places.append(place)
    return {path.stem: path for place in reversed(places) for path in files.numbered(place, {".bnd"})}


def _of_subject(subject: Path) -> list[MeshSequence]:
    sequences = map(_sequence, files.subfolders(subject))
    return [found for found in sequences if found.meshes or found.label.casefold() in _LABELS]


def _sequence(folder: Path) -> MeshSequence:
    named = (folder.resolve() if ".." in folder.parts[-2:] else folder).absolute()
    subject = named.parent.name
    meshes = tuple(files.numbered(folder, {files.MESH_SUFFIX}))
    return MeshSequence(
        folder, subject.upper() if _SUBJECT.fullmatch(subject) else subject, named.name, meshes
    )
