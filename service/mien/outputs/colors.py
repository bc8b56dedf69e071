"""The colour of each class, in plots and overlays."""

import itertools
from collections.abc import Sequence

# Okabe and Ito's palette, which stays distinct with every common kind of colour blindness.
_KNOWN = {
    "neutral": "#8c8c8c",
    "anger": "#d55e00",
    "disgust": "#009e73",
    "fear": "#cc79a7",
    "happiness": "#e69f00",
    "sadness": "#0072b2",
    "surprise": "#56b4e9",
}
_SPARE = ("#882255", "#999933", "#7b68ee", "#8b5a2b")


def class_colors(classes: Sequence[str]) -> dict[str, str]:
    """Give each class a colour as "#rrggbb": the basic ones their own, and others what is left."""
    unused = itertools.cycle([*(color for name, color in _KNOWN.items() if name not in classes), *_SPARE])
    return {name: _KNOWN.get(name) or next(unused) for name in classes}
