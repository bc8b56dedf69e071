from itertools import pairwise

import numpy as np
import pytest

from mien_models.maths.projection import Projection
from mien_models.measure.network import OUTPUTS, Mirror, Network
from mien_models.training.fit.branches import grow_branch
from tests import needs


@pytest.mark.parametrize("hidden", [(8,), (8, 7, 6)])
def test_a_branch_learns_new_scores_and_the_old_outputs_stay(hidden):
    torch, random = needs.torch(), np.random.default_rng(0)
    layers = (
        Projection(random.standard_normal(shape, np.float32) / 4, np.ones(shape[1], np.float32))
        for shape in pairwise((30, *hidden, OUTPUTS))
    )
    mirror = Mirror(np.r_[14:-1:-1, 15:30].astype(np.int32), np.ones(30, np.float32))
    weights = random.standard_normal((30, OUTPUTS), np.float32) / 20
    shortcut = Projection(weights, -7 * weights.sum(axis=0))
    network, columns = Network(tuple(layers), mirror, shortcut), np.array([9, 3])
    causes = random.standard_normal((600, 2), np.float32)
    features = 7 + 3 * np.repeat(causes, 15, axis=1)
    loss = torch.nn.functional.mse_loss
    branch = grow_branch(network, columns, features[:500], causes[:500] + 1, loss, seed=0)

    old, kept, new = (one.run(features[500:])[1] for one in (network, branch.network, branch.in_place()))
    np.testing.assert_allclose(kept, old, atol=1e-4)
    np.testing.assert_allclose(np.delete(new, columns, 1), np.delete(old, columns, 1), atol=1e-4)
    # Trained under noise, the scores are off by a constant, which their calibration takes out.
    errors = new[:, columns] - causes[500:] - 1
    assert errors.std(axis=0).max() < 0.25 and np.abs(errors.mean(axis=0)).max() < 1
