import sys
from dataclasses import replace

import numpy as np
import pytest

from mien_models.model import load_model, model_from_bytes, model_to_bytes
from mien_models.training.data.datasets.coding import COLUMN_OF_AU, Coding
from mien_models.training.data.readings import replay
from mien_models.training.data.take import Take
from mien_models.training.fit import recipe
from mien_models.training.fit.descent import Schedule
from mien_models.training.fit.recipe import Recipe, Roles
from mien_sensors.errors import InputError
from tests import needs
from tests.models.training.takes import HELD, RESTING, WHOLE, cut, demo_readings, top


@pytest.fixture(scope="module")
def base():
    return load_model()


@pytest.fixture(scope="module")
def takes():
    return demo_readings()


def labelled(takes, rows=WHOLE):
    return [Take(cut(take, rows), "ann", label) for label, take in takes.items()]


def tops(take, model, rows):
    return {top(face) for face in list(replay(take, model))[rows]}


@pytest.mark.parametrize(
    ("rows", "neutral_rows"),
    [
        (WHOLE, None),
        (slice(0, 12), None),
        (slice(18, 35), None),
        (HELD, RESTING),
        (slice(15, 16), slice(0, 1)),
    ],
    ids=["whole", "ending at the peak", "starting at the peak", "held, with a neutral take", "pictures"],
)
def test_a_new_class_is_learned_from_one_take(takes, base, rows, neutral_rows):
    neutral = labelled({"neutral": takes["grin"]}, neutral_rows) if neutral_rows else []
    model = model_from_bytes(model_to_bytes(recipe.fit(labelled(takes, rows) + neutral, base)), "model")
    assert model.classes == ("neutral", "surprise", "grin")
    for label, take in takes.items():
        assert tops(take, model, RESTING) == {"neutral"}
        assert tops(take, model, HELD) == {label}


def test_a_held_smile_is_never_taken_for_rest(takes, base):
    with pytest.raises(InputError, match="no frame with a face shows neutral"):
        recipe.fit(labelled({"grin": takes["grin"]}, HELD), base)


def test_an_untaught_input_keeps_the_known_classes_and_holds_back_no_new_one(takes, base, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)  # none of this needs it
    model = recipe.fit(labelled({label: take.using("depth") for label, take in takes.items()}), base)
    assert model.live.actions is base.live.actions
    assert tops(takes["grin"], model, HELD) == {"grin"}
    assert tops(takes["surprise"].using("color"), model, RESTING) == {"neutral"}
    assert tops(takes["surprise"].using("color"), model, HELD) == {"surprise"}


def test_aus_alone_retrain_the_actions_and_keep_the_classes(takes, base):
    """The coding calls a smile AU14, so only a model that learned from it would."""
    coding = Coding.blank(range(35))
    coding.present[:, COLUMN_OF_AU[14]] = 0
    coding.present[8:26, COLUMN_OF_AU[14]] = 1
    coded = [Take(takes["grin"].using("color"), f"subject {at}", None, coding) for at in range(12)]
    model = recipe.fit(coded, base)
    assert (model.classes, model.live.color) == (base.classes, base.live.color)
    before, after = ([face.aus["AU14"] for face in replay(coded[0].readings, one)] for one in (base, model))
    assert np.mean(after[HELD]) > 0.5 > np.mean(before[HELD])
    assert np.mean(after[RESTING]) < 0.5


def test_labels_that_teach_nothing_are_refused(takes, base):
    coding = Coding.blank(range(35))
    coding.present[:] = 0
    with pytest.raises(InputError, match="nothing to learn"):
        recipe.fit([Take(takes["grin"], "ann", "neutral", coding)], base)


def test_adaptation_follows_one_persons_way_and_leaves_other_classes(takes, base):
    """This person shows disgust as nobody else does: half a smile and half a gasp."""
    grin, gasp = takes.values()
    values = {name: (grin.values[name] + gasp.values[name]) / 2 for name in grin.values}
    unusual = replace(grin, values=values)
    model = recipe.adapt([Take(unusual, "ann", "disgust")] * 5, base)
    assert "disgust" not in tops(unusual, base, HELD)
    assert tops(unusual, model, HELD) == {"disgust"}
    assert (tops(grin, model, HELD), tops(gasp, model, HELD)) == ({"happiness"}, {"surprise"})


def smiles_and_gasps(takes, subjects):
    """Takes as a user would bring them: a label each, and a table of one AU."""
    smiling, calm = Coding.blank(range(35)), Coding.blank(range(35, 70))
    smiling.present[:, COLUMN_OF_AU[12]] = calm.present[:, COLUMN_OF_AU[12]] = 0
    smiling.present[8:26, COLUMN_OF_AU[12]] = 1
    kinds = (("grin", "happiness", smiling), ("surprise", "surprise", calm))
    return [
        Take(takes[key].using("depth"), one, label, coding)
        for one in subjects
        for key, label, coding in kinds
    ]


def test_a_users_takes_train_the_networks_from_the_bases(takes, base):
    needs.torch()
    settings = Recipe(
        Roles({"ann"}, {"bo"}, {"ann"}, {"bo"}), {"depth": Schedule(epochs=3, learning_rate=2e-4)}
    )
    model = recipe.fit(smiles_and_gasps(takes, ("ann", "bo")), base, recipe=settings)
    for kind in ("population", "personal"):
        new, old = (getattr(one.live.depth, kind).network.layers[-1].matrix for one in (model, base))
        assert 0 < np.abs(new - old).max() < 0.01
    assert model.live.color.personal.network is base.live.color.personal.network
    assert tops(takes["grin"].using("depth"), model, HELD) == {"happiness"}
    assert tops(takes["surprise"].using("depth"), model, RESTING) == {"neutral"}


@pytest.mark.parametrize(
    ("roles", "message"),
    [(Roles({"ann"}, (), {"ann"}, {"bo"}), "label besides neutral"), (Roles({"ann"}, {"bo"}), "coded AUs")],
)
def test_what_was_fitted_to_the_old_networks_is_not_kept_for_new_ones(takes, base, roles, message):
    needs.torch()
    settings = Recipe(roles, {"depth": Schedule(epochs=1)})
    with pytest.raises(InputError, match=message):
        recipe.fit(smiles_and_gasps(takes, ("ann", "bo")), base, recipe=settings)
