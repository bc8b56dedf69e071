"""From the text that names a source to the adapter that reads it."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Literal

from mien_sensors import files
from mien_sensors.cameras.urls import public_address
from mien_sensors.errors import InputError
from mien_sensors.recordings.frame_range import EVERY_FRAME, FrameRange, split_range
from mien_sensors.source import Source

Kind = Literal["demo", "realsense", "webcam", "rtsp", "bag", "rgbd", "bu4dfe", "images", "video"]

# How long each kind of camera may be silent before it counts as lost. Networks pause; USB doesn't.
STALL_S: dict[Kind, float] = {"realsense": 1.5, "webcam": 1.5, "rtsp": 5.0}
_MAX_NAME_LENGTH = 64
_CHOICES = "demo, realsense[:SERIAL], webcam[:INDEX], an rtsp:// URL, or a file or folder"


@dataclass(frozen=True, slots=True)
class SourceSpec:
    """A source that is named but not yet opened. It can be pickled, and opened any number of times."""

    kind: Kind
    target: str = field(repr=False)  # path, serial number, index or URL; a URL may hold a password
    description: str
    default_name: str
    frames: FrameRange = EVERY_FRAME

    @property
    def live(self) -> bool:
        return self.kind in STALL_S

    def open(self, stop: Event | None = None) -> Source:
        """A source to enter. A camera runs in a process of its own, so that its driver can't hang ours.

        Setting `stop` ends any wait for a camera: its frames end, or entering raises `KeyboardInterrupt`.
        """
        if not self.live:
            return self.open_in_process()
        from mien_sensors.isolated import IsolatedSource

        return IsolatedSource(self.open_in_process, self.description, STALL_S[self.kind], stop)

    def open_in_process(self) -> Source:
        """For a caller that can itself be killed. Each adapter's libraries load only when it is used."""
        path = Path(self.target)
        match self.kind:
            case "demo":
                from mien_sensors.recordings.demo import DemoRecording

                return DemoRecording(frames=self.frames)
            case "realsense":
                from mien_sensors.cameras.realsense.camera import RealSenseCamera

                return RealSenseCamera(self.target or None)
            case "webcam":
                from mien_sensors.cameras.webcam import Webcam

                return Webcam(int(self.target))
            case "rtsp":
                from mien_sensors.cameras.rtsp import RtspCamera

                return RtspCamera(self.target)
            case "bag":
                from mien_sensors.recordings.realsense.playback import RealSenseRecording

                return RealSenseRecording(path, self.frames)
            case "rgbd":
                from mien_sensors.recordings.rgbd.folder import RgbdFolder

                return RgbdFolder(path, self.frames)
            case "bu4dfe":
                from mien_sensors.recordings.bu4dfe.player import Bu4dfePlayer

                return Bu4dfePlayer(path, self.frames)
            case "images":
                from mien_sensors.recordings.images import Images

                return Images(path, self.frames)
            case "video":
                from mien_sensors.recordings.video import VideoFile

                return VideoFile(path, self.frames)


def parse_source(text: str) -> SourceSpec:
    """Read `SOURCE` or `SOURCE@A:B`. This lists folders at most: it opens no device and decodes nothing."""
    if "://" in text:
        return SourceSpec("rtsp", text, public_address(text), "rtsp")
    # os.path, unlike pathlib, takes a name that the file system can't hold as one that doesn't exist.
    name, frames = (text, EVERY_FRAME) if os.path.exists(text) else split_range(text)  # noqa: PTH110
    if name == "demo":
        return SourceSpec("demo", "", text, "demo", frames)
    if camera := _parse_camera(name):
        if name != text:
            raise InputError(f"{text}: a live camera has no frame range. Leave out the part from @")
        return camera
    location = os.path.expanduser(name)  # noqa: PTH111
    if not os.path.exists(location):  # noqa: PTH110
        # A mistyped URL ends up here, and may hold a password.
        shown = "the source" if re.search(r":.*@|^rtsp", name, re.IGNORECASE | re.DOTALL) else f"'{name}'"
        raise InputError(f"{shown} is no file or folder. A source is {_CHOICES}")
    path = Path(location)
    kind = _kind_of_folder(path) if path.is_dir() else _kind_of_file(path)
    return SourceSpec(kind, location, text, _name_from_path(path, kind), frames)


def _parse_camera(text: str) -> SourceSpec | None:
    kind, colon, which = text.partition(":")
    if kind == "realsense":
        if colon and not re.fullmatch(r"[\w-]+", which):
            raise InputError(f"{text}: expected realsense:SERIAL. `mien doctor` lists the serial numbers")
        return SourceSpec("realsense", which, text, _slug(text))
    if kind == "webcam":
        if colon and not re.fullmatch(r"[0-9]{1,2}", which):
            raise InputError(f"{text}: expected webcam:INDEX, from 0 to 99. `mien doctor` lists the cameras")
        return SourceSpec("webcam", which or "0", text, _slug(text))
    return None


def _kind_of_file(path: Path) -> Kind:
    suffix = path.suffix.lower()
    if suffix == files.MESH_SUFFIX or path.name.lower() == files.INTRINSICS_NAME:
        raise InputError(f"{path} is one part of a recording. Name its folder instead")
    if suffix in (".bag", ".db3"):
        return "bag"
    return "images" if suffix in files.IMAGE_SUFFIXES else "video"


def _kind_of_folder(folder: Path) -> Kind:
    if files.child(folder, files.INTRINSICS_NAME):
        return "rgbd"
    if files.child(folder, "depth"):
        raise InputError(
            f"{folder} has depth images but no {files.INTRINSICS_NAME}. "
            "Add one with the camera's width, height and intrinsic_matrix"
        )
    if _holds_meshes(folder, levels_below=2):
        return "bu4dfe"
    if files.numbered(folder, files.IMAGE_SUFFIXES):
        return "images"
    raise InputError(
        f"{folder} holds no recording: no {files.INTRINSICS_NAME}, images or .wrl meshes. "
        "Name a video file, or the folder of one recording"
    )


def _holds_meshes(folder: Path, levels_below: int) -> bool:
    with suppress(InputError):  # a stray folder that can't be listed, such as lost+found
        if files.numbered(folder, {files.MESH_SUFFIX}):
            return True
        if levels_below:
            return any(_holds_meshes(below, levels_below - 1) for below in files.subfolders(folder))
    return False


def _name_from_path(path: Path, kind: Kind) -> str:
    """The path below the working folder, else its last part: a name never shows a home folder."""
    absolute = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps the name that the user gave)
    if absolute.is_file():
        absolute = absolute.with_suffix("")
    below = Path.cwd() in absolute.parents
    return _slug(str(absolute.relative_to(Path.cwd())) if below else absolute.name) or kind


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())[-_MAX_NAME_LENGTH:].strip("-")
