"""RAF-AU: unrelated photos in `aligned/` or `original/`, and their AUs in `RAFCE_AUlabel.txt`."""

import re
from pathlib import Path

from mien_models.maths.dbn.cases import UNKNOWN
from mien_models.training.data.datasets.coding import COLUMN_OF_AU, Coding
from mien_models.training.data.datasets.dataset import Dataset, UnreadTake, plain_name
from mien_models.training.data.datasets.walking import find_file, folders_within
from mien_sensors import files
from mien_sensors.errors import InputError
from mien_sensors.spec import parse_source

_LABELS = "RAFCE_AUlabel.txt"
_PARTITION = "RAFCE_partition.txt"
_TRAINING_PARTS, _TEST_PART = ("0", "2"), "1"
_MAX_BYTES = 16 << 20
# L and R mark a side of the face, and T and B a lip. Mien's AUs are present on either.
_CODE = re.compile(r"(?i)[lrtb]{0,2}([0-9]{1,2})[a-e]?")
_BLINK = 45  # a photo can't show one, so the set never codes it


def is_rafau(root: Path) -> bool:
    return find_file(root, _LABELS) is not None


def read_rafau(root: Path) -> Dataset:
    """List each coded photo as another person's. The partition file, if there is one, names the test part."""
    labels, partition = find_file(root, _LABELS), find_file(root, _PARTITION)
    assert labels
    dataset = Dataset(root, "RAF-AU", anonymous=True)
    photos, parts = _photos(root), _entries(partition) if partition else {}
    for number, (place, codes) in _entries(labels).items():
        if codes.casefold() in ("", "null"):
            continue
        with dataset.skipping(f"photo {number}"):
            if number not in photos:
                raise InputError(f"{place}: there is no such picture in aligned/ or original/")
            subject, coding = f"raf-au {number}", _coding(codes, place)
            if partition and _is_for_tests(parts.get(number), partition):
                dataset.test_subjects.add(subject)
            source = parse_source(str(photos[number]))
            dataset.takes.append(UnreadTake(dataset.name_of(photos[number]), source, subject, coding=coding))
    return dataset


def _photos(root: Path) -> dict[int, Path]:
    """An aligned crop comes before its original, in which a larger face may be someone else's."""
    found = [
        path for folder in folders_within(root, 3) for path in files.numbered(folder, files.IMAGE_SUFFIXES)
    ]
    found.sort(key=lambda path: plain_name(path.stem).endswith("_aligned"))
    named = ((re.fullmatch(r"([0-9]{1,9})(_aligned)?", plain_name(path.stem)), path) for path in found)
    return {int(match[1]): path for match, path in named if match}


def _entries(path: Path) -> dict[int, tuple[str, str]]:
    """By each photo's number, its place in the file and the rest of its line. Title lines are passed over."""
    entries: dict[int, tuple[str, str]] = {}
    for number, line in enumerate(files.read_text(path, _MAX_BYTES).splitlines(), 1):
        place, text = f"{path}, line {number}", line.replace('"', "").strip(" \t,;")
        if match := re.fullmatch(r"(?i)([0-9]{1,9})(?:_aligned)?\.[a-z]+(?:[\s,;]+(.*))?", text):
            entry = place, match[2] or ""
            if entries.setdefault(int(match[1]), entry)[1] != entry[1]:
                raise InputError(f"{place}: an earlier line says something else of this photo. Keep one")
        elif text and entries:
            raise InputError(f"{place}: expected a name such as 0002.jpg first, not {line[:40]!r}")
    if not entries:
        raise InputError(f"{path} has no line that starts with a name such as 0002.jpg")
    return entries


def _is_for_tests(entry: tuple[str, str] | None, partition: Path) -> bool:
    if entry is None:
        raise InputError(f"{partition} doesn't list it")
    place, part = entry
    if part not in (*_TRAINING_PARTS, _TEST_PART):
        raise InputError(f"{place}: expected 0 (training), 1 (test) or 2 (validation), not {part[:40]!r}")
    return part == _TEST_PART


def _coding(codes: str, place: str) -> Coding:
    coding = Coding.blank([0])
    coding.present[:] = 0
    coding.present[:, COLUMN_OF_AU[_BLINK]] = UNKNOWN
    for code in filter(None, re.split(r"[\s+,;]", codes)):
        if not (match := _CODE.fullmatch(code)):
            raise InputError(f"{place}: expected AUs such as 4+L12+25, not {codes[:40]!r}")
        if int(match[1]) in COLUMN_OF_AU:
            coding.present[:, COLUMN_OF_AU[int(match[1])]] = 1
    return coding
