import numpy as np
import pytest

from mien_models.measure.adaboost import Binned, Stumps, boost


def draw(random, rows):
    values = random.normal(size=(rows, 30)).astype(np.float32)
    values[:, 0] = 7.0
    return values, (values[:, 3] - values[:, 17] + np.abs(values[:, 8])) > 2


def test_boosting_finds_the_features_that_matter_and_generalises():
    random = np.random.default_rng(0)
    values, present = draw(random, 4000)
    stumps, gains = boost(Binned.of(values), present, 60)
    assert set(stumps.features[0, :30]) == {3, 8, 17}
    assert (gains > 0).all()
    values, present = draw(random, 4000)
    said = stumps.scores(values)[:, 0] > 0
    assert said[present].mean() > 0.9 and said[~present].mean() < 0.1


def test_first_stump_is_the_best_of_a_brute_force_search():
    values, present = draw(np.random.default_rng(1), 500)
    binned = Binned.of(values)
    signs, weights = 2.0 * present - 1, np.where(present, 1 / present.sum(), 1 / (~present).sum())

    def error(above):
        sides = [side for side in (above, ~above) if side.any()]
        return sum(weights[s] @ (signs[s] - np.average(signs[s], weights=weights[s])) ** 2 for s in sides)

    best = min(error(column > level) for column in binned.levels.T for level in range(31))
    stumps, _ = boost(binned, present, 1)
    assert error(values[:, stumps.features[0, 0]] > stumps.thresholds[0, 0]) == pytest.approx(best)


def test_stacked_classifiers_score_as_numpy_does():
    values, present = draw(np.random.default_rng(2), 300)
    parts = [
        boost(Binned.of(values), present, 5)[0],
        Stumps.silent(),
        boost(Binned.of(values), ~present, 9)[0],
    ]
    expected = [p.biases[0] + (values[:, p.features[0]] > p.thresholds[0]) @ p.steps[0] for p in parts]
    np.testing.assert_allclose(Stumps.stack(parts).scores(values).T, expected, atol=1e-5)
