from dataclasses import replace

import numpy as np
import pytest

from mien_models.model import load_model, model_from_bytes, model_to_bytes
from mien_models.training.data.datasets.coding import COLUMN_OF_AU, Coding
from mien_models.training.data.readings import replay
from mien_models.training.data.take import Take
from mien_models.training.fit import recipe
from mien_models.training.fit.fine_tuning import split_for_readers
from mien_models.training.fit.user_models import changed_parts
from tests import needs
from tests.models.training.takes import HELD, RESTING, cut, demo_readings, faceless, top

ROWS = {"neutral": ("grin", RESTING), "happiness": ("grin", HELD), "surprise": ("surprise", HELD)}


@pytest.fixture(scope="module")
def base():
    return load_model()


def photos(kind, count):
    """Colour stills of strangers, who all look like the demo."""
    name, rows = ROWS[kind]
    readings = demo_readings()[name].using("color")
    chosen = np.resize(np.arange(len(readings))[rows], count)
    return [
        Take(cut(readings, slice(row, row + 1)), f"{kind} {at}", stills=True) for at, row in enumerate(chosen)
    ]


def trained(takes, base, **settings):
    model = recipe.fit(takes, base, recipe=recipe.Recipe(**settings))
    return model_from_bytes(model_to_bytes(model), "model"), changed_parts(model.live, base.live)[0]


def answers(model, use, field, given_baseline=False):
    readings = demo_readings()["grin"].using(use)
    neutral = readings.baseline(range(5)) if given_baseline else None
    faces = replay(readings, model, neutral, stills=use == "color" and not given_baseline)
    return np.array([list(getattr(face, field).values()) for face in faces], float)


def read(take, model):
    return next(replay(take.readings, model, stills=True))


@pytest.fixture(scope="module")
def coded():
    """The coding calls a smile AU15 and never AU12, so only a model that learned from it would."""
    takes = []
    for kind in ROWS:
        for take in photos(kind, 45):
            coding = Coding.blank(take.readings.index)
            coding.present[:, COLUMN_OF_AU[15]] = kind == "happiness"
            takes.append(replace(take, coding=coding))
    return takes


@pytest.mark.parametrize("fine_tunes", [False, True])
def test_coded_photos_teach_their_aus_and_leave_all_else(base, coded, fine_tunes):
    if fine_tunes:
        needs.torch()
    model, changed = trained(coded, base, fine_tunes=fine_tunes)
    parts = ["the measuring networks"] * fine_tunes + ["action units"]
    assert changed == [f"{part} (color without a baseline)" for part in parts]
    for take in coded[::9]:
        shown = take.subject.startswith("happiness")
        assert ("AU15" in read(take, model).active_aus) == shown
        assert read(take, model).aus["AU15"] == pytest.approx(float(shown), abs=0.15)

    for use, field, given in (
        ("depth", "aus", False),
        ("color", "aus", True),
        ("color", "expression", False),
    ):
        np.testing.assert_allclose(*(answers(one, use, field, given) for one in (model, base)), atol=1e-3)
    after, before = (np.delete(answers(one, "color", "aus"), COLUMN_OF_AU[15], 1) for one in (model, base))
    assert np.abs(after - before).mean(axis=0).max() < 0.05


def test_links_are_learned_from_one_input_only_when_asked_for(base, coded):
    assert "the links between AUs" in trained(coded, base, relinks=True)[1]


@pytest.mark.parametrize("fine_tunes", [False, True])
def test_photos_teach_a_new_class_and_leave_the_aus(base, fine_tunes):
    if fine_tunes:
        needs.torch()
    labels = {"neutral": "neutral", "happiness": "grin", "surprise": "surprise"}
    takes = [replace(take, label=label) for kind, label in labels.items() for take in photos(kind, 20)]
    model, changed = trained(takes, base, fine_tunes=fine_tunes)
    assert ("the measuring networks (color without a baseline)" in changed) == fine_tunes
    assert [top(read(take, model)) for take in takes] == [take.label for take in takes]
    in_video = list(replay(demo_readings()["grin"].using("color"), model))
    assert ({top(face) for face in in_video[RESTING]}, {top(face) for face in in_video[HELD]}) == (
        {"neutral"},
        {"grin"},
    )
    np.testing.assert_allclose(*(answers(one, "color", "aus") for one in (model, base)), atol=1e-3)


def test_photos_of_the_bases_classes_leave_depth_and_baselines_alone(base):
    kinds = list(ROWS) + ["surprise"] * 4
    labels = [*ROWS, "anger", "disgust", "fear", "sadness"]
    takes = [
        replace(take, label=label, subject=f"{label} {take.subject}")
        for kind, label in zip(kinds, labels, strict=True)
        for take in photos(kind, 5)
    ]
    model, changed = trained(takes, base)
    assert changed == ["expressions (color without a baseline)"]
    # Beside a baseline the stranger's reading has a share, which is all that may have changed there.
    strangers = replace(model.live.color, population=base.live.color.population)
    model = replace(model, live=replace(model.live, color=strangers))
    for use, given in (("depth", False), ("color", True)):
        np.testing.assert_allclose(
            *(answers(one, use, "expression", given) for one in (model, base)), atol=1e-6
        )


def test_readers_get_other_people_of_every_class_if_there_are_enough():
    def takes(count):
        return [
            Take(faceless(1), f"{label} {at}", label) for label in ("neutral", "wink") for at in range(count)
        ]

    tuning, reading = split_for_readers(takes(20), seed=0)
    assert not {take.subject for take in tuning} & {take.subject for take in reading}
    assert (len(tuning), sorted(take.label for take in reading)) == (30, ["neutral"] * 5 + ["wink"] * 5)
    assert list(map(len, split_for_readers(takes(3), seed=0))) == [6, 6]
