import json
from dataclasses import dataclass, field

import numpy as np
import pytest
import safetensors.numpy

from mien_models.card import summary_from_bytes
from mien_models.measure.baseline import baseline_from_bytes, baseline_to_bytes
from mien_models.model import load_model, model_from_bytes, model_to_bytes
from mien_models.storage import Format
from mien_sensors.errors import InputError
from tests.models.model_files import opened
from tests.released.test_stored_files import BASELINE, PAPER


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


def test_every_flipped_bit_is_refused_even_one_that_lowers_the_version():
    notes = Format("note", 3, Second)
    stored = notes.to_bytes(Second("0" * 64))
    assert notes.from_bytes(stored, "a.note") == Second("0" * 64)
    for at in range(len(stored)):
        for bit in range(8):
            with pytest.raises(InputError, match=r"a\.note"):
                notes.from_bytes(stored[:at] + bytes([stored[at] ^ 1 << bit]) + stored[at + 1 :], "a.note")


@pytest.mark.parametrize("read", [model_from_bytes, summary_from_bytes, baseline_from_bytes])
def test_only_version_1_may_lack_a_checksum(read):
    header, tensors = opened(BASELINE if read is baseline_from_bytes else PAPER)

    def without_checksum(version):
        return safetensors.numpy.save(tensors, {"mien": json.dumps(header | {"version": version})})

    read(without_checksum(1), "mine")
    with pytest.raises(InputError, match=r"^mine .* checksum is missing"):
        read(without_checksum(2), "mine")


def damaged(data, random):
    """Zero, scramble, drop or repeat a stretch, or cut the end off. A third of these fall in the header."""
    header_end = 8 + int.from_bytes(data[:8], "little")
    at = random.integers(header_end if random.random() < 1 / 3 else len(data))
    stretch = data[at : at + 4 ** random.integers(7)]
    choices = (bytes(len(stretch)), random.bytes(len(stretch)), b"", stretch * 2, None)
    instead = choices[random.integers(len(choices))]
    return data[:at] if instead is None else data[:at] + instead + data[at + len(stretch) :]


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (lambda: model_to_bytes(load_model()), model_from_bytes),
        (lambda: model_to_bytes(load_model(PAPER)), model_from_bytes),
        (lambda: model_to_bytes(load_model(PAPER)), summary_from_bytes),
        (lambda: baseline_to_bytes(baseline_from_bytes(BASELINE.read_bytes(), "old")), baseline_from_bytes),
    ],
    ids=["live", "paper", "summary", "baseline"],
)
def test_damage_anywhere_in_a_model_or_a_baseline_is_refused(make, read):
    data, random = make(), np.random.default_rng(0)
    read(data, "mine")
    for _ in range(100):
        if (changed := damaged(data, random)) != data:
            with pytest.raises(InputError, match=r"^mine is not a usable"):
                read(changed, "mine")
    with pytest.raises(InputError, match=r"checksum is wrong.* Copy it again"):
        read(data.replace(rb"\"version\": 2", rb"\"version\": 1"), "mine")
