"""CK+: `cohn-kanade-images/S005/001/` runs from rest to a peak, which `FACS/` and `Emotion/` code."""

from pathlib import Path

import numpy as np

from mien_models.maths.hmm.loop import APEX, REST
from mien_models.training.data.datasets.coding import COLUMN_OF_AU, Coding
from mien_models.training.data.datasets.dataset import Dataset, UnreadTake, plain_name
from mien_models.training.data.datasets.walking import find_folder, subfolders
from mien_models.vocabulary import MAX_INTENSITY, NEUTRAL
from mien_sensors import files
from mien_sensors.errors import InputError
from mien_sensors.spec import parse_source

_IMAGES = "cohn-kanade-images"
_EMOTIONS = (NEUTRAL, "anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise")
_MAX_BYTES = 1 << 20


def is_ckplus(root: Path) -> bool:
    return find_folder(root, _IMAGES) is not None


def read_ckplus(root: Path) -> Dataset:
    """List the sequences that have an emotion, AUs or both."""
    dataset = Dataset(root, "CK+")
    emotions, codes = find_folder(root, "Emotion"), find_folder(root, "FACS")
    if not (emotions or codes):
        raise InputError(f"{root} has CK+'s images without its labels. Add its Emotion or FACS folder")
    for subject in subfolders(find_folder(root, _IMAGES) or root):
        for sequence in subfolders(subject):
            name = dataset.name_of(sequence)
            emotion, facs = _beside(emotions, sequence, "_emotion"), _beside(codes, sequence, "_facs")
            if not (emotion or facs):
                continue
            with dataset.skipping(name):
                source = parse_source(str(sequence))
                label = _read_emotion(emotion) if emotion else None
                coding = _coding(len(files.numbered(sequence, files.IMAGE_SUFFIXES)), label, facs)
                dataset.takes.append(UnreadTake(name, source, plain_name(subject.name), label, coding))
    return dataset


def _beside(tree: Path | None, sequence: Path, ending: str) -> Path | None:
    subject = tree and files.child(tree, sequence.parent.name)
    folder = subject and files.child(subject, sequence.name)
    texts = files.numbered(folder, {".txt"}) if folder else []
    return next((path for path in texts if path.stem.casefold().endswith(ending)), None)


def _numbers(path: Path) -> list[float]:
    try:
        return [float(word) for word in files.read_text(path, _MAX_BYTES).split()]
    except ValueError as error:
        raise InputError(f"{path} must hold only numbers") from error


def _read_emotion(path: Path) -> str:
    numbers = _numbers(path)
    if len(numbers) != 1 or numbers[0] not in range(len(_EMOTIONS)):
        raise InputError(f"{path} must hold one number from 0 to 7")
    return _EMOTIONS[int(numbers[0])]


def _coding(frame_count: int, label: str | None, facs: Path | None) -> Coding:
    """The first frame and the last. In a sequence of one frame, the peak overwrites the rest."""
    coding = Coding.blank(sorted({0, frame_count - 1}))
    coding.phases[0] = REST
    coding.phases[-1] = REST if label == NEUTRAL else APEX
    if facs:
        numbers = _numbers(facs)
        if len(numbers) % 2:
            raise InputError(f"{facs} must hold pairs of an AU and its intensity")
        coding.present[:] = coding.intensity[:] = 0
        for au, intensity in zip(numbers[::2], numbers[1::2], strict=True):
            if au in COLUMN_OF_AU:
                column = COLUMN_OF_AU[int(au)]
                coding.present[-1, column] = 1
                coding.intensity[-1, column] = intensity if 0 < intensity <= MAX_INTENSITY else np.nan
    return coding
