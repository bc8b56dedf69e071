"""Keeps paths out of messages. One such as patients/jane/happiness names a person, and gives a label."""

import re
from pathlib import PurePath

from mien.protocol.messages import FrameMessage

WITHHELD = "The cause may name a path, so it is only in the log."
# What cameras and tools put before a number.
_PLAIN_WORD = re.compile(r"[a-z]|clip|color|depth|dsc|frame|image|img|photo|pxl|rgb|subject|take|vid|video")


def is_numbering(name: str) -> bool:
    """Say whether a name only numbers something, as p01 and IMG_0042 do, with no word that tells more."""
    return all(map(_PLAIN_WORD.fullmatch, re.findall(r"[^\W\d_]+", name.lower())))


def without_paths(message: FrameMessage) -> FrameMessage:
    """Give a frame's message without the cause of its error, or a file name that is more than numbering."""
    message = message.copy()
    if message["file"] and not is_numbering(PurePath(message["file"]).stem):
        message["file"] = None
    if "error" in message:
        message["error"] = f"The frame couldn't be read or analysed. {WITHHELD}"
    return message
