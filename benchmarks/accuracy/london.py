"""Real photos, neutral and smiling, of the Face Research Lab London Set."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.accuracy.rows import ScoreRow, calibration_error, read_as
from benchmarks.accuracy.runs import DATA, Runner, frames_of
from benchmarks.accuracy.units import separation
from mien_models.results import Face
from mien_sensors.frame import Frame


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
    peer = runner.peer((photo for person in people for photo in person.photos), stills=True)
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


def _analyse(runner: Runner, held_out: bool) -> list[SitterFaces]:
    with (DATA / "london" / "people.csv").open(encoding="utf-8", newline="") as file:
        listed = [row for row in csv.DictReader(file) if (int(row["face_id"]) % 5 == 1) == held_out]
    people = []
    for row in listed:
        (neutral,), (smile,) = (
            frames_of(f"london/{kind}/{row['face_id']}.jpg") for kind in ("neutral", "smiling")
        )
        faces = runner.stills([neutral, smile], "color") + runner.stills([smile], "color", [neutral])
        people.append(SitterFaces((row["face_gender"], row["face_eth"]), (neutral, smile), *faces))
    return people


def _by_group(people: list[SitterFaces]) -> Iterator[ScoreRow]:
    for kind in range(2):
        for group in sorted({person.groups[kind] for person in people}):
            yield from _readings(f", {group}", [person for person in people if person.groups[kind] == group])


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
