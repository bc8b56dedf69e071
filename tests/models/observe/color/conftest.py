from collections import Counter

import pytest

from mien_models.observe.color.landmarks.networks import WEIGHTS, network


@pytest.fixture
def runs(monkeypatch):
    """How often each network has run, by name."""
    counts = Counter()

    def counted(name, run):
        def wrapper(*arguments, **options):
            counts[name] += 1
            return run(*arguments, **options)

        return wrapper

    for path in WEIGHTS.glob("*.tflite"):
        monkeypatch.setattr(network(path.stem), "run", counted(path.stem, network(path.stem).run))
    return counts
