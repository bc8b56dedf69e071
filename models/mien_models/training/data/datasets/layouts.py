"""Telling a data set's layout from its folders."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mien_models.training.data.datasets.bp4d import is_bp4d, read_bp4d
from mien_models.training.data.datasets.bu4dfe import is_bu4dfe, read_bu4dfe
from mien_models.training.data.datasets.ckplus import is_ckplus, read_ckplus
from mien_models.training.data.datasets.dataset import Dataset, Skipped
from mien_models.training.data.datasets.disfa import is_disfa, read_disfa
from mien_models.training.data.datasets.folders import read_folders
from mien_models.training.data.datasets.manifest import read_manifest
from mien_models.training.data.datasets.rafau import is_rafau, read_rafau
from mien_models.training.data.datasets.walking import folders_within
from mien_sensors import files
from mien_sensors.errors import InputError
from mien_sensors.spec import SourceSpec

_PUBLISHED = (
    (is_disfa, read_disfa),
    (is_bp4d, read_bp4d),
    (is_ckplus, read_ckplus),
    (is_rafau, read_rafau),
    (is_bu4dfe, read_bu4dfe),
)
_EXPECTED = (
    "Give a folder of subject/label/take or of label/photo, the root of BU-4DFE, DISFA, BP4D, CK+ or RAF-AU, "
    "or a CSV manifest"
)
_LABEL_SUFFIXES = (".bnd", ".csv", ".txt")
_DEEPEST_LABELS = 5


def read_dataset(data: Path) -> Dataset:
    """List a data set's takes and read their labels. No frame is decoded yet."""
    path = Path(os.path.abspath(data))  # noqa: PTH100 (a link keeps its name, which may be a subject's)
    if path.is_dir():
        dataset = next((read for matches, read in _PUBLISHED if matches(path)), read_folders)(path)
    elif not path.exists():
        raise InputError(f"{data} doesn't exist. {_EXPECTED}")
    elif path.suffix.lower() in (".csv", ".tsv", ".txt"):
        dataset = read_manifest(path)
    else:
        raise InputError(f"{data} is no data set. {_EXPECTED}")
    if not dataset.takes:
        raise no_usable_data(data, dataset.skipped)
    return dataset


def inputs_of(dataset: Dataset) -> Iterator[Path | SourceSpec]:
    """Yield each file and recording that reading the data set may open."""
    yield from (dataset.path, *dataset.named_files)
    yield from (take.source for take in dataset.takes)
    for folder in folders_within(dataset.path, _DEEPEST_LABELS):
        with suppress(InputError):
            yield from files.numbered(folder, _LABEL_SUFFIXES)


def no_usable_data(data: Path, skipped: list[Skipped]) -> InputError:
    """The error for a data set of which nothing is left, with the first cause."""
    if not skipped:
        return InputError(f"{data} holds no usable data. {_EXPECTED}")
    first = skipped[0]
    return InputError(
        f"{data} holds no usable data: {len(skipped)} skipped, first {first.name}: {first.cause}"
    )
