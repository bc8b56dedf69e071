"""Takes a model's file apart and puts it together again, without the code under test."""

import hashlib
import json

import safetensors.numpy

from mien_models.card import DEFAULT_MODEL_PATH


def opened(path=DEFAULT_MODEL_PATH):
    data = path.read_bytes()
    metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
    return json.loads(metadata["mien"]), safetensors.numpy.load(data)


def closed(header, tensors):
    """Write a file with a right checksum, so that only the checks of its contents can refuse it."""
    header = {"format": None, "version": None, "sha256": None} | header | {"sha256": "0" * 64}
    blank = safetensors.numpy.save(tensors, {"mien": json.dumps(header)})
    return blank.replace(b"0" * 64, hashlib.sha256(blank).hexdigest().encode(), 1)
