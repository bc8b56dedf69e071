"""Small, steady numbers for the faces in view. Face ids grow without bound, and order by size flickers."""

import itertools

from mien.protocol.face_fields import FaceMessage
from mien.protocol.messages import FrameMessage


class Slots:
    """Numbers one stream's faces. A face takes the lowest free slot, and keeps it while it stays in view."""

    def __init__(self) -> None:
        self._slot_of: dict[int, int] = {}

    def assign(self, frame: FrameMessage) -> dict[int, FaceMessage]:
        """Take in the next frame, and return its faces by slot."""
        if frame["faces"] is None:
            return {}
        in_view = {face["id"]: face for face in frame["faces"]}
        self._slot_of = {face_id: slot for face_id, slot in self._slot_of.items() if face_id in in_view}
        for face_id in in_view:
            if face_id not in self._slot_of:
                self._slot_of[face_id] = next(n for n in itertools.count() if n not in self._slot_of.values())
        return {self._slot_of[face_id]: face for face_id, face in in_view.items()}
