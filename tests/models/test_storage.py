from dataclasses import dataclass, field

import pytest

from mien_models.storage import Format
from mien_sensors.errors import InputError


@dataclass(frozen=True)
class First:
    name: str


@dataclass(frozen=True)
class Second(First):
    count: int = 3
    scores: dict[str, float] = field(default_factory=dict)


def test_an_earlier_version_opens_with_the_defaults_of_the_fields_added_since():
    stored = Format("note", 1, First).to_bytes(First("ann"))
    assert Format("note", 2, Second).from_bytes(stored, "old.note") == Second("ann")


def test_a_later_version_is_refused_with_the_remedy():
    stored = Format("note", 2, Second).to_bytes(Second("ann"))
    with pytest.raises(InputError, match=r"new\.note .* version 2.* upgrade Mien"):
        Format("note", 1, First).from_bytes(stored, "new.note")
