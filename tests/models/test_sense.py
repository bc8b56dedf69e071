"""Files without a checksum, and models that are whole but read nonsense."""

import json

import numpy as np
import pytest
import safetensors.numpy

import mien
from mien.pipeline.children.jobs import run_model
from mien_models.analyzer import check_sense
from mien_models.maths.hmm.loop import class_of_states
from mien_models.measure.baseline import baseline_from_bytes
from mien_models.model import load_model, model_from_bytes
from mien_models.vocabulary import EXPRESSIONS
from mien_sensors.errors import InputError
from tests.models.model_files import closed, opened
from tests.released.test_stored_files import BASELINE, MODEL, PAPER, TAKE


def always_happy(tensors):
    """Move every state but those of happiness out of reach."""
    name = "model.live.depth.personal.expression.emissions.means"
    happiness = class_of_states(len(EXPRESSIONS)) == EXPRESSIONS.index("happiness")
    return tensors | {name: tensors[name] + 30 * ~happiness[:, None, None]}


def deaf(tensors):
    name = "model.live.color.personal.expression.context.matrix"
    return tensors | {name: 0 * tensors[name]}


@pytest.mark.parametrize(("spoil", "cause"), [(always_happy, "depth .* as happiness"), (deaf, "color")])
def test_nonsense_is_refused_at_upload_and_wherever_a_file_without_a_checksum_is_run(tmp_path, spoil, cause):
    header, tensors = opened(MODEL)
    with pytest.raises(InputError, match=f"mine makes no sense: from {cause}"):
        run_model(closed(header, spoil(tensors)), "mine")
    safetensors.numpy.save_file(spoil(tensors), tmp_path / "old.mien", {"mien": json.dumps(header)})
    with pytest.raises(InputError, match=r"old\.mien makes no sense"):
        mien.analyze(TAKE, model=tmp_path / "old.mien")


@pytest.mark.parametrize("path", [None, MODEL, PAPER], ids=["built-in", "released", "paper"])
def test_honest_models_make_sense(path):
    check_sense(load_model(path), "honest")


@pytest.mark.parametrize(
    ("path", "read", "part"),
    [(MODEL, model_from_bytes, ".network."), (BASELINE, baseline_from_bytes, "baseline")],
)
def test_a_zeroed_disk_sector_is_found_in_a_version_1_network_or_baseline(path, read, part):
    data, random = path.read_bytes(), np.random.default_rng(0)
    start = 8 + int.from_bytes(data[:8], "little")
    spans = [one["data_offsets"] for name, one in json.loads(data[8:start]).items() if part in name]
    spans = [(start + first, start + end - 512) for first, end in spans if end - first > 512]
    for _ in range(40):
        at = random.integers(*spans[random.integers(len(spans))])
        with pytest.raises(InputError, match=r"^old is not a usable"):
            read(data[:at] + bytes(512) + data[at + 512 :], "old")
