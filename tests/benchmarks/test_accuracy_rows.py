from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.accuracy.rows import auc, calibration_error, read_as, share


def face(neutral):
    return SimpleNamespace(expression={"neutral": neutral, "happiness": 1 - neutral})


def test_auc_is_the_share_of_pairs_in_order_with_half_for_a_tie():
    random = np.random.default_rng(0)
    present, absent = random.normal(1, 1, 30).round(), random.normal(0, 1, 50).round()
    value, low, high = auc(present, absent)
    assert value == pytest.approx(np.mean(np.sign(present[:, None] - absent) + 1) / 2)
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
