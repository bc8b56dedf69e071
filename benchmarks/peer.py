"""MediaPipe Face Landmarker, the baseline for speed and accuracy.

It brings a second OpenCV, so it gets an environment of its own in the user's cache folder. It reports usage
over the network, so it runs in a namespace that has none, which takes Linux and `unshare`.
"""

import hashlib
import json
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import platformdirs

from mien_models.maths.arrays import UInt8

VERSION = "1.5.0"
CACHE = platformdirs.user_cache_path("mien") / f"mediapipe-{VERSION}"
_WORKER = Path(__file__).with_name("peer_worker.py")

Scores = dict[str, float] | None  # blendshapes by name, and `lipGap` in eye spans; None without a face


class PeerError(Exception):
    """MediaPipe can't run here."""


class Peer:
    """MediaPipe in a process of its own: one face, with blendshapes and pose, as Mien gives."""

    def __init__(self, data: Path, stills: bool) -> None:
        self._arguments = [
            str(data / "mediapipe-peer" / "face_landmarker.task"),
            "stills" if stills else "video",
        ]

    def __enter__(self) -> Self:
        if not shutil.which("unshare"):
            raise PeerError("MediaPipe runs only without a network here, which takes Linux's `unshare`")
        command = ["unshare", "--map-root-user", "--net", str(_python()), str(_WORKER), *self._arguments]
        self._log = tempfile.TemporaryFile()
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
        )
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._process.kill()
        self._process.communicate()
        self._log.close()

    def run(self, pictures: Sequence[UInt8]) -> tuple[list[Scores], float]:
        """The scores of BGR pictures, and the CPU seconds that MediaPipe itself took."""
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump([(picture.shape, picture.tobytes()) for picture in pictures], self._process.stdin)
            self._process.stdin.flush()
            answer: tuple[list[Scores], float] = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError) as error:
            self._log.seek(0)
            raise PeerError(
                f"MediaPipe stopped: {self._log.read().decode(errors='replace')[-500:]}"
            ) from error
        return answer


def cached_scores(data: Path, pictures: Sequence[UInt8], stills: bool) -> list[Scores]:
    """MediaPipe's scores for these pictures, which are kept for the next run."""
    digest = hashlib.sha256(_WORKER.read_bytes() + bytes([stills]))
    for picture in pictures:
        digest.update(picture.tobytes())
    path = CACHE / "scores" / f"{digest.hexdigest()}.json"
    if not path.exists():
        with Peer(data, stills) as peer:
            scores, _ = peer.run(pictures)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(scores), encoding="utf-8")
    stored: list[Any] = json.loads(path.read_text(encoding="utf-8"))
    return stored


def _python() -> Path:
    environment = CACHE / "environment"
    python, installed = environment / "bin" / "python", environment / "installed"
    if not installed.exists():
        print(f"Installing MediaPipe {VERSION} in {environment}", file=sys.stderr)
        for command in (
            [sys.executable, "-m", "venv", str(environment)],
            [str(python), "-m", "pip", "install", f"mediapipe=={VERSION}"],
        ):
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode:
                raise PeerError(f"MediaPipe couldn't be installed: {result.stderr[-500:]}")
        installed.touch()
    return python
