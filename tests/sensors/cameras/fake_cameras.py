"""Live sources that misbehave in the ways that drivers do."""

import os
import time
from dataclasses import dataclass
from itertools import count

import numpy as np

from mien_sensors.cameras.survey import Finding
from mien_sensors.errors import SourceError
from mien_sensors.frame import ColorImage, Frame, Intrinsics
from mien_sensors.source import SourceInfo
from tests.sensors.children import hang_holding_the_gil


@dataclass
class FakeCamera:
    """Its description is its process id."""

    fault: str = ""  # "hang", "crash" or "error"
    after_frames: int = 3
    fps: float = 100
    live: bool = True

    def __enter__(self):
        print("a driver's chatter on standard output", flush=True)
        self.info = SourceInfo(str(os.getpid()), self.live, has_depth=False, has_color=True, fps=self.fps)
        return self

    def __exit__(self, *exc_info):
        pass

    def __iter__(self):
        for index in count():
            time.sleep(1 / self.fps)
            if self.fault and index == self.after_frames:
                self._fail()
            image = ColorImage(np.full((240, 320, 3), index % 256, np.uint8), Intrinsics.assumed(320, 240), 0)
            yield Frame(index, index / self.fps, color=image)

    def _fail(self):
        if self.fault == "error":
            raise SourceError("unplugged")
        if self.fault == "crash":
            os._exit(11)
        hang_holding_the_gil()


def open_fake(target):
    """`fake:50` runs at 50 fps."""
    return FakeCamera(fps=int(target or 100))


def find_fakes():
    yield Finding("fake:50", "A fake camera", ok=True)
