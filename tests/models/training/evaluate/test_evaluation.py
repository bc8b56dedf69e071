import pytest

from mien_models.training.evaluate.evaluation import split_subjects
from mien_sensors.errors import InputError


@pytest.mark.parametrize(("subjects", "folds"), [("abc", 4), ("a", None)])
def test_too_few_subjects(subjects, folds):
    with pytest.raises(InputError, match="too few subjects"):
        split_subjects(subjects, folds, seed=0)
