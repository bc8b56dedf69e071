"""Action units against real labels, beside MediaPipe's matching blendshapes."""

from collections.abc import Iterator, Sequence

from benchmarks.accuracy.rows import ScoreRow, auc
from benchmarks.peer import Scores
from mien_models.results import Face

# MediaPipe has no shape for parted lips, so AU25 stands against its jaw.
BLENDSHAPES = {
    "AU04": ("browDownLeft", "browDownRight"),
    "AU12": ("mouthSmileLeft", "mouthSmileRight"),
    "AU25": ("jawOpen",),
    "AU26+AU27": ("jawOpen",),
    "AU27": ("jawOpen",),
    "AU45": ("eyeBlinkLeft", "eyeBlinkRight"),
}
# As in a frame message: a separation that lives in later digits is none that a user gets.
_DECIMALS = 4


def probability(face: Face | None, units: str) -> float | None:
    """The probability of any of the units, which exclude each other."""
    values = [face.aus[unit] if face else None for unit in units.split("+")]
    return None if None in values else sum(round(value or 0.0, _DECIMALS) for value in values)


def separation(
    units: str,
    contrast: str,
    use: str,
    baseline: str,
    labels: Sequence[bool | None],
    faces: Sequence[Face | None],
    peer: Sequence[Scores] | None = None,
    at_least: float | None = None,
) -> Iterator[ScoreRow]:
    """AUC between the frames labelled True and those labelled False."""
    measure = f"{units}: {contrast}, AUC"
    ours = [probability(face, units) for face in faces]
    if any(faces) and all(score is None for score in ours):
        return  # this input can't see the unit
    value, result = _auc(ours, labels)
    target, passed = ("", None) if at_least is None else (f"≥ {at_least}", value >= at_least)
    yield ScoreRow(measure, use, baseline, value, result, target, passed)
    if peer:
        theirs = [sum(scores[name] for name in BLENDSHAPES[units]) if scores else None for scores in peer]
        their_value, their_result = _auc(theirs, labels)
        found = f"{sum(map(bool, peer))}/{len(peer)}"
        note = f"{'+'.join(BLENDSHAPES[units])}: {their_result}; it found {found} faces"
        passed = value >= their_value
        yield ScoreRow(
            f"{measure}, beside MediaPipe", use, baseline, value, result, f"≥ {their_value:.3f}", passed, note
        )


def _auc(scores: Sequence[float | None], labels: Sequence[bool | None]) -> tuple[float, str]:
    present, absent = (
        [score for score, label in zip(scores, labels, strict=True) if label is side]
        for side in (True, False)
    )
    value, low, high = auc(present, absent)
    return value, f"{value:.3f} ({low:.3f}–{high:.3f}), {len(present)} against {len(absent)}"
