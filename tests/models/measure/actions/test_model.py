import dataclasses
from dataclasses import replace

import numpy as np
import pytest

from mien_models.follow.action_filter import ActionFilter
from mien_models.measure.actions.model import ActionModel
from mien_models.storage import Format
from mien_models.vocabulary import AUS
from tests.models.measure.actions.faces import draw_frames, draw_labels, evidence_of, fitted_model


@pytest.fixture(scope="module")
def model():
    return fitted_model()


@pytest.fixture(scope="module")
def frames():
    random = np.random.default_rng(1)
    return draw_frames(random, draw_labels(random, 4))


def results(model, frames):
    actions = ActionFilter(model)
    return [
        actions.step(0.03, evidence_of(model, frames, row, ("depth", "color"), row > 1)) for row in range(4)
    ]


def test_a_stored_model_gives_the_same_results(model, frames):
    stored = Format("actions", 1, ActionModel)
    assert results(stored.from_bytes(stored.to_bytes(model), "x"), frames) == results(model, frames)


def damaged(value, random):
    """A copy with one part, chosen at random, cut short or given an extreme value."""
    if dataclasses.is_dataclass(value):
        name = random.choice(
            [field.name for field in dataclasses.fields(value) if getattr(value, field.name) is not None]
        )
        return replace(value, **{name: damaged(getattr(value, name), random)})
    if isinstance(value, dict):
        key = random.choice(list(value))
        return value | {key: damaged(value[key], random)}
    if isinstance(value, tuple | np.ndarray) and (len(value) == 0 or random.random() < 0.2):
        return value[:-1]
    if isinstance(value, tuple):
        at = random.integers(len(value))
        return (*value[:at], damaged(value[at], random), *value[at + 1 :])
    extreme = random.choice([-1e9, -1, 0, 2, 1e9])
    if isinstance(value, np.ndarray):
        value = value.copy()
        value.flat[random.integers(max(value.size, 1)) :] = extreme
        return value
    return type(value)(extreme)


def test_a_damaged_model_is_refused_or_runs_safely(model, frames):
    random, refused = np.random.default_rng(0), 0
    for _ in range(600):
        try:
            survivor = damaged(model, random)
        except ValueError:
            refused += 1
            continue
        for seen in results(survivor, frames):
            assert all(chance is None or 0 <= chance <= 1 for chance in seen.aus.values())
            assert all(level is None or 0 <= level <= 5 for level in seen.intensity.values())
    assert 100 < refused < 600


def test_indices_that_kernels_would_trust_are_checked(model):
    view = model.appearance.population[0]
    past_the_shape = replace(view.global_shape, targets=view.global_shape.targets + 56)
    past_the_bank = replace(view.stumps, features=view.stumps.features + 10_000)
    for broken in (replace(view, global_shape=past_the_shape), replace(view, stumps=past_the_bank)):
        with pytest.raises(ValueError, match="must lie between"):
            replace(model.appearance, population=(broken,) * 3)


def test_a_cluster_too_costly_to_filter_is_refused(model):
    first, second, *others = sorted(model.network.clusters, key=len)
    with pytest.raises(ValueError, match="a cluster has"):
        replace(model, network=replace(model.network, clusters=(first + second, *others)))


def test_unknown_aus_are_refused(model):
    with pytest.raises(ValueError, match="among Mien's"):
        replace(model, aus=("AU99", *AUS[1:]))
