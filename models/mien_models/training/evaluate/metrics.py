"""The figures of an evaluation. These dataclasses are also the layout of its JSON."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float64, Int64
from mien_models.training.data.datasets.labels import in_order
from mien_models.training.evaluate.scoring import Score, binned
from mien_models.vocabulary import AUS

_Z_95 = 1.96


@dataclass(frozen=True)
class Bin:
    count: int
    mean_probability: float
    share_true: float


@dataclass(frozen=True)
class Calibration:
    expected_error: float  # the mean gap between probability and share true, weighted by count
    bins: list[Bin]


@dataclass(frozen=True)
class Delay:
    since: str  # "apex" where phases are coded, else the take's "start"
    takes: int
    detected: int
    median_s: float | None
    slowest_tenth_s: float | None


@dataclass(frozen=True)
class Expressions:
    takes: int
    accuracy: float
    accuracy_interval: tuple[float, float]  # Wilson's, at 95%
    balanced_accuracy: float
    apex_frame_accuracy: float | None
    rest_frame_accuracy: float | None
    confusion: dict[str, dict[str, int]]  # takes by label, then by answer
    no_face: dict[str, int]  # takes by label
    calibration: Calibration | None
    delays: list[Delay]

    def takes_of(self, label: str) -> int:
        return sum(self.confusion[label].values()) + self.no_face[label]


@dataclass(frozen=True)
class AuFigures:
    frames: int
    present: int
    f1: float | None  # None, as are the rates, without frames of the kind it needs
    false_negative_rate: float | None
    false_positive_rate: float | None


@dataclass(frozen=True)
class Actions:
    mean_f1: float | None
    aus: dict[str, AuFigures]
    calibration: Calibration | None


def expression_figures(scores: Sequence[Score]) -> Expressions | None:
    scores = [score for score in scores if score.label is not None]
    if not scores:
        return None
    pairs = Counter((score.label, score.answer) for score in scores)
    totals = Counter(score.label for score in scores)
    labels = in_order(totals)
    answers = in_order([*labels, *(name for score in scores for name in score.posterior)])
    accuracy = sum(pairs[label, label] for label in labels) / len(scores)
    answered = [score for score in scores if score.posterior]
    confidences = [max(score.posterior.values()) for score in answered]
    return Expressions(
        takes=len(scores),
        accuracy=accuracy,
        accuracy_interval=_wilson(accuracy, len(scores)),
        balanced_accuracy=sum(pairs[label, label] / totals[label] for label in labels) / len(labels),
        apex_frame_accuracy=_share(*np.sum([score.apex_frames for score in scores], axis=0).tolist()),
        rest_frame_accuracy=_share(*np.sum([score.rest_frames for score in scores], axis=0).tolist()),
        confusion={label: {answer: pairs[label, answer] for answer in answers} for label in labels},
        no_face={label: pairs[label, None] for label in labels},
        calibration=_calibration(binned(confidences, [score.answer == score.label for score in answered])),
        delays=_delays([score.delay for score in scores if score.delay]),
    )


def action_figures(scores: Sequence[Score]) -> Actions | None:
    counts = np.sum([score.au_counts for score in scores], axis=0)
    aus = {name: _au_figures(table) for name, table in zip(AUS, counts, strict=True) if table.any()}
    if not aus:
        return None
    f1s = [figures.f1 for figures in aus.values() if figures.f1 is not None]
    bins = np.sum([score.au_bins for score in scores], axis=0)
    return Actions(_share(sum(f1s), len(f1s)), aus, _calibration(bins))


def _au_figures(table: Int64) -> AuFigures:
    (rejected, false_alarms), (missed, hits) = table.tolist()
    return AuFigures(
        frames=int(table.sum()),
        present=missed + hits,
        f1=2 * hits / (2 * hits + false_alarms + missed) if missed + hits else None,
        false_negative_rate=_share(missed, missed + hits),
        false_positive_rate=_share(false_alarms, rejected + false_alarms),
    )


def _calibration(bins: Float64) -> Calibration | None:
    filled = [Bin(int(count), total / count, true / count) for count, total, true in bins.T.tolist() if count]
    return Calibration(float(np.abs(bins[1] - bins[2]).sum() / bins[0].sum()), filled) if filled else None


def _delays(delays: Sequence[tuple[str, float | None]]) -> list[Delay]:
    figures = []
    for since, takes in sorted(Counter(origin for origin, _ in delays).items()):
        found_s = [delay_s for origin, delay_s in delays if origin == since and delay_s is not None]
        median_s, slowest_s = np.percentile(found_s, [50, 90]).tolist() if found_s else (None, None)
        figures.append(Delay(since, takes, len(found_s), median_s, slowest_s))
    return figures


def _wilson(share: float, count: int) -> tuple[float, float]:
    spread = _Z_95**2 / count
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return max((share + spread / 2 - half) / (1 + spread), 0.0), min(
        (share + spread / 2 + half) / (1 + spread), 1.0
    )


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
