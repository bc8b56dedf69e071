import numpy as np
import pytest

from mien_models.measure.features import ColorFeatures, Neutral
from mien_models.model import load_model
from mien_models.observe.mirroring import mirrored_color
from mien_models.observe.observer import Observer
from tests.models.filming import recorded


@pytest.mark.parametrize("personal", [False, True])
def test_the_default_networks_read_a_face_and_its_mirror_image_alike(personal):
    frames = recorded("demo@0:1") + recorded("demo@100:101")
    rest, smile = (Observer("color", True, 1).step(frame)[0].readings["color"].values for frame in frames)
    features, part = load_model().live.inputs["color"]
    plain, mirrored = (
        features.personal(flip(smile), Neutral(flip(rest))) if personal else features.population(flip(smile))
        for flip in (np.copy, mirrored_color)
    )
    assert np.abs(plain - mirrored).max() > 0.1
    np.testing.assert_array_equal(features.mirror(personal).of(plain), mirrored)
    network = (part.personal if personal else part.population).network
    for one, other in zip(network.run(plain), network.run(mirrored), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-3)


def test_features_without_their_twins_have_no_mirror():
    assert ColorFeatures(np.array([1], np.int32)).mirror(personal=False) is None
