from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.accuracy.coded import au_figures
from benchmarks.accuracy.rows import auc, calibration_error, read_as, share
from mien_models.training.data.datasets.coding import COLUMN_OF_AU, Coding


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


def test_a_null_or_a_missed_face_counts_against_an_au():
    takes = [SimpleNamespace(coding=Coding.blank([0])) for _ in range(4)]
    for take, present in zip(takes, (1, 0, 1, 0), strict=True):
        take.coding.present[:, COLUMN_OF_AU[12]] = present
    faces = [
        SimpleNamespace(aus={"AU12": chance}, active_aus=active)
        for chance, active in ((0.9, ("AU12",)), (0.1, ()), (None, ()))
    ]
    area, f1, _, nulls, _ = au_figures(takes, [*faces, None])["AU12"]
    assert (area, f1, nulls) == (0.25, 0.5, 1)


def test_targets_are_met_at_their_edge_and_missed_past_it():
    def passed(hits, count, **target):
        return share("", "", "", [True] * hits + [False] * (count - hits), **target).passed

    assert [passed(hits, 21, at_least=19 / 21) for hits in (18, 19)] == [False, True]
    assert [passed(hits, 1000, under=0.005) for hits in (4, 5)] == [True, False]
    assert [passed(hits, 100, at_most=0.06) for hits in (6, 7)] == [True, False]
    assert passed(0, 0, at_most=0.06) is False


def test_calibration_error_of_a_worked_example():
    faces = [face(0.75)] * 4 + [face(0.05)] * 4
    labels = ["neutral"] * 3 + ["happiness"] + ["happiness"] * 2 + ["neutral"] * 2
    assert calibration_error(faces, labels) == pytest.approx(0.45 / 2)
