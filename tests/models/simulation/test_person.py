import numpy as np

from mien_models.simulation.person import make_person


def test_a_seed_fixes_a_person_and_the_splits_differ(assets):
    first, again, other = (make_person(assets, 5, split) for split in ("train", "train", "test"))
    np.testing.assert_array_equal(first.shapes_mm, again.shapes_mm)
    np.testing.assert_array_equal(first.rest_mm, again.rest_mm)
    assert np.abs(first.rest_mm - other.rest_mm).mean() > 0.5
