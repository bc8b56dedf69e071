"""Two more rows in the table of face fields, as a contributor would add them."""

from dataclasses import dataclass, fields
from typing import Annotated

from mien.protocol.columns import FaceField
from mien.protocol.conversions import rounded
from mien.protocol.face_fields import FACE_FIELDS, FaceMessage, rows_of
from mien_models.results import Face
from tests.service import made_up


class WiderFaceMessage(FaceMessage, total=False):
    cheeks: Annotated[
        dict[str, float], FaceField("How puffed.", rounded(2), each=("left", "right"), on_request=True)
    ]
    jaw_mm: Annotated[float | None, FaceField("How far the jaw is open.", rounded(1), unit="millimeters")]


@dataclass(frozen=True)
class WiderFace(Face):
    cheeks: dict[str, float] | None = None
    jaw_mm: float | None = None


def add_rows(monkeypatch):
    for name, field in rows_of(WiderFaceMessage).items():
        monkeypatch.setitem(FACE_FIELDS, name, field)


def wider_face(**changes):
    face = made_up.face()
    values = {field.name: getattr(face, field.name) for field in fields(face)}
    return WiderFace(**values | {"cheeks": {"left": 0.251, "right": 0.75}, "jaw_mm": 12.46} | changes)
