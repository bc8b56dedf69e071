"""Labelled takes: where each goes, and what the person is asked to do when."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from mien_models.vocabulary import NEUTRAL
from mien_sensors.errors import InputError

LEAD_IN_S = 2.0
# Training takes a person's neutral face from the rest at each end of a take.
REST_S = 1.5
HOLD_S = 2.5

_INSTRUCTIONS = {
    NEUTRAL: "keep your face relaxed, and blink as usual",
    "anger": "pull your brows down and together, glare, and press your lips",
    "disgust": "wrinkle your nose and raise your upper lip",
    "fear": "raise your brows and draw them together, widen your eyes, and stretch your lips sideways",
    "happiness": "smile broadly, with your cheeks",
    "sadness": "raise the inner ends of your brows, and pull the corners of your mouth down",
    "surprise": "raise your brows, widen your eyes, and let your jaw drop",
}


@dataclass(frozen=True, slots=True)
class Prompt:
    """What the person is asked to do, and for how long."""

    text: str
    duration_s: float


def instruction(label: str) -> str:
    """Say how to make an expression, or just name one that isn't basic."""
    known = _INSTRUCTIONS.get(label.casefold())
    return f"{label}: {known}" if known else label


def prompts(label: str, hold_s: float) -> list[Prompt]:
    """List the prompts of one take: rest, the expression, and rest again."""
    return [
        Prompt("  Rest your face, and look at the camera", REST_S),
        Prompt(f"  NOW, and hold it: {label}", hold_s),
        Prompt("  Relax", REST_S),
    ]


def require_folder_name(name: str, option: str) -> None:
    """Raise `InputError` unless the name is safe for a folder."""
    if not re.fullmatch(r"\w([\w -]{0,62}\w)?", name):
        raise InputError(
            f"{option} {name!r} can't name a folder. Use up to 64 letters, digits, spaces, - and _"
        )


def next_take(root: Path, subject: str, label: str) -> Path:
    """Return the folder with the first number that is free, so that recording again adds takes."""
    folders = (root / subject / label / f"take{number:02d}" for number in count(1))
    return next(folder for folder in folders if not folder.exists())
