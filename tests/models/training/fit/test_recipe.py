"""Takes cut from the demo, at 10 frames a second: rest, onset from row 5, apex from 10 to 23, then rest."""

from itertools import islice

import numpy as np
import pytest

from mien_models.model import load_model, model_from_bytes, model_to_bytes
from mien_models.training.data.datasets.coding import COLUMN_OF_AU, Coding
from mien_models.training.data.labelled import Labelled
from mien_models.training.data.takes import Take, observe, replay
from mien_models.training.fit import recipe
from mien_sensors.errors import InputError
from mien_sensors.spec import parse_source

WHOLE, HELD, RESTING = slice(None), slice(11, 23), slice(0, 5)


@pytest.fixture(scope="module")
def base():
    return load_model()


@pytest.fixture(scope="module")
def takes():
    with parse_source("demo@45:255").open() as frames:
        both = observe(islice(frames, 0, None, 3))
    return {"grin": cut(both, slice(0, 35)), "surprise": cut(both, slice(35, 70))}


def cut(take, rows):
    quality, values = (
        {name: table[rows] for name, table in part.items()} for part in (take.quality, take.values)
    )
    return Take(take.index[rows], take.time_s[rows], quality, values)


def labelled(takes, rows=WHOLE):
    return [Labelled(cut(take, rows), "ann", label) for label, take in takes.items()]


def tops(take, model, rows):
    return {max(face.expression, key=face.expression.get) for face in list(replay(take, model))[rows]}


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


def test_an_untaught_input_keeps_the_known_classes_and_holds_back_no_new_one(takes, base):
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
    coded = [Labelled(takes["grin"].using("color"), f"subject {at}", None, coding) for at in range(12)]
    model = recipe.fit(coded, base)
    assert (model.classes, model.live.color) == (base.classes, base.live.color)
    before, after = ([face.aus["AU14"] for face in replay(coded[0].take, one)] for one in (base, model))
    assert np.mean(after[HELD]) > 0.5 > np.mean(before[HELD])
    assert np.mean(after[RESTING]) < 0.5


def test_labels_that_teach_nothing_are_refused(takes, base):
    coding = Coding.blank(range(35))
    coding.present[:] = 0
    with pytest.raises(InputError, match="nothing to learn"):
        recipe.fit([Labelled(takes["grin"], "ann", "neutral", coding)], base)


def test_adaptation_follows_one_persons_way_and_leaves_other_classes(takes, base):
    """This person shows disgust as nobody else does: half a smile and half a gasp."""
    grin, gasp = takes.values()
    values = {name: (grin.values[name] + gasp.values[name]) / 2 for name in grin.values}
    unusual = Take(grin.index, grin.time_s, grin.quality, values)
    model = recipe.adapt([Labelled(unusual, "ann", "disgust")] * 5, base)
    assert "disgust" not in tops(unusual, base, HELD)
    assert tops(unusual, model, HELD) == {"disgust"}
    assert (tops(grin, model, HELD), tops(gasp, model, HELD)) == ({"happiness"}, {"surprise"})
