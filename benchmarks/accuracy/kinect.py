"""Real depth and infrared stills: six people, nine poses and six faces. Pose and face are model-labelled."""

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

import numpy as np

from benchmarks.accuracy.pictures import dimmed
from benchmarks.accuracy.rows import ScoreRow, read_as, share, top_class
from benchmarks.accuracy.runs import DATA, USES, Runner, frames_of
from benchmarks.accuracy.units import separation
from mien_models.results import Face
from mien_models.vocabulary import Use
from mien_sensors.frame import Frame

FACING = (1, 4, 7)
_FRONTAL = 4
READINGS = {
    "wide_open": ("surprise", "fear"),
    "smile": ("happiness",),
    "eyes_shut": ("neutral",),
    "neutral": ("neutral",),
}
_TARGETS = {
    ("depth", "wide_open"): 16 / 18,
    ("depth", "smile"): 9 / 18,
    ("depth", "eyes_shut"): 15 / 18,
    ("both", "smile"): 12 / 18,
}
_SHUT_MOUTHS = ("neutral", "frown", "eyes_shut")
# Units, the faces that show them, the faces that don't, and the target from infrared without a baseline.
_CONTRASTS = (
    ("AU45", ("eyes_shut",), ("wide_open", "half_open", "neutral", "smile", "frown"), 0.9),
    ("AU26+AU27", ("wide_open",), (*_SHUT_MOUTHS, "smile"), 0.97),
    ("AU27", ("wide_open",), (*_SHUT_MOUTHS, "smile", "half_open"), None),
    ("AU25", ("wide_open", "half_open"), _SHUT_MOUTHS, None),
    ("AU12", ("smile",), _SHUT_MOUTHS, None),
    ("AU04", ("frown",), ("neutral", "smile"), None),
)
_NOSE_WITHIN_MM = 12.0
_DARK_GAIN = 0.03


@dataclass(frozen=True, eq=False)
class Still:
    """One labelled frame."""

    person: str
    pose: int
    face: str
    nose_px: tuple[float, float]
    frame: Frame


Results = dict[Still, Face | None]


@cache
def stills() -> list[Still]:
    with (DATA / "kinect-stills" / "labels.csv").open(encoding="utf-8", newline="") as file:
        labels = list(csv.DictReader(file))
    frames = {name: list(frames_of(f"kinect-stills/{name}")) for name in {row["person"] for row in labels}}
    return [
        Still(
            row["person"],
            int(row["pose"]),
            row["face"],
            (float(row["x8"]), float(row["y8"])),
            frames[row["person"]][int(row["frame"])],
        )
        for row in labels
    ]


def analyse(runner: Runner, use: Use, baseline: str, chosen: list[Still]) -> Results:
    """Analyse stills with `baseline` "none", or the neutral in their "own pose" or the "frontal" one."""
    neutrals = {(still.person, still.pose): still for still in chosen if still.face == "neutral"}
    results: Results = {}
    for (person, pose), group in groupby(chosen, lambda still: (still.person, still.pose)):
        rest = None if baseline == "none" else neutrals[person, pose if baseline == "own pose" else _FRONTAL]
        # A still against itself would be a gift.
        others = [still for still in group if still is not rest]
        faces = runner.stills((still.frame for still in others), use, [rest.frame] if rest else ())
        results.update(zip(others, faces, strict=True))
    return results


def facing_rows(results: Results, use: Use, baseline: str) -> Iterator[ScoreRow]:
    for name, right in READINGS.items():
        if faces := [face for still, face in results.items() if still.face == name and still.pose in FACING]:
            target = _TARGETS.get((use, name)) if baseline == "own pose" else None
            yield read_as(
                f"Poses 1, 4, 7: {name} reads {' or '.join(right)}", use, baseline, faces, right, target
            )


def facing(runner: Runner) -> Iterator[ScoreRow]:
    """The three poses that face the camera, against their own neutral stills, lit and in the dark."""
    lit = [still for still in stills() if still.pose in FACING and still.face in READINGS]
    runs = {use: analyse(runner, use, "own pose", lit) for use in runner.uses}
    for use, results in runs.items():
        yield from facing_rows(results, use, "own pose")
    if runner.uses == USES:
        yield _fusion("infrared as recorded", runs)
        random = np.random.default_rng(0)
        dark = [replace(still, frame=dimmed(still.frame, _DARK_GAIN, random)) for still in lit]
        in_the_dark = {use: analyse(runner, use, "own pose", dark) for use in USES[1:]}
        yield _fusion(f"infrared dimmed to {_DARK_GAIN:.0%} with noise", runs | in_the_dark)


def units(runner: Runner) -> Iterator[ScoreRow]:
    """All nine poses without a baseline: finding the face, the nose tip and action units."""
    for use in runner.uses:
        results = analyse(runner, use, "none", stills())
        faces = list(results.values())
        yield share("A face is found", use, "none", map(bool, faces))
        if use != "color":
            errors_mm = [_nose_error_mm(still, face) for still, face in results.items()]
            note = f"median {np.median(errors_mm):.1f} mm, across the line of sight at the nose's depth"
            near = (error <= _NOSE_WITHIN_MM for error in errors_mm)
            yield share("Nose tip within 12 mm of the authors' mark", use, "none", near, 0.95, note=note)
        yield from facing_rows(results, use, "none")
        peer = runner.peer((still.frame for still in results), stills=True) if use == "color" else None
        for names, present, absent, target in _CONTRASTS:
            labels = [still.face in present if still.face in present + absent else None for still in results]
            contrast = f"{', '.join(present)} against {', '.join(absent)}"
            yield from separation(
                names, contrast, use, "none", labels, faces, peer, None if use == "depth" else target
            )


def poses(runner: Runner) -> Iterator[ScoreRow]:
    """Each of the nine poses, against its own neutral still and against the frontal one."""
    labelled = [still for still in stills() if still.face in READINGS]
    for use in runner.uses:
        for baseline in ("own pose", "frontal"):
            results = analyse(runner, use, baseline, labelled)
            for pose in (*range(9), None):
                part = {still: face for still, face in results.items() if pose in (None, still.pose)}
                by_face = {
                    name: [_right(s, f) for s, f in part.items() if s.face == name] for name in READINGS
                }
                note = ", ".join(f"{name} {sum(hits)}/{len(hits)}" for name, hits in by_face.items() if hits)
                measure = "All poses read rightly" if pose is None else f"Pose {pose} reads rightly"
                yield share(measure, use, baseline, map(_right, part, part.values()), note=note)


def _right(still: Still, face: Face | None) -> bool:
    return top_class(face) in READINGS[still.face]


def _fusion(light: str, runs: dict[Use, Results]) -> ScoreRow:
    hits = {use: list(map(_right, results, results.values())) for use, results in runs.items()}
    better = max(sum(hits["depth"]), sum(hits["color"])) / len(hits["both"])
    note = f"depth {sum(hits['depth'])}, color {sum(hits['color'])}"
    return share(
        f"Fused is as right as the better input, {light}", "both", "own pose", hits["both"], better, note=note
    )


def _nose_error_mm(still: Still, face: Face | None) -> float:
    """The mark has no depth of its own, so this is the gap from the nose tip to the mark's ray."""
    if face is None or face.pose.position_mm is None:
        return math.inf
    assert still.frame.depth
    lens, (x, y, z), (column, row) = still.frame.depth.intrinsics, face.pose.position_mm, still.nose_px
    return math.hypot(x - (column - lens.cx) * z / lens.fx, y - (row - lens.cy) * z / lens.fy)
