"""Which cameras this machine has. The drivers are asked from a process that can be killed."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from mien_sensors.cameras.realsense.camera import list_cameras
from mien_sensors.cameras.webcam import Webcam, require_access
from mien_sensors.errors import SourceError
from mien_sensors.files import natural_order

_PATIENCE_S = 6.0
_WEBCAMS_TRIED = 4
_SYSFS = Path("/sys")


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str  # for a camera, its name as a source
    text: str
    ok: bool


def survey_cameras() -> list[Finding]:
    return [finding for kind in _SURVEYS for finding in _in_child(kind)]


def find_realsense(sysfs: Path = _SYSFS) -> Iterator[Finding]:
    try:
        cameras = list_cameras()
    except SourceError as error:
        yield Finding("realsense", str(error).removeprefix("realsense: "), ok=False)
        return
    for camera in cameras:
        advice = ", which halves its frame rate. Use a USB 3 port and cable" if camera.on_usb_2 else ""
        text = f"{camera.name} on USB {camera.usb}{advice}" if camera.usb else camera.name
        yield Finding(f"realsense:{camera.serial}", text, ok=True)
    if cameras:
        return
    if any("RealSense" in _attribute(path) for path in sysfs.glob("bus/usb/devices/*/product")):
        cause = (
            "a camera is plugged in, but the SDK can't reach it. Install the SDK's udev rules; "
            "a container needs /dev, and cgroup rules for devices 81 and 189"
        )
    else:
        cause = "the SDK is ready, but no camera is connected. Plug one into a USB 3 port"
    yield Finding("realsense", cause, ok=False)


def find_webcams(sysfs: Path = _SYSFS) -> Iterator[Finding]:
    found = list(_listed_webcams(sysfs) if sys.platform == "linux" else _opened_webcams())
    remedy = 'Plug one in, or choose "Use my camera" on the dashboard, which works from a container too'
    yield from found or [Finding("webcam", f"none was found. {remedy}", ok=False)]


def _listed_webcams(sysfs: Path) -> Iterator[Finding]:
    for node in sorted(sysfs.glob("class/video4linux/video*"), key=lambda path: natural_order(path.name)):
        # A camera's further nodes carry metadata, not pictures.
        if _attribute(node / "index") != "0":
            continue
        index = int(node.name.removeprefix("video"))
        name = f"webcam:{index}"
        try:
            require_access(index)
            yield Finding(name, _attribute(node / "name"), ok=True)
        except SourceError as error:
            yield Finding(name, str(error).removeprefix(f"{name}: "), ok=False)


def _opened_webcams() -> Iterator[Finding]:
    with suppress(SourceError):
        for index in range(_WEBCAMS_TRIED):
            with Webcam(index) as webcam:
                yield Finding(f"webcam:{index}", f"{webcam.info.fps:g} fps", ok=True)


def _attribute(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


_SURVEYS = {"realsense": find_realsense, "webcam": find_webcams}


def _in_child(kind: str) -> list[Finding]:
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__, kind],
            capture_output=True,
            timeout=_PATIENCE_S,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            check=True,
        )
    except subprocess.SubprocessError as error:
        failure = "doesn't answer" if isinstance(error, subprocess.TimeoutExpired) else "crashed"
        return [Finding(kind, f"the driver {failure}. Unplug the camera and plug it in again", ok=False)]
    return [Finding(**fields) for fields in json.loads(child.stdout)]


if __name__ == "__main__":
    # What a driver prints must not land in the JSON.
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)
        json.dump([asdict(finding) for finding in _SURVEYS[sys.argv[1]]()], answer)
    os._exit(0)  # a driver's own clean-up can hang
