"""The types of Mien's messages, for programs that read them."""

from mien.protocol.face_fields import FaceMessage, PoseMessage
from mien.protocol.messages import (
    AckMessage,
    DroppedMessage,
    EndReason,
    EpisodeMessage,
    ErrorMessage,
    FrameMessage,
    HelloMessage,
    Message,
    StatusMessage,
    StreamState,
)

__all__ = [
    "AckMessage",
    "DroppedMessage",
    "EndReason",
    "EpisodeMessage",
    "ErrorMessage",
    "FaceMessage",
    "FrameMessage",
    "HelloMessage",
    "Message",
    "PoseMessage",
    "StatusMessage",
    "StreamState",
]
