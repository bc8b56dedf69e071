import numpy as np
import pytest

from mien_models.follow.paper_filter import PaperFilter
from mien_models.maths.hmm.baum_welch import fit_hmm
from mien_models.maths.projection import Projection
from mien_models.measure.paper_model import PaperModel, project_motion
from mien_models.observe.observer import Observation
from mien_models.observe.readings import Reading

RANDOM = np.random.default_rng(0)
MOTION = RANDOM.random((60, 600), np.float32)
PROJECTION = Projection(RANDOM.normal(0, 0.05, (1800, 3)).astype(np.float32), np.zeros(3, np.float32))
# Classes so alike that no posterior saturates.
HMMS = tuple(
    fit_hmm([RANDOM.normal(size=(400, 3)) + project_motion(PROJECTION, MOTION).mean(axis=0)], 2, 1)
    for _ in "ab"
)


def streamed(model):
    paper_filter = PaperFilter(("a", "b"), model)
    seen = (Observation(0, (0, 0, 1, 1), None, {"depth": Reading(None, 1.0)}, (), row) for row in MOTION)
    return np.array([list(paper_filter.step(one, 0).expression.values()) for one in seen])


def test_every_frame_gives_what_the_sequence_so_far_gives_as_a_whole():
    model = PaperModel(PROJECTION, HMMS)
    posteriors = streamed(model)
    assert (posteriors[:4] == 0.5).all()
    whole = [model.predict_proba(MOTION[:frames]) for frames in range(5, 61)]
    np.testing.assert_allclose(posteriors[4:], whole, atol=1e-5)
    assert 0.01 < posteriors[10, 0] < 0.99


def test_what_has_left_the_window_no_longer_counts():
    points = project_motion(PROJECTION, MOTION)[-10:]
    log_odds = HMMS[0].score(points) - HMMS[1].score(points)
    first, second = streamed(PaperModel(PROJECTION, HMMS, window_frames=10))[-1]
    assert np.log(first / second) == pytest.approx(log_odds, abs=1e-4)
