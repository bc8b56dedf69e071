import numpy as np

from mien_models.training.fit import paper_recipe
from mien_models.training.fit.paper_recipe import Projected, adapt_paper_model, subsequence_classes, to_length


def test_sequences_are_trimmed_or_padded_at_both_ends():
    motion = np.arange(1.0, 6)[:, None]
    assert to_length(motion, 3).ravel().tolist() == [2, 3, 4]
    assert to_length(motion, 8).ravel().tolist() == [0, 1, 2, 3, 4, 5, 0, 0]


def test_three_labels_make_eleven_subsequence_classes():
    parts = np.array([subsequence_classes(100, label) for label in range(3)])
    assert np.bincount(parts.ravel()).tolist() == [60, 60] + [20] * 9
    assert (parts[:, :20] == 0).all() and (parts[:, 80:] == 1).all()


def test_the_window_holds_the_longest_sequence_up_to_its_limit(monkeypatch):
    random = np.random.default_rng(0)
    motions = [random.random((frames, 600), np.float32) for frames in (20, 30, 25, 20, 40, 60)]
    model = Projected.of(motions[:4], [0, 1, 0, 1]).fit_ubm_map(seed=0)
    assert model.window_frames == 30
    monkeypatch.setattr(paper_recipe, "MAX_WINDOW_FRAMES", 50)
    assert [adapt_paper_model(model, [motions[at]], [0]).window_frames for at in (0, 4, 5)] == [30, 40, 50]
