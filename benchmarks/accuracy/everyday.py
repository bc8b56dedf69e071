"""Everyday photos without expression labels: FairFace's validation set, and people in masks."""

import csv
from collections.abc import Iterator, Sequence

from benchmarks.accuracy.pictures import mirrored
from benchmarks.accuracy.rows import ScoreRow, share, tally, top_class
from benchmarks.accuracy.runs import DATA, Runner, photo, photos_in
from mien_models.results import Face

_NEGATIVE = ("anger", "disgust", "fear", "sadness")
_SMALLEST_GROUP = 50


def everyday(runner: Runner) -> Iterator[ScoreRow]:
    """FairFace's validation photos, by the set's own labels. Negative is anger, disgust, fear or sadness."""
    if "color" not in runner.uses:
        return
    with (DATA / "fairface" / "fairface_label_val.csv").open(encoding="utf-8", newline="") as file:
        listed = runner.some(list(csv.DictReader(file)))
    photos = [photo(DATA / "fairface" / row["file"]) for row in listed]
    faces, reflections = (runner.stills(frames, "color") for frames in (photos, map(mirrored, photos)))
    yield share("A face is found", "color", "none", map(bool, faces))
    found = [(row, face) for row, face in zip(listed, faces, strict=True) if face]
    yield _negative("Read negative", [face for _, face in found], 0.06)
    for column in ("race", "gender", "age"):
        for name in sorted({row[column] for row in listed}):
            if sum(row[column] == name for row in listed) >= _SMALLEST_GROUP:
                own = [face for row, face in found if row[column] == name]
                yield _negative(f"Read negative, {column} {name}", own, 0.10)

    pairs = list(zip(faces, reflections, strict=True))
    changed = (top_class(face) != top_class(reflection) for face, reflection in pairs if face and reflection)
    one_way = sum(bool(face) != bool(reflection) for face, reflection in pairs)
    note = f"{one_way} more are found only one way round"
    yield share("Change class in a mirror", "color", "none", changed, at_most=0.03, note=note)
    yield share(
        "Are covered", "color", "none", ("covered" in face.warnings for _, face in found), at_most=0.15
    )


def masks(runner: Runner) -> Iterator[ScoreRow]:
    """Web photos of people in masks: the largest face of each."""
    if "color" not in runner.uses:
        return
    faces = runner.stills(map(photo, runner.some(photos_in("masks"))), "color")
    yield share("A face is found", "color", "none", map(bool, faces))
    found = [face for face in faces if face]
    yield share("Are covered", "color", "none", ("covered" in face.warnings for face in found), 0.85)
    yield share("AU12 is null", "color", "none", (face.aus["AU12"] is None for face in found))
    yield _negative("Read negative", found, None)


def _negative(measure: str, faces: Sequence[Face], at_most: float | None) -> ScoreRow:
    classes = [top_class(face) for face in faces]
    negative = (name in _NEGATIVE for name in classes)
    return share(measure, "color", "none", negative, at_most=at_most, note=tally(classes))
