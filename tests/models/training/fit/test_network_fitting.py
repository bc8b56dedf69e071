import numpy as np
import pytest
from scipy.special import huber, log_expit, log_softmax

from mien_models.measure.network import AU_INTENSITIES, AU_LOGITS, EXPRESSION_LOGITS, OUTPUTS
from mien_models.training.fit import network_fitting
from mien_models.training.fit.network_fitting import Schedule, fit_network, gradients


def made_up(random, rows):
    features = random.normal(5, 3, (rows, 6))
    targets = np.full((rows, OUTPUTS), np.nan, np.float32)
    targets[:, EXPRESSION_LOGITS] = np.eye(7)[((features[:, 0] > 5) ^ (features[:, 1] > 5)).astype(int)]
    targets[::2, AU_LOGITS.start] = features[::2, 2] > 5
    targets[:, AU_INTENSITIES.start] = features[:, 3] / 2
    return features, targets


def test_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    batch, targets = made_up(random, 9)
    parameters = [random.normal(0, 0.3, shape) for shape in ((6, 5), 5, (5, OUTPUTS), OUTPUTS)]

    def loss(first, first_offset, second, second_offset):
        outputs = np.maximum(batch @ first + first_offset, 0) @ second + second_offset
        classes = -targets[:, EXPRESSION_LOGITS] * log_softmax(outputs[:, EXPRESSION_LOGITS], axis=1)
        presence = -log_expit((2 * targets[:, AU_LOGITS] - 1) * outputs[:, AU_LOGITS])
        intensity = huber(1, (outputs - targets)[:, AU_INTENSITIES])
        weights = (1, network_fitting._AU_WEIGHT, network_fitting._INTENSITY_WEIGHT)
        return np.dot(weights, [np.nansum(part) for part in (classes, presence, intensity)]) / len(batch)

    found = gradients(parameters, batch, targets, np.ones((9, 5)))
    direction = [random.normal(size=parameter.shape) for parameter in parameters]
    ahead, behind = (
        loss(*(p + h * d for p, d in zip(parameters, direction, strict=True))) for h in (1e-6, -1e-6)
    )
    assert sum(map(np.vdot, found, direction)) == pytest.approx((ahead - behind) / 2e-6, rel=1e-5)


def test_learns_what_no_linear_map_can():
    random = np.random.default_rng(1)
    network = fit_network(*made_up(random, 4000), Schedule((32, 16), 40, 1e-2, input_noise=0.05), seed=0)
    features, targets = made_up(random, 500)
    outputs = network.run(features.astype(np.float32))[1]
    assert np.mean(outputs[:, EXPRESSION_LOGITS].argmax(1) == targets[:, EXPRESSION_LOGITS].argmax(1)) > 0.9
    assert np.mean((outputs[:, AU_LOGITS.start] > 0) == (features[:, 2] > 5)) > 0.85
