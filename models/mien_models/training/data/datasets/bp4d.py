"""BP4D: images in `F001/T1/`, and a coded segment of them in `AUCoding/AU_OCC/F001_T1.csv`."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from mien_models.maths.dbn.cases import UNKNOWN
from mien_models.training.data.datasets.au_files import frame_numbers
from mien_models.training.data.datasets.coding import COLUMN_OF_AU, Coding
from mien_models.training.data.datasets.dataset import Dataset, UnreadTake, plain_name
from mien_models.training.data.datasets.tables import read_table
from mien_models.training.data.datasets.walking import find_folder, folders_within
from mien_sensors import files
from mien_sensors.errors import InputError
from mien_sensors.recordings.frame_range import FrameRange
from mien_sensors.spec import SourceSpec

_TABLE_NAME = r"(?i)[a-z]+[0-9]+_t[0-9]+"


def is_bp4d(root: Path) -> bool:
    return _labels_folder(root) is not None


def read_bp4d(root: Path) -> Dataset:
    """List the coded segment of each task."""
    dataset, labels = Dataset(root, "BP4D"), _labels_folder(root) or root
    tasks = {plain_name(f"{path.parent.name}_{path.name}"): path for path in folders_within(root, 3)}
    tables = [one for one in files.numbered(labels, {".csv"}) if re.fullmatch(_TABLE_NAME, one.stem)]
    if not tables:
        raise InputError(f"{labels} has no table such as F001_T1.csv. Add BP4D's AU_OCC folder")
    for table in tables:
        with dataset.skipping(dataset.name_of(table)):
            if (folder := tasks.get(plain_name(table.stem))) is None:
                raise InputError(f"there is no folder {table.stem.replace('_', '/')} of images under {root}")
            coding = _by_position(_read_coding(table), folder)
            segment = FrameRange(int(coding.frames.min()), int(coding.frames.max()) + 1)
            source = SourceSpec("images", str(folder), str(folder), "images", segment)
            subject = plain_name(folder.parent.name)
            dataset.takes.append(UnreadTake(dataset.name_of(folder), source, subject, coding=coding))
    return dataset


def _labels_folder(root: Path) -> Path | None:
    """Some copies have the tables directly in `AUCoding`."""
    return find_folder(root, "AU_OCC") or find_folder(root, "AUCoding")


def _read_coding(path: Path) -> Coding:
    rows = read_table(path, lambda names: {"0", "1", "2"} <= set(names), "0 for the frame, then AU numbers")
    coding = Coding.blank(frame_numbers(path, rows, "0", first=0))
    for au, column in COLUMN_OF_AU.items():
        codes = np.array([row.number(str(au), 0, 9, whole=True) for row in rows])
        coding.present[:, column] = np.where(codes <= 1, codes, UNKNOWN)
    return coding


def _by_position(coding: Coding, folder: Path) -> Coding:
    """A coded frame belongs to the image of that number, wherever the folder's numbers start or skip."""
    images = enumerate(files.numbered(folder, files.IMAGE_SUFFIXES))
    positions = {int(image.stem): position for position, image in images if image.stem.isdecimal()}
    numbers = [number for number in coding.frames.tolist() if number in positions]
    if not numbers:
        raise InputError(f"{folder} holds none of the coded frames, which start at {coding.frames.min()}")
    return replace(coding.at(np.array(numbers)), frames=np.array([positions[number] for number in numbers]))
