from pathlib import Path

import numpy as np

from mien_models.training.data.corpus import Corpus
from mien_models.training.data.datasets.dataset import Dataset, UnreadTake
from mien_models.training.data.take import Take
from mien_models.training.data.workers import Workers
from mien_models.training.evaluate.evaluation import split_subjects
from mien_models.training.fit.paper_recipe import Projected
from mien_models.training.le2011 import experiment as le2011
from tests.models.training.takes import faceless


def test_sixty_complete_subjects_are_drawn_and_split_into_ten_folds():
    listed = [UnreadTake("", None, f"s{at}", label) for at in range(101) for label in le2011.SIX]
    lacking = [one for one in listed if not (one.label == "sadness" and one.subject.endswith("7"))]
    three, others = le2011.choose(Dataset(Path(), "BU-4DFE", lacking), seed=0)
    subjects = {one.subject for one in three.takes}
    assert (len(subjects), len(three.takes), len(others.takes)) == (60, 180, 180)
    assert not any(subject.endswith("7") for subject in subjects)
    folds = split_subjects(subjects, 10, seed=0)
    assert [len(fold) for fold in folds] == [6] * 10
    assert {subject for fold in folds for subject in fold} == subjects


def test_a_round_fits_the_papers_sizes_on_the_other_subjects_alone(monkeypatch):
    random = np.random.default_rng(0)
    takes = []
    for number, subject in enumerate("abcd"):
        for at, label in enumerate([*le2011.THREE, "fear"]):
            motion = random.random((96 + 3 * number, 600), np.float32)
            motion[25:75, 100 * at : 100 * at + 50] += 1
            motion[:, -1] = number  # signs each frame with its subject
            takes.append(Take(faceless(0, motions={0.0: motion}), subject, label))
    fitted, project = [], Projected.of

    def watched(motions, labels):
        fitted.append(({motion[50, -1] for motion in motions}, {len(motion) for motion in motions}))
        projected = project(motions, labels)
        assert projected.projection.matrix.shape == (1800, 10)
        return projected

    monkeypatch.setattr(Projected, "of", watched)
    scores = le2011.run_experiment(Corpus(Path(), "", takes, []), [["b"]], 0, Workers())
    assert fitted == [({0, 2, 3}, {100})]
    assert [(score.subject, score.answer) for score in scores] == [("b", label) for label in le2011.THREE]
