"""Your own recordings, as `subject/label/take`."""

from pathlib import Path

from mien_models.training.data.datasets.au_files import TRUTH_NAME, read_au_file
from mien_models.training.data.datasets.dataset import Dataset, UnreadTake, plain_name
from mien_models.training.data.datasets.labels import class_name, is_known
from mien_models.training.data.datasets.walking import RECORDING_SUFFIXES, folders_within, subfolders
from mien_sensors import files
from mien_sensors.errors import InputError
from mien_sensors.spec import parse_source


def read_folders(root: Path) -> Dataset:
    dataset = Dataset(root, "subject/label/take")
    for subject in [root] if _is_one_subject(root) else subfolders(root):
        part = Dataset(root, dataset.layout)
        labels: list[Path] = []
        with dataset.skipping(subject.name):
            labels = subfolders(subject)
        for label in labels:
            with part.skipping(part.name_of(label)):
                for take in _takes(label):
                    with part.skipping(part.name_of(take)):
                        part.takes.append(_unread_take(part.name_of(take), take, subject, label))
        # Any other folder is a stray, such as one of notes.
        if part.takes or any(is_known(label.name) for label in labels):
            dataset.takes += part.takes
            dataset.skipped += part.skipped
    return dataset


def _is_one_subject(root: Path) -> bool:
    """Whether the labels come a level early."""
    labels = [folder for folder in folders_within(root, 2) if folder != root and is_known(folder.name)]
    return {label.parent for label in labels} == {root}


def _is_recording(folder: Path) -> bool:
    named = files.child(folder, files.INTRINSICS_NAME) or files.child(folder, "depth")
    return bool(named or files.numbered(folder, {files.MESH_SUFFIX}))


def _takes(label: Path) -> list[Path]:
    """A label's folder that holds no takes is itself the one take."""
    if _is_recording(label):
        return [label]
    takes = files.numbered(label, RECORDING_SUFFIXES)
    for folder in subfolders(label):
        inside = [] if _is_recording(folder) else files.numbered(folder, RECORDING_SUFFIXES)
        takes += inside or [folder]
    return takes or [label]


def _unread_take(name: str, take: Path, subject: Path, label: Path) -> UnreadTake:
    if take.is_dir() and not (_is_recording(take) or files.numbered(take, files.IMAGE_SUFFIXES)):
        raise InputError("the take is empty: it holds no recording, video, images or meshes")
    if take.is_dir():
        truth = files.child(take, TRUTH_NAME)
    else:
        truth = files.child(take.parent, f"{take.stem}.{TRUTH_NAME}")
    coding = read_au_file(truth) if truth else None
    return UnreadTake(name, parse_source(str(take)), plain_name(subject.name), class_name(label.name), coding)
