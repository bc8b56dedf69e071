import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as peer
from sklearn.calibration import calibration_curve

from mien_models.maths.hmm.loop import APEX, ONSET, REST
from mien_models.maths.pose import Pose
from mien_models.results import Face
from mien_models.training.data.corpus import Sample
from mien_models.training.data.datasets.coding import COLUMN_OF_AU, Coding
from mien_models.training.data.extraction import Extracted
from mien_models.training.data.takes import Take
from mien_models.training.evaluate.metrics import action_figures, expression_figures
from mien_models.training.evaluate.scoring import Score, score_faces
from mien_sensors.frame import BadFrame

CLASSES = ("neutral", "sadness", "wink")


def face(wink=0.0, smile=0.0):
    expression = {"neutral": 1 - wink, "wink": wink}
    aus, active = {"AU12": smile, "AU05": None}, ("AU12",) * (smile > 0.5)
    return Face(
        0, (0, 0, 1, 1), ("depth",), "personal", 1, (), Pose(0, 0, 0), expression, "apex", aus, active, {}
    )


def scored(faces, label=None, coding=None, bad=()):
    take = Take(np.arange(len(faces)), np.arange(len(faces)) / 10, {}, {})
    features = Extracted(take, {}, tuple(BadFrame(index, 0, "cut short") for index in bad), False)
    return score_faces(Sample("take", "ann", label, features, coding), take, faces)


def test_expression_figures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.choice(3, 300, p=[0.6, 0.3, 0.1])
    posteriors = np.array([random.dirichlet(1 + 2 * np.eye(3)[label]) for label in truth])
    answers = posteriors.argmax(axis=1)
    figures = expression_figures(
        [
            Score("", "", CLASSES[label], dict(zip(CLASSES, row, strict=True)))
            for label, row in zip(truth, posteriors, strict=True)
        ]
    )
    assert figures.accuracy == pytest.approx(peer.accuracy_score(truth, answers))
    assert figures.balanced_accuracy == pytest.approx(peer.balanced_accuracy_score(truth, answers))
    assert [list(row.values()) for row in figures.confusion.values()] == peer.confusion_matrix(
        truth, answers
    ).tolist()
    interval = binomtest(int((truth == answers).sum()), 300).proportion_ci(method="wilson")
    assert figures.accuracy_interval == pytest.approx(tuple(interval), abs=1e-4)
    true, stated = calibration_curve(truth == answers, posteriors.max(axis=1), n_bins=10)
    bins = figures.calibration.bins
    np.testing.assert_allclose(
        [(one.share_true, one.mean_probability) for one in bins], np.transpose([true, stated])
    )
    gap = np.average(abs(true - stated), weights=[one.count for one in bins])
    assert figures.calibration.expected_error == pytest.approx(gap)


def test_au_figures_agree_with_scikit_learn():
    random = np.random.default_rng(1)
    truth = random.choice([-1, 0, 1], 400)
    smiles = np.clip(random.normal(0.35 + 0.3 * truth, 0.2), 0, 1)
    coding = Coding.blank(range(400))
    coding.present[:, COLUMN_OF_AU[12]] = coding.present[:, COLUMN_OF_AU[5]] = truth
    figures = action_figures([scored([face(smile=smile) for smile in smiles.tolist()], coding=coding)])
    assert list(figures.aus) == ["AU12"]
    known, active = truth[truth >= 0], smiles[truth >= 0] > 0.5
    assert figures.mean_f1 == pytest.approx(peer.f1_score(known, active))
    assert figures.aus["AU12"].false_negative_rate == pytest.approx(1 - peer.recall_score(known, active))
    assert figures.aus["AU12"].false_positive_rate == pytest.approx(active[known == 0].mean())


def test_a_missed_face_is_wrong_and_an_unreadable_frame_is_left_out():
    coding = Coding.blank(range(4))
    coding.present[:, COLUMN_OF_AU[12]] = 1
    smile = action_figures([scored([face(smile=1), None, None, None], coding=coding, bad=[2, 3])]).aus["AU12"]
    assert (smile.frames, smile.false_negative_rate) == (2, 0.5)
    figures = expression_figures([scored([None] * 3, "neutral"), scored([face()] * 3, "neutral")])
    assert (figures.accuracy, figures.no_face) == (0.5, {"neutral": 1})


def test_a_take_is_judged_at_its_peak_and_not_by_a_flicker():
    rest = [face()] * 20
    assert scored(rest + [face(0.9)] * 5 + rest).posterior["wink"] == pytest.approx(0.9)
    assert scored([*rest, face(1.0), *rest]).answer == "neutral"


def test_delay_counts_from_the_apex_and_ignores_false_alarms():
    coding = Coding.blank(range(8))
    coding.phases[:] = [REST, REST, ONSET, ONSET, APEX, APEX, APEX, APEX]
    faces = [face(wink) for wink in (1, 0, 0, 0, 0, 0, 1, 1)]
    takes = [scored(faces, "wink", coding), scored([face()] * 8, "wink", coding), scored(faces[1:], "wink")]
    figures = expression_figures(takes)
    delays = [
        (delay.since, delay.takes, delay.detected, round(delay.median_s, 6)) for delay in figures.delays
    ]
    assert delays == [("apex", 2, 1, 0.2), ("start", 1, 1, 0.5)]
    assert (figures.apex_frame_accuracy, figures.rest_frame_accuracy) == (0.25, 0.75)
