"""Real RGB-D recordings and still faces, in which any change of expression is an error."""

from collections.abc import Iterator, Sequence
from itertools import cycle, pairwise

import numpy as np

from benchmarks.accuracy.pictures import filmed, played
from benchmarks.accuracy.rows import ScoreRow, read_as, share, top_class
from benchmarks.accuracy.runs import DATA, Runner, frames_of, largest, photo
from mien_models.results import Face

_STILL_FPS = 15
_SETTLING_S = 1
_PHOTO_S = 10
_PHOTOS = [
    f"london/{kind}/{number}.jpg" for number in ("001", "006", "011") for kind in ("neutral", "smiling")
]


def mannequin(runner: Runner) -> Iterator[ScoreRow]:
    """A TrueDepth camera moving around a rigid head, which is frontal in frames 51 to 56."""
    frames = list(frames_of("truedepth-head-turn"))
    for use in runner.uses:
        for baseline, rest in (("frames 51–56", frames[51:57]), ("none", [])):
            faces = largest(runner.video(frames, use, rest))
            near, target = faces[40:51] + faces[57:71], 24 / 25 if rest else None
            yield read_as("Frames 40–50 and 57–70 read neutral", use, baseline, near, ["neutral"], target)
            yield read_as("All frames, from profile on, read neutral", use, baseline, faces, ["neutral"])
        ids = len({face.id for face in faces if face})
        yield ScoreRow("Ids given to the one head", use, "none", ids, str(ids), "1", ids == 1)


def scenes(runner: Runner) -> Iterator[ScoreRow]:
    """A person 1.5 m away, and a D435 frameset without a face."""
    far, faceless = list(frames_of("far-person")), list(frames_of("realsense/single_depth_color_640x480.bag"))
    for use in runner.uses:
        frames = runner.video(far, use)
        yield share("Far person: one face is found", use, "none", (len(faces) == 1 for faces in frames))
        yield read_as("Far person reads neutral", use, "none", largest(frames), ["neutral"])
        empty = [runner.video(faceless, use) == [[]]]
        yield share("D435 recording: one frame, with no face", use, "none", empty, 1.0)


def stillness(runner: Runner) -> Iterator[ScoreRow]:
    """No real recording holds still for a minute, so these are made from real frames, at 15 a second."""
    frontal = list(frames_of("truedepth-head-turn@51:57"))
    for use in runner.uses:
        faces = largest(
            runner.video(played(cycle(frontal + frontal[-2:0:-1]), _SETTLING_S + 60, _STILL_FPS), use)
        )
        yield _changes(
            "Top class changes in a minute: the mannequin's frames 51–56, to and fro", use, [faces]
        )
    if "color" in runner.uses:
        random = np.random.default_rng(0)
        films = (filmed(photo(DATA / name), random, _STILL_FPS, sway=0.0) for name in _PHOTOS)
        takes = [played(film, _SETTLING_S + _PHOTO_S, _STILL_FPS) for film in films]
        measure = "Top class changes in a minute: six london photos with a webcam's noise and tremor"
        yield _changes(measure, "color", [largest(runner.video(take, "color")) for take in takes])


def _changes(measure: str, use: str, takes: Sequence[list[Face | None]]) -> ScoreRow:
    settled = [[top_class(face) for face in faces[_SETTLING_S * _STILL_FPS :]] for faces in takes]
    changes = sum(before != after for classes in settled for before, after in pairwise(classes))
    always_seen = not any("no face" in classes for classes in settled)
    return ScoreRow(measure, use, "none", changes, str(changes), "≤ 1", changes <= 1 and always_seen)
