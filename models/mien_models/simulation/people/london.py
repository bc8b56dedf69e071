"""Finds the Face Research Lab London Set, and says who in it may be used for what."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from mien_models.maths.arrays import UInt8
from mien_sensors.errors import InputError
from mien_sensors.recordings.image_decoder import read_color

Split = Literal["train", "test"]
SPLITS: tuple[Split, ...] = ("train", "test")
_HEIGHT_PX = 675  # half the published size, and still finer than the atlas
REMEDY = "Get neutral_front.zip and smiling_front.zip from https://doi.org/10.6084/m9.figshare.5047666"


@dataclass(frozen=True, slots=True)
class Sitter:
    """One person of the London Set, and their two photographs."""

    number: int
    split: Split
    neutral: Path
    smiling: Path


def find_sitters(neutral_folder: Path, smiling_folder: Path) -> list[Sitter]:
    """List the people who have both photographs, each in a split.

    Those whose number leaves 1 when divided by 5 are kept for testing on real faces, and never opened.
    """
    neutral, smiling = _by_number(neutral_folder), _by_number(smiling_folder)
    return [
        Sitter(number, "test" if number % 9 == 2 else "train", neutral[number], smiling[number])
        for number in sorted(neutral.keys() & smiling.keys())
        if number % 5 != 1
    ]


def read_photo(path: Path) -> UInt8:
    """Read a photograph, scaled to a fixed height."""
    try:
        pixels = read_color(path)
    except InputError as error:
        raise InputError(f"{path} is not a readable picture. {REMEDY}.") from error
    scale = _HEIGHT_PX / len(pixels)
    return np.asarray(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)


def _by_number(folder: Path) -> dict[int, Path]:
    """From names such as 001.jpg and 001_03.jpg."""
    matches = {path: re.fullmatch(r"(\d+)(_\d+)?\.jpe?g", path.name.lower()) for path in folder.rglob("*")}
    return {int(match[1]): path for path, match in sorted(matches.items()) if match}
