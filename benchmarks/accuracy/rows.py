"""The scoreboard's rows, and their statistics. Intervals are 95%, and take frames as independent."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import bootstrap

from mien_models.maths.arrays import Float64
from mien_models.results import Face
from mien_models.training.evaluate.metrics import area_under_curve, reliability, wilson_interval

_RESAMPLES = 500


@dataclass(frozen=True, slots=True)
class ScoreRow:
    """One measure, with its result and its target."""

    measure: str
    use: str
    baseline: str
    value: float
    result: str
    target: str = ""
    passed: bool | None = None  # None where there is no target
    note: str = ""


def share(
    measure: str,
    use: str,
    baseline: str,
    outcomes: Iterable[bool],
    at_least: float | None = None,
    under: float | None = None,
    note: str = "",
    at_most: float | None = None,
) -> ScoreRow:
    """A row for the share of outcomes that are true. `at_least`, `under` or `at_most` sets its target."""
    results = list(outcomes)
    hits, count = sum(results), len(results)
    if not count:
        return ScoreRow(measure, use, baseline, math.nan, "no faces", passed=False, note=note)
    low, high = wilson_interval(hits, count)
    target, passed = "", None
    if at_least is not None:
        needed = math.ceil(at_least * count - 1e-9)
        target, passed = f"≥ {needed}", hits >= needed
    if under is not None:
        target, passed = f"< {under:.1%}", hits < under * count
    if at_most is not None:
        allowed = math.floor(at_most * count + 1e-9)
        target, passed = f"≤ {allowed}", hits <= allowed
    form = ".1%" if count > 200 else ".0%"
    result = f"{hits}/{count} = {hits / count:{form}} ({low:{form}}–{high:{form}})"
    return ScoreRow(measure, use, baseline, hits / count, result, target, passed, note)


def figure(
    measure: str,
    baseline: str,
    value: float,
    at_least: float | None = None,
    at_most: float | None = None,
    note: str = "",
) -> ScoreRow:
    """A row for one number that was measured from colour."""
    target, passed = "", None
    if at_least is not None:
        target, passed = f"≥ {at_least}", bool(value >= at_least)
    if at_most is not None:
        target, passed = f"≤ {at_most}", bool(value <= at_most)
    return ScoreRow(measure, "color", baseline, value, f"{value:.3f}", target, passed, note)


def top_class(face: Face | None) -> str:
    return max(face.expression, key=face.expression.__getitem__) if face else "no face"


def read_as(
    measure: str,
    use: str,
    baseline: str,
    faces: Iterable[Face | None],
    right: Collection[str],
    at_least: float | None = None,
) -> ScoreRow:
    """A row for the share of faces whose top class is among `right`, with a note of the others."""
    classes = [top_class(face) for face in faces]
    note = tally(name for name in classes if name not in right)
    return share(measure, use, baseline, (name in right for name in classes), at_least, note=note)


def tally(names: Iterable[str]) -> str:
    """Words such as "neutral 12, anger 3"."""
    return ", ".join(f"{name} {count}" for name, count in Counter(names).most_common())


def auc(present: Sequence[float | None], absent: Sequence[float | None]) -> tuple[float, float, float]:
    """The area under the ROC curve, and its bootstrap interval. A missing score loses every comparison."""
    sides = np.array(present, float), np.array(absent, float)

    def area(highs: Float64, lows: Float64) -> float:
        return area_under_curve(np.arange(len(highs) + len(lows)) < len(highs), np.r_[highs, lows])

    resampled = bootstrap(sides, area, n_resamples=_RESAMPLES, method="percentile", rng=0)
    low, high = resampled.confidence_interval
    return area(*sides), float(low), float(high)


def calibration_error(faces: Sequence[Face | None], labels: Sequence[str]) -> float:
    """Expected calibration error of the top class. A missed face counts as sure and wrong."""
    sure = [max(face.expression.values()) if face else 1.0 for face in faces]
    found = reliability(sure, [top_class(face) == label for face, label in zip(faces, labels, strict=True)])
    assert found
    return found.expected_error


def as_markdown(rows: Iterable[ScoreRow]) -> str:
    verdicts = {True: "pass", False: "**miss**", None: ""}
    lines = [
        ("Measure", "Input", "Baseline", "Result", "Target", "", "Note"),
        ("---",) * 7,
        *((r.measure, r.use, r.baseline, r.result, r.target, verdicts[r.passed], r.note) for r in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
