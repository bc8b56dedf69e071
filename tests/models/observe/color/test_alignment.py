import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mien_models.maths.pose import Pose
from mien_models.observe.color.alignment import RIGID, TEMPLATE, align
from tests.models.observe.color.scenes import PEOPLE, only_face, photo, scene


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_is_scipys(seed):
    random = np.random.default_rng(seed)
    shape = random.normal(size=(468, 3))
    shape[RIGID] = TEMPLATE + random.normal(0, 0.03, TEMPLATE.shape)
    points = (Rotation.random(rng=random).apply(shape) * 80 + (300, 200, 5)).astype(np.float32)

    found = align(points)

    expected, _ = Rotation.align_vectors(points[RIGID] - points[RIGID].mean(axis=0), TEMPLATE)
    np.testing.assert_allclose(found.rotation, expected.as_matrix(), atol=1e-5)
    assert found.span_px == pytest.approx(80, rel=0.05)
    np.testing.assert_allclose(
        found.centre_px + found.span_px * found.frontal @ found.rotation.T, points, atol=1e-3
    )


@pytest.mark.parametrize("roll_deg", [-30, 20])
def test_roll_is_clockwise(roll_deg):
    upright, rolled = (Pose.of(only_face(scene(roll_deg=angle)).rotation) for angle in (0, roll_deg))
    assert rolled.roll - upright.roll == pytest.approx(roll_deg, abs=2)


def test_a_face_that_looks_at_the_camera_has_no_pose_wherever_it_is_and_whether_it_smiles():
    def mean_angles(**options):
        poses = [Pose.of(only_face(scene(person, **options)).rotation) for person in PEOPLE]
        return np.mean([(pose.yaw, pose.pitch, pose.roll) for pose in poses], axis=0)

    centred = mean_angles()
    assert np.abs(centred).max() < 4
    assert np.abs(mean_angles(at=(110, 130)) - centred).max() < 1
    assert np.abs(mean_angles(kind="smiling") - centred).max() < 3


def test_yaw_is_towards_where_the_nose_points():
    _, face = photo()
    turned = face.alignment.frontal @ Pose(25, 0, 0).rotation().T.astype(np.float32)
    assert turned[4, 0] > 0.1
    assert Pose.of(align(turned).rotation).yaw == pytest.approx(25, abs=0.01)
