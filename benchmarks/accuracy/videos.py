"""Real colour video: talking, acting, and scenes with several faces or none."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.accuracy.pictures import dimmed, mirrored
from benchmarks.accuracy.rows import ScoreRow, read_as, share, tally, top_class
from benchmarks.accuracy.runs import DATA, Runner, frames_of, largest
from benchmarks.accuracy.units import separation
from mien_models.results import Face
from mien_models.vocabulary import EXPRESSIONS

# Between the inner lips, in eye spans of about 90 mm. Frames in between count as neither.
_LIPS_SHUT, _LIPS_PARTED = 0.015, 0.045
_DIM_GAIN = 0.3
_TALKING_BASELINES = {"first 3 frames": slice(0, 3), "frames 36–38, in speech": slice(36, 39)}
_CRYING, _HAND_OVER_FACE = slice(4, 75), slice(60, 217)
_ACTED = {
    "NEU": "neutral",
    "HAP": "happiness",
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "fear",
    "SAD": "sadness",
}
_AGREED_BY_VIEWERS = ("neutral", "happiness", "anger")
_PEOPLE_IN_VIEW = {
    "head-pose-face-detection-female-and-male.gif": 2,
    "head-pose-face-detection-male.gif": 1,
    "again.mkv": 1,
    "sorry.mkv": 1,
}
_OUT_OF_RANGE = {
    "classroom.gif": "faces under 20 px wide",
    "one-by-one-person-detection.mp4": "small heads, mostly from behind",
}


def talking(runner: Runner) -> Iterator[ScoreRow]:
    """Five people of the GRID corpus, talking plainly."""
    if "color" not in runner.uses:
        return
    clips = [
        list(frames_of(f"grid-talking/{path.name}")) for path in sorted((DATA / "grid-talking").glob("*.mpg"))
    ]
    faces = [face for clip in clips for face in largest(runner.video(clip, "color"))]
    yield read_as("Talking reads neutral", "color", "none", faces, ["neutral"], 0.95)
    random = np.random.default_rng(0)
    forms = {
        "mirrored": mirrored,
        f"dimmed to {_DIM_GAIN:.0%}": partial(dimmed, gain=_DIM_GAIN, random=random),
    }
    for form, change in forms.items():
        changed = (face for clip in clips for face in largest(runner.video(map(change, clip), "color")))
        yield read_as(f"Talking reads neutral, {form}", "color", "none", changed, ["neutral"], 0.95)
    for baseline, rest in _TALKING_BASELINES.items():
        others = (runner.video(clip[: rest.start] + clip[rest.stop :], "color", clip[rest]) for clip in clips)
        given = (face for frames in others for face in largest(frames))
        yield read_as("Talking reads neutral", "color", baseline, given, ["neutral"], 0.95)
    peer = [scores for clip in clips for scores in runner.peer(clip, stills=False) or ()]
    if len(peer) == len(faces):
        gaps = [scores["lipGap"] if scores else None for scores in peer]
        labels = [
            None if gap is None or _LIPS_SHUT < gap < _LIPS_PARTED else gap > _LIPS_SHUT for gap in gaps
        ]
        contrast = "parted against shut lips, model-labelled by MediaPipe's landmarks"
        yield from separation("AU25", contrast, "color", "none", labels, faces, at_least=0.9)


def sorrow(runner: Runner) -> Iterator[ScoreRow]:
    """A person who signs "sorry", and one who cries and then hides the face in a hand."""
    if "color" not in runner.uses:
        return
    sorry = largest(runner.video(frames_of("intel-videos/sorry.mkv"), "color"))
    crying = largest(
        runner.video(frames_of(f"awkward/crying-then-laughing.mp4@0:{_HAND_OVER_FACE.stop}"), "color")
    )
    for name, faces in (("sorry.mkv", sorry), ("Crying, frames 4–74", crying[_CRYING])):
        classes = [top_class(face) for face in faces]
        happy = (top == "happiness" for top in classes)
        yield share(f"{name}: reads happiness", "color", "none", happy, at_most=0, note=tally(classes))
    found = [face for face in crying[_HAND_OVER_FACE] if face]
    note = f"mean quality {np.mean([face.quality for face in found]):.2f}" if found else ""
    covered = ("covered" in face.warnings for face in found)
    yield share(
        "A hand over the face, frames 60–216: found faces are covered", "color", "none", covered, note=note
    )


def acting(runner: Runner) -> Iterator[ScoreRow]:
    """One actor of CREMA-D, speaking one sentence in six ways."""
    if "color" not in runner.uses:
        return
    clips = {name: list(frames_of(f"cremad/1001_DFA_{code}_XX.flv")) for code, name in _ACTED.items()}
    for baseline, rest in (("neutral clip", clips["neutral"]), ("none", [])):
        for name, clip in clips.items():
            faces = largest(runner.video(clip, "color", rest))
            means = {
                key: sum(face.expression[key] for face in faces if face) / len(faces) for key in EXPRESSIONS
            }
            rival = max((key for key in means if key != name), key=means.__getitem__)
            judged = bool(rest) and name in _AGREED_BY_VIEWERS
            target, passed = ("highest", means[name] > means[rival]) if judged else ("", None)
            result, note = (
                f"{means[name]:.2f}, {len(faces)} frames",
                f"best other: {rival} {means[rival]:.2f}",
            )
            yield ScoreRow(
                f"Mean posterior of {name} in its clip",
                "color",
                baseline,
                means[name],
                result,
                target,
                passed,
                note,
            )


def identities(runner: Runner) -> Iterator[ScoreRow]:
    """Intel's sample videos in which the same people stay in view."""
    if "color" not in runner.uses:
        return
    for name, people in _PEOPLE_IN_VIEW.items():
        frames = runner.video(frames_of(f"intel-videos/{name}"), "color")
        usual, _ = Counter(map(_ids, frames)).most_common(1)[0]
        kept = (_ids(faces) == usual and len(faces) == people for faces in frames)
        note = f"read {tally(top_class(face) for faces in frames for face in faces)}"
        yield share(f"{name}: {people} in view, with the same ids", "color", "none", kept, 1.0, note=note)


def absence(runner: Runner) -> Iterator[ScoreRow]:
    """Intel's sample videos without a face, or with none in range."""
    if "color" not in runner.uses:
        return
    found = map(bool, runner.video(frames_of("intel-videos/bottle-detection.mp4"), "color"))
    yield share("bottle-detection.mp4: frames with a face", "color", "none", found, under=0.005)
    for name, note in _OUT_OF_RANGE.items():
        found = map(bool, runner.video(frames_of(f"intel-videos/{name}"), "color"))
        yield share(f"{name}: frames with a face", "color", "none", found, note=note)


def _ids(faces: list[Face]) -> tuple[int, ...]:
    """From left to right, so that a swap shows."""
    return tuple(face.id for face in sorted(faces, key=lambda face: face.box[0]))
