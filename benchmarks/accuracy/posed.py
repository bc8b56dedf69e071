"""Posed apexes and neutrals of CK+, with its authors' labels. A file's name begins with its person."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy.rows import ScoreRow, figure, read_as, tally, top_class
from benchmarks.accuracy.runs import Runner, photo, photos_in
from mien_models.results import Face
from mien_models.vocabulary import EXPRESSIONS, NEUTRAL


def posed(runner: Runner) -> Iterator[ScoreRow]:
    """CK+'s posed apexes and neutrals, as strangers and given each person's neutral."""
    if "color" not in runner.uses:
        return
    paths = {name: runner.some(photos_in(f"ck-posed/{name}")) for name in EXPRESSIONS}
    strangers = {name: runner.stills(map(photo, own), "color") for name, own in paths.items()}
    yield from _recalls(strangers, "none", 0.85)
    neutrals = {_person(path): photo(path) for path in photos_in(f"ck-posed/{NEUTRAL}")}
    given = {
        name: [runner.stills([photo(path)], "color", [neutrals[_person(path)]])[0] for path in paths[name]]
        for name in EXPRESSIONS[1:]
    }
    yield from _recalls(given, "own neutral", 0.88)
    yield aus_of_neutrals(strangers[NEUTRAL], at_most=0.6)


def aus_of_neutrals(faces: list[Face | None], at_most: float | None = None) -> ScoreRow:
    """A row for how many AUs the neutrals that were found show on average."""
    shown = [face.active_aus for face in faces if face]
    note = f"{len(shown)} found: {tally(au for aus in shown for au in aus)}"
    mean = float(np.mean(list(map(len, shown))))
    return figure("Active AUs of a CK+ neutral, mean", "none", mean, at_most=at_most, note=note)


def _recalls(faces: dict[str, list[Face | None]], baseline: str, at_least: float) -> Iterator[ScoreRow]:
    rows = [read_as(f"Recall of {name}", "color", baseline, own, [name]) for name, own in faces.items()]
    yield from rows
    # Some files of the set are crops of a shoulder or a time stamp.
    of_found = [np.mean([top_class(face) == name for face in own if face]) for name, own in faces.items()]
    mean, note = np.mean([row.value for row in rows]), f"{np.mean(of_found):.3f} on the faces found"
    yield figure(f"Mean recall of {len(rows)} classes", baseline, mean, at_least, note=note)


def _person(path: Path) -> str:
    return path.name.partition("_")[0]
