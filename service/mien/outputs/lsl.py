"""Lab Streaming Layer: for each stream, an outlet of faces and one of episode markers."""

import math
import socket
import time
import zlib
from collections.abc import Sequence

from mien.protocol.messages import EpisodeMessage, FaceMessage, FrameMessage, Message, encode
from mien_models.vocabulary import PHASES
from mien_sensors.errors import InputError

try:
    import pylsl
except (ImportError, RuntimeError) as error:  # RuntimeError: the package is there, and liblsl isn't
    raise InputError(f"--lsl needs pylsl, which didn't load ({error}). Run: pip install pylsl") from None


class LslOutput:
    """A stream's `status` opens its outlets, so that a recorder finds them before any face appears."""

    def __init__(self) -> None:
        self._outlets: dict[str, _Outlets] = {}

    def write(self, message: Message) -> None:
        if message["type"] == "status":
            stream, layout = message["stream"], (message["classes"], message["aus"])
            if stream not in self._outlets:
                # Ended streams stay until another comes, so that inlets can read their last samples.
                self._outlets = {name: old for name, old in self._outlets.items() if not old.ended}
            if stream not in self._outlets or self._outlets[stream].layout != layout:
                self._outlets[stream] = _Outlets(stream, *layout)
            self._outlets[stream].ended = message["state"] == "ended"
        elif message["type"] == "frame":
            self._outlets[message["stream"]].push_frame(message)
        elif message["type"] == "episode":
            self._outlets[message["stream"]].push_episode(message)

    def close(self) -> None:
        self._outlets.clear()


class _Outlets:
    def __init__(self, stream: str, classes: Sequence[str], aus: Sequence[str]) -> None:
        self.layout = classes, aus
        self.ended = False
        self._lsl_minus_media_s = 0.0
        units = {
            **dict.fromkeys(("frame", "faces", "face_id"), "count"),
            "quality": "normalized",
            **dict.fromkeys(("yaw", "pitch", "roll"), "degrees"),
            **dict.fromkeys(("x", "y", "z"), "millimeters"),
            **({"phase": "index"} if classes else {}),
            **{f"p_{name}": "probability" for name in (*classes, *aus)},
            **{f"{au}_r": "intensity" for au in aus},
        }
        self._labels = list(units)
        # An inlet resumes from any outlet with the same id, so the id changes with the channels' meaning.
        source_id = f"mien:{socket.gethostname()}:{stream}:{zlib.crc32(repr(self._labels).encode()):08x}"
        info = pylsl.StreamInfo(
            f"mien-{stream}", "Face", len(units), pylsl.IRREGULAR_RATE, "double64", source_id
        )
        info.set_channel_labels(self._labels)
        info.set_channel_units(list(units.values()))
        self._faces = pylsl.StreamOutlet(info)
        if classes:
            name = f"mien-{stream}-episodes"
            info = pylsl.StreamInfo(
                name, "Markers", 1, pylsl.IRREGULAR_RATE, "string", f"{source_id}:episodes"
            )
            self._markers = pylsl.StreamOutlet(info)

    def push_frame(self, frame: FrameMessage) -> None:
        captured_s = frame["captured_at"] + pylsl.local_clock() - time.time()
        self._lsl_minus_media_s = captured_s - frame["time"]
        faces = frame["faces"]
        shared = {"frame": frame["frame"], "faces": None if faces is None else len(faces)}
        for values in [_face_values(face) for face in faces or ()] or [{}]:
            sample = map({**shared, **values}.get, self._labels)
            self._faces.push_sample([math.nan if value is None else value for value in sample], captured_s)

    def push_episode(self, episode: EpisodeMessage) -> None:
        """Stamped with the frame where it began or ended, not the later one that confirmed it."""
        media_s = episode["start"] if episode["end"] is None else episode["end"]
        self._markers.push_sample([encode(episode).decode()], media_s + self._lsl_minus_media_s)


def _face_values(face: FaceMessage) -> dict[str, float | None]:
    pose = face["pose"]
    return {
        "face_id": face["id"],
        "quality": face["quality"],
        "yaw": pose["yaw"],
        "pitch": pose["pitch"],
        "roll": pose["roll"],
        **dict(zip("xyz", pose["position_mm"] or (), strict=False)),
        "phase": PHASES.index(phase) if (phase := face.get("phase")) else None,
        **{f"p_{name}": value for name, value in {**face.get("expression", {}), **face["aus"]}.items()},
        **{f"{au}_r": value for au, value in face["intensity"].items()},
    }
