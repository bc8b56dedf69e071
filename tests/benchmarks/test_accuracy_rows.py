from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy.rows import auc, calibration_error, read_as, share, wilson


def face(neutral):
    return SimpleNamespace(expression={"neutral": neutral, "happiness": 1 - neutral})


@pytest.mark.parametrize(("hits", "count"), [(0, 18), (9, 18), (21, 21), (3, 1189)])
def test_the_interval_is_scipys(hits, count):
    expected = binomtest(hits, count).proportion_ci(method="wilson")
    assert wilson(hits, count) == pytest.approx(tuple(expected), abs=1e-4)


def test_auc_is_scikit_learns_with_ties():
    random = np.random.default_rng(0)
    present, absent = random.normal(1, 1, 30).round(), random.normal(0, 1, 50).round()
    value, low, high = auc(present, absent)
    assert value == pytest.approx(roc_auc_score([1] * 30 + [0] * 50, np.r_[present, absent]))
    assert low < value < high


def test_a_missed_face_is_a_wrong_answer():
    assert auc([1.0, None], [0.0, None])[0] == 0.25
    row = read_as("", "color", "none", [face(0.9), None], ["neutral"], at_least=1.0)
    assert (row.value, row.passed, row.note) == (0.5, False, "no face 1")
    assert calibration_error([None], ["neutral"]) == 1


def test_targets_are_met_at_their_edge_and_missed_past_it():
    def passed(hits, count, **target):
        return share("", "", "", [True] * hits + [False] * (count - hits), **target).passed

    assert [passed(hits, 21, at_least=19 / 21) for hits in (18, 19)] == [False, True]
    assert [passed(hits, 1000, under=0.005) for hits in (4, 5)] == [True, False]


def test_calibration_error_of_a_worked_example():
    faces = [face(0.75)] * 4 + [face(0.05)] * 4
    labels = ["neutral"] * 3 + ["happiness"] + ["happiness"] * 2 + ["neutral"] * 2
    assert calibration_error(faces, labels) == pytest.approx(0.45 / 2)
