"""The experiment in section VI of Le, Tang and Huang, and the studies that it left open."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from mien_models.maths.arrays import Floats
from mien_models.measure.paper_model import PaperModel
from mien_models.model import Model
from mien_models.training.data.corpus import Corpus, Sample
from mien_models.training.data.datasets.examples import Dataset, Example
from mien_models.training.data.datasets.labels import in_order
from mien_models.training.data.extraction import Wanted
from mien_models.training.data.workers import Workers
from mien_models.training.evaluate.evaluation import Folds, cross_validate
from mien_models.training.evaluate.metrics import Expressions, expression_figures
from mien_models.training.evaluate.scoring import Score
from mien_models.training.fit.paper_recipe import Projected, to_length
from mien_models.training.fit.user_models import train_live
from mien_models.vocabulary import EXPRESSIONS, Use
from mien_sensors.errors import InputError

SUBJECTS = 60
FOLDS = 10
FRAMES = 100
THREE = ("happiness", "sadness", "surprise")
SIX = EXPRESSIONS[1:]
PUBLISHED_ACCURACY = 0.9222
PUBLISHED_CONFUSION = {
    label: dict(zip(THREE, row, strict=True))
    for label, row in zip(
        THREE, [(0.95, 0.0333, 0.0167), (0.0167, 0.9167, 0.0667), (0.0, 0.1, 0.9)], strict=True
    )
}
NOISES_MM = (0.3, 0.7, 1.4)  # the last is a D435's at 0.6 m
_FEWER_SUBJECTS = (27, 12, 6, 3)


@dataclass(frozen=True)
class WithFewerSubjects:
    training_subjects: int
    ubm_map: float
    baum_welch: float


@dataclass(frozen=True)
class WithNoise:
    noise_mm: float
    trained_without: float
    trained_with: float


@dataclass(frozen=True)
class Protocol:
    name: str = "le2011"
    published_accuracy: float = PUBLISHED_ACCURACY
    published_confusion: dict[str, dict[str, float]] = field(default_factory=PUBLISHED_CONFUSION.copy)
    live: Expressions | None = None
    six_classes: Expressions | None = None
    fewer_subjects: list[WithFewerSubjects] = field(default_factory=list)
    noise: list[WithNoise] = field(default_factory=list)


def choose(dataset: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    """Sixty subjects who show all three expressions, with one take of each; and their other expressions.

    The paper doesn't say which sixty, so they are drawn with the seed.
    """
    takes: dict[str, dict[str | None, Example]] = defaultdict(dict)
    for example in dataset.examples:
        takes[example.subject].setdefault(example.label, example)
    complete = sorted(subject for subject, own in takes.items() if own.keys() >= set(THREE))
    if not complete:
        raise InputError(f"{dataset.path} has no subject with a happy, a sad and a surprised take")
    chosen = [
        takes[complete[at]]
        for at in sorted(np.random.default_rng(seed).permutation(len(complete))[:SUBJECTS])
    ]
    three = [own[label] for own in chosen for label in THREE]
    others = [own[label] for own in chosen for label in SIX if label in own and label not in THREE]
    return replace(dataset, examples=three), replace(dataset, examples=others, skipped=[])


def wanted_of_three(studies: bool, use: Use | None) -> Wanted:
    return Wanted(True, use or "depth", (0.0, *NOISES_MM)) if studies else Wanted(paper_noises_mm=(0.0,))


def departures(corpus: Corpus, folds: Folds) -> list[str]:
    three = _of_three(corpus).samples
    counts = (("subjects", len(corpus.subjects), SUBJECTS), ("folds", len(folds), FOLDS))
    return [
        f"This run has {ours} {what}, and the paper {theirs}."
        for what, ours, theirs in (*counts, ("sequences", len(three), len(THREE) * SUBJECTS))
        if ours != theirs
    ]


def run_experiment(corpus: Corpus, folds: Folds, seed: int, workers: Workers) -> list[Score]:
    rounds = _Rounds(_of_three(corpus).samples, THREE, seed)
    return _joined(workers.map(rounds.ubm_map, folds, "The paper's experiment"))


def run_studies(corpus: Corpus, folds: Folds, base: Model, seed: int, workers: Workers) -> Protocol:
    three = _of_three(corpus)
    live = cross_validate(
        three, folds, partial(train_live, base=base, seed=seed), workers, "The live profile"
    )
    six_classes = None
    if len(in_order(sample.label for sample in corpus.samples)) == len(SIX):
        six_classes = _joined(workers.map(_Rounds(corpus.samples, SIX, seed).ubm_map, folds, "Six classes"))

    rounds = _Rounds(three.samples, THREE, seed)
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
    return Protocol(
        live=expression_figures(live),
        six_classes=expression_figures(six_classes or []),
        fewer_subjects=fewer,
        noise=noise,
    )


@dataclass(frozen=True)
class _Rounds:
    """Rounds of cross-validation, each given its test subjects, on sequences of exactly 100 frames."""

    samples: Sequence[Sample]
    classes: tuple[str, ...]
    seed: int
    noise_mm: float = 0.0

    def ubm_map(self, tested: Collection[str]) -> list[Score]:
        return self.test(self.train(tested), tested)

    def both_learners(self, subjects: int, tested: Collection[str]) -> tuple[list[Score], list[Score]]:
        others = sorted({sample.subject for sample in self.samples}.difference(tested))
        # Each round draws its own few subjects.
        random = np.random.default_rng([self.seed, *" ".join(tested).encode()])
        projected = self._project({*tested, *random.permutation(others)[subjects:].tolist()})
        return self.test(projected.fit_ubm_map(self.seed), tested), self.test(
            projected.fit_baum_welch(self.seed), tested
        )

    def train(self, tested: Collection[str]) -> PaperModel:
        return self._project(tested).fit_ubm_map(self.seed)

    def test(self, model: PaperModel, tested: Collection[str]) -> list[Score]:
        scores = []
        for sample in (sample for sample in self.samples if sample.subject in tested):
            motion = self._motion(sample)
            posterior = (
                () if motion is None else zip(self.classes, model.predict_proba(motion).tolist(), strict=True)
            )
            scores.append(Score(sample.name, sample.subject, sample.label, dict(posterior)))
        return scores

    def _project(self, left_out: Collection[str]) -> Projected:
        motions, labels = [], []
        for sample in self.samples:
            if sample.subject not in left_out and (motion := self._motion(sample)) is not None:
                motions.append(motion)
                labels.append(self.classes.index(sample.label))
        if lacking := [name for at, name in enumerate(self.classes) if at not in labels]:
            raise InputError(
                f"a round has no training take with a face for {', '.join(lacking)}. Add subjects"
            )
        return Projected.of(motions, labels)

    def _motion(self, sample: Sample) -> Floats | None:
        motion = sample.features.motions.get(self.noise_mm)
        return None if motion is None else to_length(motion, FRAMES)


def _of_three(corpus: Corpus) -> Corpus:
    return replace(corpus, samples=[sample for sample in corpus.samples if sample.label in THREE])


def _joined(rounds: Sequence[list[Score]]) -> list[Score]:
    return [score for scores in rounds for score in scores]


def _accuracy(rounds: Sequence[list[Score]]) -> float:
    return float(np.mean([score.answer == score.label for score in _joined(rounds)]))
