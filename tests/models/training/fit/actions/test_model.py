from dataclasses import replace

import numpy as np
import pytest

from mien_models.follow.action_filter import ActionFilter
from mien_models.maths.dbn.cases import UNKNOWN
from mien_models.observe.color.geometry import GEOMETRY_SIZE
from mien_models.training.fit.actions.appearance import common_combinations
from mien_models.training.fit.actions.boosting import POOL_SIZE
from mien_models.training.fit.actions.model import fit_action_model, measurable_aus
from mien_models.vocabulary import AUS
from tests.models.measure.actions import faces
from tests.models.measure.actions.faces import draw_frames, draw_labels, evidence_of, fitted_model

SMILE, BROW = AUS.index("AU12"), AUS.index("AU04")


@pytest.fixture(scope="module")
def model():
    return fitted_model()


@pytest.fixture(scope="module")
def frames():
    random = np.random.default_rng(1)
    return draw_frames(random, draw_labels(random, 600))


def stills(model, frames, names, field="aus"):
    actions = ActionFilter(model)
    seen = (actions.step(None, evidence_of(model, frames, row, names)) for row in range(len(frames.labels)))
    return np.array([list(getattr(one, field).values()) for one in seen], float)


def test_an_au_that_depth_can_only_guess_from_others_is_not_visible(model):
    assert tuple(au for au in AUS if au not in model.visible("depth")) == faces.HIDDEN_FROM_DEPTH
    assert model.visible("color") == AUS


def test_only_a_pool_of_responses_is_used_and_it_holds_the_useful_ones(model):
    assert set(faces.RESPONSES) <= set(model.gabor_indices)
    assert len(model.gabor_indices) <= POOL_SIZE


def test_overconfident_networks_are_calibrated(model, frames):
    chances = stills(model, frames, ["depth"])
    for low, high in ((0.02, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 0.98)):
        band = (low < chances) & (chances <= high)
        assert frames.labels[band].mean() == pytest.approx(chances[band].mean(), abs=0.08)


def test_fusion_beats_each_input(model, frames):
    depth, color, fused = (
        np.nanmean((stills(model, frames, names) - frames.labels) ** 2)
        for names in (["depth"], ["color"], ["depth", "color"])
    )
    assert fused < min(depth, color)


def test_intensities_follow_the_truth(model, frames):
    assert np.abs(stills(model, frames, ["color"], "intensity") - frames.intensities).mean() < 0.2


def test_intermediate_states_are_the_commonest_combinations():
    labels = np.repeat([[0, 0, 0], [1, 1, 0], [0, 0, 1], [1, 1, 1]], [50, 30, 15, 5], axis=0).astype(np.int8)
    states = common_combinations(labels, (0, 1, 2), limit=3).states
    assert states[[0b000, 0b011, 0b100, 0b111, 0b110]].tolist() == [0, 1, 2, 1, 2]


def test_a_users_data_retrains_what_it_labels_and_keeps_the_rest(model, frames):
    """Colour only, frontal, without intensities, resting faces or sequences, and with one AU partly coded."""
    labels = np.full_like(frames.labels, UNKNOWN)
    labels[50:, SMILE] = frames.labels[50:, SMILE]
    gabor = frames.appearance.gabor.copy()
    gabor[:, 777] += 20 * frames.labels[:, SMILE]
    appearance = replace(
        frames.appearance, gabor=gabor, yaw=np.zeros(600), resting_row=np.full(600, -1, np.int32)
    )
    own = replace(
        frames,
        labels=labels,
        intensities=np.full(labels.shape, np.nan),
        inputs={"color": frames.inputs["color"]},
        appearance=appearance,
    )
    assert measurable_aus(own) == {"color": {False: [SMILE], True: []}}

    trained = fit_action_model(own, [], model)

    for new, old in zip(trained.appearance.population, model.appearance.population, strict=True):
        assert new.stumps.features[SMILE, 0] == GEOMETRY_SIZE + 777
        np.testing.assert_array_equal(new.stumps.steps[BROW], old.stumps.steps[BROW])
    new, old = (one.inputs["color"].population.ratio_weights for one in (trained, model))
    assert (new != old).any(axis=0).tolist() == [au == SMILE for au in range(len(AUS))]
    assert trained.inputs["depth"] is model.inputs["depth"]
    assert trained.network.transition == model.network.transition
    assert trained.visible("color") == AUS
    assert ((stills(trained, frames, ["color"]) > 0.5) == frames.labels).mean() > 0.97


def test_frames_without_held_out_people_leave_the_measurements_alone(model, frames):
    trained = fit_action_model(replace(frames, held_out=np.zeros(600, bool)), [], model)
    assert trained.appearance is model.appearance
    assert trained.inputs["color"] is model.inputs["color"]


def test_a_model_of_depth_alone_ignores_colour(model, frames):
    trained = fit_action_model(replace(frames, inputs={"depth": frames.inputs["depth"]}, appearance=None), [])
    assert trained.visible("color") == () and len(trained.gabor_indices) == 0
    seen = ActionFilter(trained).step(None, evidence_of(model, frames, 0, ["color"]))
    assert set(seen.aus.values()) == {None}
