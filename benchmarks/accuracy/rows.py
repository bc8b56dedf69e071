"""The scoreboard's rows, and their statistics. Intervals are 95%, and take frames as independent."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float64
from mien_models.results import Face

_Z = 1.96
_RESAMPLES = 500
_CALIBRATION_BINS = 10


@dataclass(frozen=True, slots=True)
class Row:
    measure: str
    use: str
    baseline: str
    value: float
    result: str
    target: str = ""
    passed: bool | None = None  # None where there is no target
    note: str = ""


def wilson(hits: int, count: int) -> tuple[float, float]:
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    half = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def share(
    measure: str,
    use: str,
    baseline: str,
    outcomes: Iterable[bool],
    at_least: float | None = None,
    under: float | None = None,
    note: str = "",
) -> Row:
    """`at_least` and `under` are shares of the outcomes."""
    results = list(outcomes)
    hits, count = sum(results), len(results)
    low, high = wilson(hits, count)
    target, passed = "", None
    if at_least is not None:
        needed = math.ceil(at_least * count - 1e-9)
        target, passed = f"≥ {needed}", hits >= needed
    if under is not None:
        target, passed = f"< {under:.1%}", hits < under * count
    form = ".1%" if count > 200 else ".0%"
    result = f"{hits}/{count} = {hits / count:{form}} ({low:{form}}–{high:{form}})"
    return Row(measure, use, baseline, hits / count, result, target, passed, note)


def top_class(face: Face | None) -> str:
    return max(face.expression, key=face.expression.__getitem__) if face else "no face"


def read_as(
    measure: str,
    use: str,
    baseline: str,
    faces: Iterable[Face | None],
    right: Collection[str],
    at_least: float | None = None,
) -> Row:
    classes = [top_class(face) for face in faces]
    wrong = Counter(name for name in classes if name not in right)
    note = ", ".join(f"{name} {count}" for name, count in wrong.most_common())
    return share(measure, use, baseline, (name in right for name in classes), at_least, note=note)


def auc(present: Sequence[float | None], absent: Sequence[float | None]) -> tuple[float, float, float]:
    """With its bootstrap interval. A missing score loses every comparison."""
    highs, lows = np.array(present, float)[:, None], np.array(absent, float)
    wins = (highs > lows) + 0.5 * (highs == lows)
    random = np.random.default_rng(0)

    def weights(count: int) -> Float64:
        return random.multinomial(count, np.full(count, 1 / count), _RESAMPLES) / count

    resampled = ((weights(len(highs)) @ wins) * weights(len(lows))).sum(axis=1)
    low, high = np.percentile(resampled, (2.5, 97.5)).tolist()
    return float(wins.mean()), low, high


def calibration_error(faces: Sequence[Face | None], labels: Sequence[str]) -> float:
    """Expected calibration error of the top class. A missed face counts as sure and wrong."""
    sure = np.array([max(face.expression.values()) if face else 1.0 for face in faces])
    right = np.array([top_class(face) == label for face, label in zip(faces, labels, strict=True)])
    bins = np.minimum((sure * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, sure - right)).sum() / len(faces))


def as_markdown(rows: Iterable[Row]) -> str:
    verdicts = {True: "pass", False: "**miss**", None: ""}
    lines = [
        ("Measure", "Input", "Baseline", "Result", "Target", "", "Note"),
        ("---",) * 7,
        *((r.measure, r.use, r.baseline, r.result, r.target, verdicts[r.passed], r.note) for r in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
