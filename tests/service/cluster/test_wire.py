import pytest

from mien.cluster import wire
from mien.protocol.naming import check_name
from mien_sensors.errors import InputError


def test_site_names_are_valid_and_never_collide():
    pairs = [("a-b", "c"), ("a", "b-c"), ("a", "-b"), ("a", "x" * 63 + "1"), ("a", "x" * 63 + "2")]
    assert len({check_name(wire.site_name(*pair)) for pair in pairs}) == len(pairs)
    for name in ("a-", "a--b", "a.b", "a" * 41):
        with pytest.raises(InputError):
            wire.check_node_name(name)
