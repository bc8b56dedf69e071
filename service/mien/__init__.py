"""Facial expression and action unit posteriors from cameras and recordings.

`connect` subscribes to a server, and `analyze` reads sources in this process.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mien.client.subscription import Subscription, connect
    from mien.offline import analyze
    from mien.protocol.episodes import EpisodeTracker
    from mien_sensors.errors import InputError

__all__ = ["EpisodeTracker", "InputError", "Subscription", "analyze", "connect"]

# Loaded on first use, so that a subscriber never waits for Numba or OpenCV.
_MODULES = {
    "EpisodeTracker": "mien.protocol.episodes",
    "InputError": "mien_sensors.errors",
    "Subscription": "mien.client.subscription",
    "analyze": "mien.offline",
    "connect": "mien.client.subscription",
}

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'mien' has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULES[name]), name)
