"""`mien`, with cameras that replay frames which were decoded beforehand. serving.py starts it.

A source is FOLDER:FPS, where the folder holds what `prepare` wrote.
"""

import itertools
import pickle
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from mien_sensors.frame import ColorImage, DepthImage, Frame, Intrinsics
from mien_sensors.source import SourceInfo
from mien_sensors.spec import SourceSpec, parse_source

WIDTH, HEIGHT = 640, 480
SMILE = "demo@0:165"  # from rest to rest, so that it can be repeated


def prepare(folder: Path, with_color: bool) -> Path:
    """The demo's first expression, enlarged to 640×480."""
    import cv2  # not at the top, or every capture process would load it

    folder.mkdir()
    with parse_source(SMILE).open() as source:
        frames = list(source)
    depth = [
        cv2.resize(frame.depth.pixels, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST_EXACT)
        for frame in frames
    ]
    np.save(folder / "depth.npy", depth)
    if with_color:
        np.save(folder / "color.npy", [cv2.resize(frame.color.pixels, (WIDTH, HEIGHT)) for frame in frames])
    small = frames[0].depth.intrinsics
    x, y = WIDTH / small.width, HEIGHT / small.height
    camera = Intrinsics(
        WIDTH, HEIGHT, small.fx * x, small.fy * y, (small.cx + 0.5) * x - 0.5, (small.cy + 0.5) * y - 0.5
    )
    (folder / "camera.pickle").write_bytes(pickle.dumps((frames[0].depth.unit_mm, camera)))
    return folder


class Replay:
    def __init__(self, folder: Path, fps: float) -> None:
        # Mapped, so that all cameras share one copy; copy-on-write, because a camera's pixels are writable.
        self._images = {path.stem: np.asarray(np.load(path, mmap_mode="c")) for path in folder.glob("*.npy")}
        self._unit_mm, self._camera = pickle.loads((folder / "camera.pickle").read_bytes())
        self.info = SourceInfo(
            "replay", live=True, has_depth=True, has_color="color" in self._images, fps=fps
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        return None

    def __iter__(self) -> Iterator[Frame]:
        depth, color = self._images["depth"], self._images.get("color")
        started_s = time.perf_counter()
        for index in itertools.count():
            time.sleep(max(0.0, started_s + index / self.info.fps - time.perf_counter()))
            at, time_s = index % len(depth), index / 30
            yield Frame(
                index,
                time_s,
                DepthImage(depth[at], self._unit_mm, self._camera, time_s),
                None if color is None else ColorImage(color[at], self._camera, time_s),
                simulated=True,
            )


@dataclass(frozen=True)
class ReplaySpec(SourceSpec):
    live = True

    def open_in_process(self) -> Replay:
        folder, _, fps = self.target.rpartition(":")
        return Replay(Path(folder), float(fps))


def parse_replay(text: str) -> SourceSpec:
    return parse_source(text) if text == "demo" else ReplaySpec("rgbd", text, "replay", "replay")


if __name__ == "__main__":
    import mien.protocol.naming
    from mien.cli.main import main

    mien.protocol.naming.parse_source = parse_replay
    main()
