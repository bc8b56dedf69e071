"""The experiment in section VI of Le, Tang and Huang, and the studies that it left open."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mien_models.maths.arrays import Floats
from mien_models.measure.paper_model import PaperModel
from mien_models.model import Model
from mien_models.training.data.corpus import Corpus
from mien_models.training.data.datasets.dataset import Dataset, UnreadTake
from mien_models.training.data.datasets.labels import in_order
from mien_models.training.data.extraction import Wanted
from mien_models.training.data.take import Take
from mien_models.training.data.workers import Workers
from mien_models.training.evaluate.evaluation import Folds, cross_validate
from mien_models.training.evaluate.metrics import (
    ProtocolFigures,
    WithFewerSubjects,
    WithNoise,
    expression_figures,
)
from mien_models.training.evaluate.scoring import Score, score_motion
from mien_models.training.fit.paper_recipe import Projected, to_length
from mien_models.training.fit.user_models import train_live
from mien_models.vocabulary import EXPRESSIONS, Use
from mien_sensors.errors import InputError

SUBJECTS = 60
FOLDS = 10
FRAMES = 100
THREE = ("happiness", "sadness", "surprise")
SIX = EXPRESSIONS[1:]
_TABLE_I = [(0.95, 0.0333, 0.0167), (0.0167, 0.9167, 0.0667), (0.0, 0.1, 0.9)]
PUBLISHED = ProtocolFigures(
    "le2011",
    0.9222,
    {label: dict(zip(THREE, row, strict=True)) for label, row in zip(THREE, _TABLE_I, strict=True)},
)
NOISES_MM = (0.3, 0.7, 1.4)  # the last is a D435's at 0.6 m
_FEWER_SUBJECTS = (27, 12, 6, 3)


def choose(dataset: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    """Sixty subjects who show all three expressions, with one take of each; and their other expressions.

    The paper doesn't say which sixty, so they are drawn with the seed.
    """
    takes: dict[str, dict[str | None, UnreadTake]] = defaultdict(dict)
    for take in dataset.takes:
        takes[take.subject].setdefault(take.label, take)
    complete = sorted(subject for subject, own in takes.items() if own.keys() >= set(THREE))
    if not complete:
        raise InputError(f"{dataset.path} has no subject with a happy, a sad and a surprised take")
    chosen = [
        takes[complete[at]]
        for at in sorted(np.random.default_rng(seed).permutation(len(complete))[:SUBJECTS])
    ]
    three = [own[label] for own in chosen for label in THREE]
    others = [own[label] for own in chosen for label in SIX if label in own and label not in THREE]
    return replace(dataset, takes=three), replace(dataset, takes=others, skipped=[])


def wanted_of_three(studies: bool, use: Use | None) -> Wanted:
    """The readings that the three expressions need, with the further studies or without."""
    return Wanted(True, use or "depth", (0.0, *NOISES_MM)) if studies else Wanted(paper_noises_mm=(0.0,))


def departures(corpus: Corpus, folds: Folds) -> list[str]:
    """A sentence for each way in which this run's size differs from the paper's."""
    three = _of_three(corpus).takes
    counts = (("subjects", len(corpus.subjects), SUBJECTS), ("folds", len(folds), FOLDS))
    return [
        f"This run has {ours} {what}, and the paper {theirs}."
        for what, ours, theirs in (*counts, ("sequences", len(three), len(THREE) * SUBJECTS))
        if ours != theirs
    ]


def run_experiment(corpus: Corpus, folds: Folds, seed: int, workers: Workers) -> list[Score]:
    """Cross-validate the paper's classifier on the three expressions."""
    rounds = _Rounds(_of_three(corpus).takes, THREE, seed)
    return _joined(workers.map(rounds.ubm_map, folds, "The paper's experiment"))


def run_studies(corpus: Corpus, folds: Folds, base: Model, seed: int, workers: Workers) -> ProtocolFigures:
    """Run the same folds with the live profile, six classes, fewer subjects and added noise."""
    three = _of_three(corpus)
    live = cross_validate(
        three, folds, partial(train_live, base=base, seed=seed), workers, "The live profile"
    )
    six_classes = None
    if len(in_order(take.label for take in corpus.takes)) == len(SIX):
        six_classes = _joined(workers.map(_Rounds(corpus.takes, SIX, seed).ubm_map, folds, "Six classes"))

    rounds = _Rounds(three.takes, THREE, seed)
    most = len(three.subjects) - max(map(len, folds))
    fewer = []
    for count in (most, *(count for count in _FEWER_SUBJECTS if count < most)):
        pairs = workers.map(partial(rounds.both_learners, count), folds, f"{count} training subjects")
        fewer.append(WithFewerSubjects(count, *(_accuracy(scores) for scores in zip(*pairs, strict=True))))

    clean = workers.map(rounds.train, folds, "Training without noise")
    noise = []
    for noise_mm in (0.0, *NOISES_MM):
        noisy = replace(rounds, noise_mm=noise_mm)
        without = list(map(noisy.test, clean, folds))
        matched = workers.map(noisy.ubm_map, folds, f"{noise_mm} mm of noise") if noise_mm else without
        noise.append(WithNoise(noise_mm, _accuracy(without), _accuracy(matched)))
    return replace(
        PUBLISHED,
        live=expression_figures(live),
        six_classes=expression_figures(six_classes or []),
        fewer_subjects=fewer,
        noise=noise,
    )


@dataclass(frozen=True)
class _Rounds:
    """Rounds of cross-validation, each given its test subjects, on sequences of exactly 100 frames."""

    takes: Sequence[Take]
    classes: tuple[str, ...]
    seed: int
    noise_mm: float = 0.0

    def ubm_map(self, tested: Collection[str]) -> list[Score]:
        return self.test(self.train(tested), tested)

    def both_learners(self, subjects: int, tested: Collection[str]) -> tuple[list[Score], list[Score]]:
        others = sorted({take.subject for take in self.takes}.difference(tested))
        # Each round draws its own few subjects.
        random = np.random.default_rng([self.seed, *" ".join(tested).encode()])
        projected = self._project({*tested, *random.permutation(others)[subjects:].tolist()})
        return self.test(projected.fit_ubm_map(self.seed), tested), self.test(
            projected.fit_baum_welch(self.seed), tested
        )

    def train(self, tested: Collection[str]) -> PaperModel:
        return self._project(tested).fit_ubm_map(self.seed)

    def test(self, model: PaperModel, tested: Collection[str]) -> list[Score]:
        takes = (take for take in self.takes if take.subject in tested)
        return [score_motion(take, self._motion(take), model, self.classes) for take in takes]

    def _project(self, left_out: Collection[str]) -> Projected:
        motions, labels = [], []
        for take in self.takes:
            if take.subject not in left_out and (motion := self._motion(take)) is not None:
                motions.append(motion)
                labels.append(self.classes.index(take.label))
        if lacking := [name for at, name in enumerate(self.classes) if at not in labels]:
            raise InputError(
                f"a round has no training take with a face for {', '.join(lacking)}. Add subjects"
            )
        return Projected.of(motions, labels)

    def _motion(self, take: Take) -> Floats | None:
        motion = take.readings.motions.get(self.noise_mm)
        return None if motion is None else to_length(motion, FRAMES)


def _of_three(corpus: Corpus) -> Corpus:
    return replace(corpus, takes=[take for take in corpus.takes if take.label in THREE])


def _joined(rounds: Sequence[list[Score]]) -> list[Score]:
    return [score for scores in rounds for score in scores]


def _accuracy(rounds: Sequence[list[Score]]) -> float:
    return float(np.mean([score.answer == score.label for score in _joined(rounds)]))
