"""BU-4DFE: `F001/Happy/000.wrl`."""

import re
from pathlib import Path

from mien_models.training.data.datasets.dataset import Dataset, Skipped, UnreadTake, plain_name
from mien_models.training.data.datasets.labels import class_name, is_known, names_a_take
from mien_models.training.data.datasets.walking import subfolders
from mien_sensors import files
from mien_sensors.errors import InputError
from mien_sensors.spec import parse_source


def is_bu4dfe(root: Path) -> bool:
    return any(_has_meshes(sequence) for subject in _subjects(root) for sequence in subfolders(subject))


def read_bu4dfe(root: Path) -> Dataset:
    """List each sequence of meshes, labelled by its folder."""
    dataset = Dataset(root, "BU-4DFE")
    for subject in _subjects(root):
        for sequence in subfolders(subject):
            name = dataset.name_of(sequence)
            with dataset.skipping(name):
                if _has_meshes(sequence):
                    if names_a_take(sequence.name):
                        raise InputError("its name is a take's, and no label. List the takes in a manifest")
                    source, label = parse_source(str(sequence)), class_name(sequence.name)
                    dataset.takes.append(UnreadTake(name, source, plain_name(subject.name), label))
                elif is_known(sequence.name):
                    dataset.skipped.append(Skipped(name, "the sequence is empty: it holds no .wrl meshes"))
    return dataset


def _subjects(root: Path) -> list[Path]:
    """The root may itself be one subject's folder."""
    return [path for path in (root, *subfolders(root)) if re.fullmatch(r"(?i)[fm][0-9]{3}", path.name)]


def _has_meshes(folder: Path) -> bool:
    return bool(files.numbered(folder, {files.MESH_SUFFIX}))
