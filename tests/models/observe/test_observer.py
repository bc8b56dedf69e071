from dataclasses import replace

import numpy as np

from mien_models.observe.observer import Observer
from mien_sensors.frame import Frame
from tests.service.recordings import demo_frames


def twins(frame):
    """The frame's head twice, side by side, in depth alone."""
    depth = frame.depth
    reach = depth.pixels.shape[1] // 6
    pixels = np.zeros_like(depth.pixels)
    pixels[:, reach : 5 * reach] = np.tile(depth.pixels[:, 2 * reach : 4 * reach], 2)
    return Frame(frame.index, frame.time_s, replace(depth, pixels=pixels))


def test_a_head_without_room_is_counted_and_doesnt_take_turns_with_the_other():
    frames = [twins(frame) for frame in demo_frames(8)]
    for max_faces, left_out in ((1, 1), (2, 0)):
        observer = Observer("depth", False, max_faces, counts_all=True)
        shown = {tuple(sorted(seen.id for seen in observer.step(frame))) for frame in frames}
        assert shown == {tuple(range(max_faces))}
        assert observer.left_out == left_out
