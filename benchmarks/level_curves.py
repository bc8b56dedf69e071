"""The `paper` features, against the same features from OpenCV with one distance transform per level.

Run: python -m benchmarks.level_curves [SOURCE]
"""

import itertools
import sys
import time
from collections.abc import Callable

import cv2
import numpy as np

from benchmarks.machine import hardware
from mien_models.maths.arrays import Bool, Float32
from mien_models.observe.depth.level_curves import (
    LEVELS,
    REACH_PX,
    SECTORS,
    SIZE_PX,
    chamfer_distances,
    level_curves,
)
from mien_models.observe.depth.paper_features import CurveMotion
from mien_models.observe.depth.tracker import DepthTracker
from mien_models.threads import use_one_core
from mien_sensors.frame import Frame
from mien_sensors.spec import parse_source

FRAMES = 100
DOWN, RIGHT = np.indices((SIZE_PX, SIZE_PX)) - (SIZE_PX - 1) / 2
SECTOR = (np.degrees(np.arctan2(-DOWN, RIGHT)) % 360 * SECTORS // 360).astype(int)


def with_mien(images: list[Float32]) -> list[Float32]:
    return [chamfer_distances(*pair) for pair in itertools.pairwise(map(level_curves, images))]


def with_opencv(thinned: list[Bool]) -> list[Float32]:
    """The features by OpenCV, which can't thin and so is handed its curves. Each map serves twice."""
    features = []
    for before, after in itertools.pairwise([mapped(curve) for curve in curves] for curves in thinned):
        distances = np.empty((LEVELS, SECTORS), np.float32)
        for level, ((points_0, map_0), (points_1, map_1)) in enumerate(zip(before, after, strict=True)):
            sectors = SECTOR.take(np.concatenate([points_0, points_1]))
            far = np.minimum(np.concatenate([map_1.take(points_0), map_0.take(points_1)]), REACH_PX)
            counts = np.bincount(sectors, minlength=SECTORS)
            distances[level] = np.bincount(sectors, far, SECTORS) / np.maximum(counts, 1)
        features.append(distances.ravel())
    return features


def mapped(curve: Bool) -> tuple[np.ndarray, np.ndarray]:
    """A curve's pixels, and every pixel's distance from it."""
    return np.flatnonzero(curve), cv2.distanceTransform(
        (~curve).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE
    )


def best_ms_per_frame(job: Callable[[], object], frames: int) -> float:
    seconds = []
    for _ in range(3):
        started = time.process_time()
        job()
        seconds.append(time.process_time() - started)
    return 1000 * min(seconds) / frames


def main(source_text: str = "demo") -> None:
    use_one_core()
    tracker, curves = DepthTracker(max_faces=1), CurveMotion()
    with parse_source(source_text).open() as source:
        depths = (frame.depth for frame in source if isinstance(frame, Frame) and frame.depth)
        stepped = (curves.normalise(head, None) for depth in depths for head in tracker.step(depth))
        images = list(itertools.islice((image for image in stepped if image is not None), FRAMES))
    inner = [level_curves(image)[REACH_PX:-REACH_PX, REACH_PX:-REACH_PX] for image in images]
    thinned = [np.array([curves >> level & 1 for level in range(LEVELS)], bool) for curves in inner]
    difference = np.abs(np.subtract(with_mien(images), with_opencv(thinned))).max()
    mien_ms = best_ms_per_frame(lambda: with_mien(images), len(images))
    opencv_ms = best_ms_per_frame(lambda: with_opencv(thinned), len(images))
    print(f"{hardware()}; one core used, {len(images)} frames of {source_text}")
    print(f"Mien, with banding, bridging and thinning  {mien_ms:6.2f} ms a frame")
    print(f"OpenCV, without them                       {opencv_ms:6.2f} ms a frame")
    print(f"{opencv_ms / mien_ms:.1f} times faster; the features differ by at most {difference:.1e} pixels")


if __name__ == "__main__":
    main(*sys.argv[1:])
