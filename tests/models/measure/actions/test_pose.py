import numpy as np
import pytest

from mien_models.measure.actions.pose import PoseNode, views_of

NODE = PoseNode(np.array([0.2, 0.6, 0.2]))
PRIOR = NODE.prior.tolist()


@pytest.mark.parametrize("yaw", [-90.0, -25.0, 0.0, 10.0, 25.0])
def test_a_clear_pan_decides_whatever_the_shape_says(yaw):
    (view,) = views_of(np.array([yaw]))
    assert np.argmax(NODE.condition(PRIOR, yaw, [-1e6 * (other == view) for other in range(3)])) == view


def test_the_shape_and_the_past_decide_at_the_border():
    assert np.argmax(NODE.condition([1 / 3] * 3, 15.0, [0.0, -1.0, 0.0])) == 2
    assert np.argmax(NODE.condition(NODE.predict([0, 0, 1], 0.03), 14.0, [0.0] * 3)) == 2
    assert np.argmax(NODE.condition(NODE.predict([0, 0, 1], 10.0), 14.0, [0.0] * 3)) == 1
