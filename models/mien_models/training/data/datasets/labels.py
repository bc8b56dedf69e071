"""From a data set's labels to class names."""

import re
from collections.abc import Iterable

from mien_models.training.data.datasets.dataset import plain_name
from mien_models.vocabulary import EXPRESSIONS, NEUTRAL

_OTHER_SPELLINGS = {
    NEUTRAL: ("rest", "resting"),
    "anger": ("angry",),
    "disgust": ("disgusted",),
    "fear": ("fearful", "afraid", "scared"),
    "happiness": ("happy", "joy"),
    "sadness": ("sad",),
    "surprise": ("surprised",),
}
_CLASS_OF = {spelling: name for name, others in _OTHER_SPELLINGS.items() for spelling in (name, *others)}
_TAKE_WORDS = "t|take|task|trial|clip|video|vid|rec|recording|seq|sequence|session|run"
_SUBJECT_WORDS = "f|m|p|s|sn|id|sub|subj|subject|person|participant|actor"


def class_name(label: str) -> str:
    """The class that a label names: Mien's own for a known spelling, else the label in plain form."""
    name = plain_name(label)
    return _CLASS_OF.get(name, name)


def is_known(label: str) -> bool:
    """Whether the label names neutral or a basic expression."""
    return plain_name(label) in _CLASS_OF


def names_a_take(name: str) -> bool:
    """Whether a name is such as `take01`, `T1` or `3`."""
    return bool(re.fullmatch(rf"(({_TAKE_WORDS})[-_ ]?)?[0-9]+", plain_name(name)))


def names_a_subject(name: str) -> bool:
    """Whether a name is such as `F001` or `subject 12`."""
    return bool(re.fullmatch(rf"({_SUBJECT_WORDS})[-_ ]?[0-9]+", plain_name(name)))


def in_order(classes: Iterable[str | None]) -> tuple[str, ...]:
    """Sort classes, each once: neutral and the basic expressions first, then the rest by name."""
    names = {name for name in classes if name is not None}
    return (*(name for name in EXPRESSIONS if name in names), *sorted(names.difference(EXPRESSIONS)))
