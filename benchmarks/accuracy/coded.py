"""RAF-AU's expressive web photos, against the set's FACS coders."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, precision_recall_curve

from benchmarks.accuracy.rows import ScoreRow, figure, share
from benchmarks.accuracy.runs import DATA, Runner, photo
from benchmarks.accuracy.units import probability
from mien_models.maths.arrays import Bool, Float64
from mien_models.results import Face
from mien_models.training.data.datasets.dataset import UnreadTake
from mien_models.training.data.datasets.layouts import read_dataset
from mien_models.training.evaluate.metrics import area_under_curve
from mien_models.vocabulary import AUS

SCORED = tuple(f"AU{au:02}" for au in (1, 2, 4, 5, 6, 7, 9, 10, 12, 15, 17, 20, 24, 25, 26, 27))


def coded(runner: Runner) -> Iterator[ScoreRow]:
    """RAF-AU. A missed face or a null is wrong: a miss where the AU is coded, and else a false alarm."""
    if "color" in runner.uses:
        takes = runner.some(read_dataset(DATA / "raf-au").takes)
        yield from au_rows(takes, analysed(runner, takes), least_auc=0.8, least_f1=0.4)


def analysed(runner: Runner, takes: Sequence[UnreadTake]) -> list[Face | None]:
    return runner.stills((photo(Path(take.source.target)) for take in takes), "color")


def au_figures(takes: Sequence[UnreadTake], faces: Sequence[Face | None]) -> dict[str, Float64]:
    """By AU: its AUC, the F1 of `active_aus`, the best F1, its count of nulls, and its answers' AUC."""
    labels, figures = np.concatenate([take.coding.present for take in takes]), {}
    for au in SCORED:
        present = labels[:, AUS.index(au)] == 1
        if 0 < present.sum() < len(present):
            chances = np.array([probability(face, au) for face in faces], float)
            unanswered = np.isnan(chances)
            active = np.where(unanswered, ~present, [bool(face and au in face.active_aus) for face in faces])
            best = _best_f1(present, np.where(unanswered, np.where(present, -1, 2), chances))
            nulls = unanswered.sum() - faces.count(None)
            answered = area_under_curve(present[~unanswered], chances[~unanswered])
            figures[au] = np.array(
                [area_under_curve(present, chances), f1_score(present, active), best, nulls, answered]
            )
    return figures


def au_rows(
    takes: Sequence[UnreadTake], faces: Sequence[Face | None], least_auc: float, least_f1: float | None
) -> Iterator[ScoreRow]:
    yield share("A face is found", "color", "none", map(bool, faces))
    figures = au_figures(takes, faces)
    for au, (area, f1, best, nulls, answered) in figures.items():
        result, note = (
            f"{area:.3f}, {f1:.2f}",
            f"AUC of answers {answered:.3f}; F1 at the best threshold {best:.2f}; null in {nulls:.0f} faces",
        )
        yield ScoreRow(f"{au}: AUC, F1", "color", "none", area, result, note=note)
    area, f1, best, _, answered = np.mean(list(figures.values()), axis=0)
    note = f"{answered:.3f} without missed faces and nulls"
    yield figure(f"Mean AUC of {len(figures)} AUs", "none", area, least_auc, note=note)
    note = f"{best:.3f} at the best thresholds"
    yield figure(f"Mean F1 of {len(figures)} AUs", "none", f1, least_f1, note=note)


def _best_f1(present: Bool, scores: Float64) -> float:
    precision, recall, _ = precision_recall_curve(present, scores)
    return float(np.max(2 * precision * recall / (precision + recall + 1e-12)))
