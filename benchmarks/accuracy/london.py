"""Real photos, neutral and smiling, of the Face Research Lab London Set."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.accuracy.pictures import framed, shadowed, squashed, tiled
from benchmarks.accuracy.rows import ScoreRow, calibration_error, read_as, share, tally, top_class
from benchmarks.accuracy.runs import DATA, Runner, photo, photos_in
from benchmarks.accuracy.units import separation
from mien_models.analyzer import Analyzer
from mien_models.results import Face
from mien_sensors.frame import Frame

_GROUP_COLUMNS, _GROUP_ROWS = 8, 5
_CELL_PX = (500, 600)
_GROUP_FACE_PX = 140


@dataclass(frozen=True, slots=True)
class SitterFaces:
    """One person's two photos, and what the model made of them."""

    groups: tuple[str, str]  # gender and ethnicity, in the data set's words
    photos: tuple[Frame, Frame]
    neutral: Face | None
    smile: Face | None
    smile_given_neutral: Face | None


def unseen(runner: Runner) -> Iterator[ScoreRow]:
    """The 21 people who are kept out of training."""
    if "color" not in runner.uses:
        return
    people = _analyse(runner, held_out=True)
    yield from _readings("", people, neutral_target=0.85, smile_target=19 / 21)
    faces = [face for person in people for face in (person.neutral, person.smile)]
    peer = runner.peer((one for person in people for one in person.photos), stills=True)
    yield from separation(
        "AU12", "smiles against neutrals", "color", "none", [False, True] * len(people), faces, peer, 0.95
    )
    for baseline, answers, labels in (
        ("none", faces, ["neutral", "happiness"] * len(people)),
        ("neutral photo", [person.smile_given_neutral for person in people], ["happiness"] * len(people)),
    ):
        error = calibration_error(answers, labels)
        yield ScoreRow(
            "Expected calibration error", "color", baseline, error, f"{error:.3f}, {len(answers)} photos"
        )
    yield from _by_group(people)


def seen(runner: Runner) -> Iterator[ScoreRow]:
    """The 65 people whose photos textured the training faces. Flattering, but the groups are larger."""
    if "color" in runner.uses:
        people = _analyse(runner, held_out=False)
        yield from _readings("", people)
        yield from _by_group(people)


def distorted(runner: Runner) -> Iterator[ScoreRow]:
    """The 21 people who are kept out of training, with a wrong aspect ratio and under a side shadow."""
    if "color" not in runner.uses:
        return
    for measure, kind, change in (
        ("Neutrals at 80% of their height", "neutral", partial(squashed, height_share=0.8)),
        ("Smiles with the left half at 30% brightness", "smiling", partial(shadowed, gain=0.3, left=True)),
        ("Smiles with the right half at 30% brightness", "smiling", partial(shadowed, gain=0.3, left=False)),
    ):
        originals = [photo(path) for path in runner.some(held_out_photos(kind))]
        before, after = (runner.stills(frames, "color") for frames in (originals, map(change, originals)))
        pairs = [(top_class(one), top_class(other)) for one, other in zip(before, after, strict=True)]
        kept = (old == new != "no face" for old, new in pairs)
        note = tally(f"{old} to {new}" for old, new in pairs if old != new)
        yield share(f"{measure} keep their class", "color", "none", kept, 18 / 21, note=note)


def group_photo(runner: Runner) -> Iterator[ScoreRow]:
    """Forty faces, each 140 px wide, in one picture of 4000×3000, with `--max-faces 40`."""
    if "color" not in runner.uses:
        return
    originals = [photo(path) for path in photos_in("london/neutral")[: _GROUP_COLUMNS * _GROUP_ROWS]]
    width_px = np.median([face.box[2] for face in runner.stills(originals, "color") if face])
    cells = [framed(one, _GROUP_FACE_PX / width_px, _CELL_PX) for one in originals]
    alone = [at for at, face in enumerate(runner.stills(cells, "color")) if face]
    faces = Analyzer(runner.model, stills=True, max_faces=len(cells)).step(tiled(cells, _GROUP_COLUMNS))
    centres_px = [np.add(face.box[:2], np.divide(face.box[2:], 2)) for face in faces]
    found = {int(centre // _CELL_PX @ (1, _GROUP_COLUMNS)) for centre in centres_px}
    outcomes, note = (at in found for at in alone), f"{len(faces)} faces reported"
    yield share(
        "Faces that are found alone are found in the group", "color", "none", outcomes, 1.0, note=note
    )


def held_out_photos(kind: str) -> list[Path]:
    """The `neutral` or `smiling` photos of the people who are kept out of training."""
    return [path for path in photos_in(f"london/{kind}") if _is_held_out(path.stem)]


def _is_held_out(number: str) -> bool:
    return int(number) % 5 == 1


def _analyse(runner: Runner, held_out: bool) -> list[SitterFaces]:
    with (DATA / "london" / "people.csv").open(encoding="utf-8", newline="") as file:
        listed = [row for row in csv.DictReader(file) if _is_held_out(row["face_id"]) == held_out]
    people = []
    for row in listed:
        neutral, smile = (
            photo(DATA / "london" / kind / f"{row['face_id']}.jpg") for kind in ("neutral", "smiling")
        )
        faces = runner.stills([neutral, smile], "color") + runner.stills([smile], "color", [neutral])
        people.append(SitterFaces((row["face_gender"], row["face_eth"]), (neutral, smile), *faces))
    return people


def _by_group(people: list[SitterFaces]) -> Iterator[ScoreRow]:
    for kind in range(2):
        for name in sorted({person.groups[kind] for person in people}):
            yield from _readings(f", {name}", [person for person in people if person.groups[kind] == name])


def _readings(
    group: str,
    people: list[SitterFaces],
    neutral_target: float | None = None,
    smile_target: float | None = None,
) -> Iterator[ScoreRow]:
    neutrals, smiles = f"Neutrals read neutral{group}", f"Smiles read happiness{group}"
    yield read_as(neutrals, "color", "none", (one.neutral for one in people), ["neutral"], neutral_target)
    yield read_as(smiles, "color", "none", (one.smile for one in people), ["happiness"])
    given = (one.smile_given_neutral for one in people)
    yield read_as(smiles, "color", "neutral photo", given, ["happiness"], smile_target)
