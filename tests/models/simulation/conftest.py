import pytest

from mien_models.simulation.assets import load_assets
from mien_models.simulation.people.body import Style
from mien_models.simulation.person import make_person
from tests import needs


@pytest.fixture
def assets():
    return load_assets(needs.data())


@pytest.fixture
def person(assets):
    return make_person(assets, 3, "test", style=Style())
