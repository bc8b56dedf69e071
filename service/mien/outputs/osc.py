"""Open Sound Control over UDP, with an address for each value, as patching tools expect."""

import re
import socket
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg

from mien.outputs.slots import Slots
from mien.protocol.messages import FaceMessage, FrameMessage, Message, top_class
from mien_sensors.errors import InputError

MAX_BUNDLE_BYTES = 1400  # within one Ethernet frame
_BUNDLE_HEADER_BYTES = 16
_SIZE_BYTES = 4

_Value = tuple[str, list[float | int | str]]


class OscOutput:
    def __init__(self, target: str) -> None:
        """`target` is `HOST:PORT`, or a port of this machine."""
        host, _, port = target.rpartition(":")
        if not (port.isdecimal() and len(port) <= 5 and 0 < int(port) < 2**16):
            raise InputError(f"--osc {target}: expected HOST:PORT, such as 127.0.0.1:9000.")
        try:
            found = socket.getaddrinfo(host.strip("[]") or "127.0.0.1", int(port), type=socket.SOCK_DGRAM)
        except (OSError, UnicodeError):
            raise InputError(f"--osc {target}: no such host.") from None
        # UDP can't tell which address is heard, and most OSC programs listen on IPv4 alone.
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        self._address: tuple[object, ...] = address
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._slots: defaultdict[str, Slots] = defaultdict(Slots)
        self._occupied: dict[str, set[int]] = {}

    def write(self, message: Message) -> None:
        if message["type"] == "frame":
            self._send(message["stream"], self._frame_values(message))
        elif message["type"] == "episode":
            address = f"episode/{message['event']}"
            self._send(message["stream"], [(address, [message["class"], message["face"], message["peak"]])])
        elif message["type"] == "status":
            values: list[_Value] = [("state", [message["state"]])]
            if message["state"] != "running":
                self._slots.pop(message["stream"], None)
                values.append(("faces", [0]))
                values += [
                    (f"face/{slot}/present", [0]) for slot in self._occupied.pop(message["stream"], ())
                ]
            self._send(message["stream"], values)

    def close(self) -> None:
        self._socket.close()

    def _frame_values(self, frame: FrameMessage) -> Iterator[_Value]:
        yield "frame", [frame["frame"]]
        if frame["faces"] is None:
            yield "error", [frame["error"][:200]]
            return
        faces = self._slots[frame["stream"]].assign(frame)
        yield "faces", [len(faces)]
        occupied = self._occupied.setdefault(frame["stream"], set())
        occupied.update(faces)
        # Said again with every frame, because a datagram can be lost.
        for slot in occupied:
            yield f"face/{slot}/present", [int(slot in faces)]
        for slot, face in faces.items():
            for address, values in _face_values(face):
                yield f"face/{slot}/{address}", values

    def _send(self, stream: str, values: Iterable[_Value]) -> None:
        bundle, size = OscBundleBuilder(IMMEDIATELY), _BUNDLE_HEADER_BYTES
        for address, arguments in values:
            message = build_msg(f"/mien/{stream}/{address}", list(arguments))
            if size + _SIZE_BYTES + message.size > MAX_BUNDLE_BYTES:
                self._send_bundle(bundle)
                bundle, size = OscBundleBuilder(IMMEDIATELY), _BUNDLE_HEADER_BYTES
            bundle.add_content(message)
            size += _SIZE_BYTES + message.size
        self._send_bundle(bundle)

    def _send_bundle(self, bundle: OscBundleBuilder) -> None:
        with suppress(BlockingIOError):
            self._socket.sendto(bundle.build().dgram, self._address)


def _face_values(face: FaceMessage) -> Iterator[_Value]:
    pose = face["pose"]
    yield "id", [face["id"]]
    yield "quality", [float(face["quality"])]
    yield "box", [*face["box"]]
    yield "pose", [float(pose["yaw"]), float(pose["pitch"]), float(pose["roll"])]
    if pose["position_mm"]:
        yield "position", [*map(float, pose["position_mm"])]
    if "expression" in face:
        yield "class", [top_class(face)]
    if phase := face.get("phase"):
        yield "phase", [phase]
    groups: dict[str, Mapping[str, float | None]] = {
        "expression": face.get("expression", {}),
        "au": face["aus"],
        "intensity": face["intensity"],
    }
    for group, values in groups.items():
        for name, value in values.items():
            if value is not None:
                yield group + "/" + re.sub(r"[^\w-]", "_", name), [float(value)]
