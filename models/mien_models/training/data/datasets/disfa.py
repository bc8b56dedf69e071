"""DISFA: a video for each subject, and `ActionUnit_Labels/SN001/SN001_au12.txt`."""

import re
from pathlib import Path

import numpy as np

from mien_models.training.data.datasets.coding import COLUMN_OF_AU, Coding
from mien_models.training.data.datasets.dataset import Dataset, UnreadTake, plain_name
from mien_models.training.data.datasets.walking import find_folder, folders_within, subfolders
from mien_sensors import files
from mien_sensors.errors import InputError
from mien_sensors.spec import parse_source

_LABELS = "ActionUnit_Labels"
_PRESENT_FROM = 2
_MAX_BYTES = 16 << 20


def is_disfa(root: Path) -> bool:
    return find_folder(root, _LABELS) is not None


def read_disfa(root: Path) -> Dataset:
    """List one video of each coded subject."""
    dataset = Dataset(root, "DISFA")
    videos = [
        video for folder in folders_within(root, 3) for video in files.numbered(folder, files.VIDEO_SUFFIXES)
    ]
    # The two cameras saw the same thing, so one of them is enough.
    videos.sort(key=lambda video: "right" in dataset.name_of(video).casefold())
    for folder in subfolders(find_folder(root, _LABELS) or root):
        subject = plain_name(folder.name)
        with dataset.skipping(dataset.name_of(folder)):
            if (coding := _read_coding(folder)) is None:
                continue
            named = re.compile(rf"{re.escape(subject)}(?![0-9])")
            video = next((video for video in videos if named.search(plain_name(video.stem))), None)
            if video is None:
                raise InputError(f"no video under {root} has {folder.name} in its name")
            source = parse_source(str(video))
            dataset.takes.append(UnreadTake(dataset.name_of(video), source, subject, coding=coding))
    return dataset


def _read_coding(folder: Path) -> Coding | None:
    tracks = {
        COLUMN_OF_AU[int(match[1])]: _read_track(path)
        for path in files.numbered(folder, {".txt"})
        if (match := re.search(r"(?i)_au([0-9]{1,2})$", path.stem)) and int(match[1]) in COLUMN_OF_AU
    }
    if not tracks:
        return None
    coding = Coding.blank(sorted(set().union(*tracks.values())))
    for column, track in tracks.items():
        rows, intensities = np.searchsorted(coding.frames, list(track)), np.array(list(track.values()))
        coding.intensity[rows, column] = intensities
        coding.present[rows, column] = intensities >= _PRESENT_FROM
    return coding


def _read_track(path: Path) -> dict[int, int]:
    """Intensities by frame. The files count frames from 1."""
    track = {}
    for number, line in enumerate(files.read_text(path, _MAX_BYTES).splitlines(), 1):
        if match := re.fullmatch(r"[\s\"]*([0-9]{1,9})[\s,;\"]+([0-5])[\s,;\"]*", line):
            track[int(match[1]) - 1] = int(match[2])
        elif line.strip(" \t,;"):
            raise InputError(f"{path}, line {number}: expected frame,intensity (0 to 5), not {line[:40]!r}")
    if not track:
        raise InputError(f"{path} is empty")
    return track
