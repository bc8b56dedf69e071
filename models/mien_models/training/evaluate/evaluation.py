"""Scoring a given model, or cross-validating by subject."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np

from mien_models.model import Model
from mien_models.training.data.corpus import Corpus
from mien_models.training.data.workers import Workers
from mien_models.training.evaluate.scoring import Score, score
from mien_sensors.errors import InputError

DEFAULT_FOLDS = 10
_MOST_NAMED = 5

Folds = list[list[str]]  # the test subjects of each round


def split_subjects(subjects: Collection[str], folds: int | None, seed: int) -> Folds:
    """Deal the subjects into folds: ten unless told, or one for each subject if they are fewer."""
    names = sorted(set(subjects))
    count = folds or max(min(DEFAULT_FOLDS, len(names)), 2)
    if len(names) < count:
        remedy = f"use --folds {len(names)}" if len(names) > 1 else "score a model with --model"
        raise InputError(
            f"too few subjects: {count} folds need {count}, and there are {len(names)}. Add some, or {remedy}"
        )
    shuffled = np.random.default_rng(seed).permutation(len(names))
    return [[names[at] for at in sorted(fold)] for fold in np.array_split(shuffled, count)]


def score_model(corpus: Corpus, model: Model, workers: Workers) -> list[Score]:
    """Score every take with a given model."""
    return workers.map(partial(score, model=model), corpus.takes, "Scoring")


def cross_validate(
    corpus: Corpus, folds: Folds, train: Callable[[Corpus], Model], workers: Workers, title: str
) -> list[Score]:
    """Score each fold with a model that `train` makes from the other subjects' takes and nothing else."""

    def one_round(tested: Sequence[str]) -> list[Score]:
        try:
            model = train(corpus.of_subjects(set(corpus.subjects).difference(tested)))
        except InputError as error:
            named = ", ".join(tested[:_MOST_NAMED]) + " and others" * (len(tested) > _MOST_NAMED)
            raise InputError(f"with {named} left out for testing, {error}") from error
        return [score(take, model) for take in corpus.of_subjects(tested).takes]

    return [one for scores in workers.map(one_round, folds, title) for one in scores]
