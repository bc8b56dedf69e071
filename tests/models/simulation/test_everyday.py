import numpy as np

from mien_models.simulation.everyday import calm_faces, fairface_photo, make_everyday_person
from tests import needs


def test_a_person_takes_after_a_training_photo_and_borrows_a_smile(assets):
    needs.data("fairface")
    assert all(fairface_photo(assets.folder, number).is_file() for number in calm_faces())
    one, other = (make_everyday_person(assets, 0, number) for number in calm_faces()[:2])
    assert [person.likeness.portraits[0].number for person in (one, other)] == list(calm_faces()[:2])
    assert one.split == one.likeness.smilers[0].split == "train"
    assert np.abs(one.rest_mm - other.rest_mm).max() > 1
    assert np.abs(one.likeness.portraits[0].skin.astype(int) - other.likeness.portraits[0].skin).mean() > 5
