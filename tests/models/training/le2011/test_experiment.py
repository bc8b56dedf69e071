from pathlib import Path

import numpy as np
import pytest

from mien_models.training.data.corpus import Corpus, Sample
from mien_models.training.data.datasets.examples import Dataset, Example
from mien_models.training.data.extraction import Extracted
from mien_models.training.data.workers import Workers
from mien_models.training.evaluate.evaluation import split_subjects
from mien_models.training.fit.paper_recipe import Projected, subsequence_classes, to_length
from mien_models.training.le2011 import experiment as le2011
from mien_sensors.errors import InputError


def test_sequences_are_trimmed_or_padded_at_both_ends():
    motion = np.arange(1.0, 6)[:, None]
    assert to_length(motion, 3).ravel().tolist() == [2, 3, 4]
    assert to_length(motion, 8).ravel().tolist() == [0, 1, 2, 3, 4, 5, 0, 0]


def test_three_labels_make_eleven_subsequence_classes():
    parts = np.array([subsequence_classes(100, label) for label in range(3)])
    assert np.bincount(parts.ravel()).tolist() == [60, 60] + [20] * 9
    assert (parts[:, :20] == 0).all() and (parts[:, 80:] == 1).all()


def test_sixty_complete_subjects_are_drawn_and_split_into_ten_folds():
    examples = [Example("", None, f"s{at}", label) for at in range(101) for label in le2011.SIX]
    lacking = [one for one in examples if not (one.label == "sadness" and one.subject.endswith("7"))]
    three, others = le2011.choose(Dataset(Path(), "BU-4DFE", lacking), seed=0)
    subjects = {one.subject for one in three.examples}
    assert (len(subjects), len(three.examples), len(others.examples)) == (60, 180, 180)
    assert not any(subject.endswith("7") for subject in subjects)
    folds = split_subjects(subjects, 10, seed=0)
    assert [len(fold) for fold in folds] == [6] * 10
    assert {subject for fold in folds for subject in fold} == subjects


@pytest.mark.parametrize(("subjects", "folds"), [("abc", 4), ("a", None)])
def test_too_few_subjects(subjects, folds):
    with pytest.raises(InputError, match="too few subjects"):
        split_subjects(subjects, folds, seed=0)


def test_a_round_fits_the_papers_sizes_on_the_other_subjects_alone(monkeypatch):
    random = np.random.default_rng(0)
    samples = []
    for number, subject in enumerate("abcd"):
        for at, label in enumerate([*le2011.THREE, "fear"]):
            motion = random.random((96 + 3 * number, 600), np.float32)
            motion[25:75, 100 * at : 100 * at + 50] += 1
            motion[:, -1] = number  # signs each frame with its subject
            samples.append(Sample("", subject, label, Extracted(None, {0.0: motion}, (), True)))
    fitted, project = [], Projected.of

    def watched(motions, labels):
        fitted.append(({motion[50, -1] for motion in motions}, {len(motion) for motion in motions}))
        projected = project(motions, labels)
        assert projected.projection.matrix.shape == (1800, 10)
        return projected

    monkeypatch.setattr(Projected, "of", watched)
    scores = le2011.run_experiment(Corpus(Path(), "", samples, []), [["b"]], 0, Workers())
    assert fitted == [({0, 2, 3}, {100})]
    assert [(score.subject, score.answer) for score in scores] == [("b", label) for label in le2011.THREE]
