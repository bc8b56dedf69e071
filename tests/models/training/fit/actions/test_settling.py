from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score

from mien_models.follow.action_filter import ActionFilter
from mien_models.training.fit.actions.settling import best_threshold
from mien_models.vocabulary import AUS
from tests.models.measure.actions.faces import draw_frames, draw_labels, evidence_of, fitted_model


def test_the_threshold_gives_the_best_counted_f1_of_a_rare_au():
    random = np.random.default_rng(0)
    chances = expit(random.normal(-3, 1.5, 20_000))
    present = random.random(len(chances)) < chances
    best = max(f1_score(present, chances > threshold) for threshold in np.linspace(0.05, 0.5, 10))
    assert f1_score(present, chances > best_threshold(chances)) == pytest.approx(best, abs=0.01)
    assert f1_score(present, chances > 0.5) < best - 0.1


def test_thresholds_decide_what_is_active_but_break_no_exclusion():
    model, random = fitted_model(), np.random.default_rng(0)
    frames, color = draw_frames(random, draw_labels(random, 20)), model.inputs["color"]
    eager = (replace(one, thresholds=np.full(len(AUS), 1e-300)) for one in (color.population, color.personal))
    color = replace(color, **dict(zip(("population", "personal"), eager, strict=True)))
    actions = ActionFilter(replace(model, inputs={"color": color}))
    for row in range(20):
        seen = actions.step(None, evidence_of(model, frames, row, ["color"]))
        pairs = [[AUS[au] for au in pair] for pair in model.network.exclusions]
        assert set(AUS) - set(seen.active_aus) == {min(pair, key=seen.aus.get) for pair in pairs}
