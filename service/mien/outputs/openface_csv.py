"""CSV under OpenFace 2's column names, in its units and signs: a row for each face and frame."""

import csv
import math
import re
from collections.abc import Sequence
from typing import TextIO

from mien.protocol.messages import EpisodeMessage, FaceMessage, FrameMessage, PoseMessage, top_class
from mien_models.maths.pose import Pose

_POSITION = ("pose_Tx", "pose_Ty", "pose_Tz")
_ROTATION = ("pose_Rx", "pose_Ry", "pose_Rz")
# Spreadsheets in many countries split at semicolons, so a formula can begin after one too.
_BEFORE_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+\-@])")


class OpenFaceCsv:
    """What wasn't measured is an empty cell, never a zero."""

    def __init__(self, file: TextIO, classes: Sequence[str], aus: Sequence[str]) -> None:
        columns = [
            *("frame", "face_id", "timestamp", "confidence", "success", *_POSITION, *_ROTATION),
            *(f"{au}_r" for au in aus),
            *(f"{au}_c" for au in aus),
            *("stream", "model", "error", "file", "sequence", "captured_at", "simulated"),
            *("evidence", "baseline", "warnings"),
            *(("label", "phase", "expression") if classes else ()),
            *(f"p_{name}" for name in classes),
            *(f"p_{au}" for au in aus),
        ]
        self._writer = csv.DictWriter(file, columns, extrasaction="ignore")
        self._write_row({column: column for column in columns})

    def write(self, message: FrameMessage | EpisodeMessage) -> None:
        if message["type"] != "frame":
            return
        row = {
            **message,
            "frame": message["frame"] + 1,
            "timestamp": message["time"],
            "simulated": int(message["simulated"]),
        }
        if not message["faces"]:
            self._write_row({**row, "face_id": 0, "confidence": 0.0, "success": 0})
        for face in message["faces"] or ():
            self._write_row(row | _face_cells(face))

    def _write_row(self, row: dict[str, object]) -> None:
        self._writer.writerow(
            {
                column: _BEFORE_FORMULA.sub(r"\1'", value) if isinstance(value, str) else value
                for column, value in row.items()
            }
        )


def openface_angles(pose: PoseMessage) -> tuple[float, float, float]:
    """Radians about the camera's axes, R = Rx·Ry·Rz: chin down, towards the image's left, clockwise."""
    r = Pose(pose["yaw"], pose["pitch"], pose["roll"]).rotation().tolist()
    about_y = math.atan2(r[0][2], math.hypot(r[0][0], r[0][1]))
    return math.atan2(-r[1][2], r[2][2]), about_y, math.atan2(-r[0][1], r[0][0])


def _face_cells(face: FaceMessage) -> dict[str, object]:
    cells: dict[str, object] = {
        "face_id": face["id"],
        "confidence": face["quality"],
        "success": 1,
        "evidence": " ".join(face["evidence"]),
        "baseline": face["baseline"],
        "warnings": " ".join(face["warnings"]),
    }
    cells.update(zip(_POSITION, face["pose"]["position_mm"] or (), strict=False))
    cells.update(zip(_ROTATION, (round(x, 4) + 0.0 for x in openface_angles(face["pose"])), strict=True))
    for au, probability in face["aus"].items():
        if probability is not None:
            cells[f"{au}_r"] = face["intensity"][au]
            cells[f"{au}_c"] = int(au in face["active_aus"])
            cells[f"p_{au}"] = probability
    if "expression" in face:
        cells.update(phase=face["phase"], expression=top_class(face))
        cells.update((f"p_{name}", probability) for name, probability in face["expression"].items())
    return cells
