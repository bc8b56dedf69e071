from dataclasses import replace
from functools import cache

import pytest

from mien_models.follow.pins import MAX_PINS, Pins
from mien_models.measure.baseline import Baseline
from mien_models.observe.observer import Observation, Observer
from tests import needs
from tests.models.filming import recorded

ANN, BO, CY = "001", "006", "011"


@cache
def readings(number, look="neutral"):
    (frame,) = recorded(needs.data(f"london/{look}/{number}.jpg"))
    return Observer(None, True, 1).step(frame)[0].readings


def baseline(number):
    return Baseline({"color": readings(number)["color"].values})


def face(face_id, number, look="neutral"):
    return Observation(face_id, (0, 0, 1, 1), None, readings(number, look), ())


def holders(pins, time_s, *faces, remembered=()):
    pins.assign(list(faces), {*(one.id for one in faces), *remembered}, time_s)
    return list(pins.held)


def test_a_given_baseline_goes_to_the_first_person_and_stays_with_them():
    pins = Pins()
    pins.give(baseline(CY))
    assert holders(pins, 0, face(0, ANN)) == [0]
    assert holders(pins, 0.1, face(1, BO), face(0, ANN)) == [0]
    assert holders(pins, 5, face(2, BO)) == []
    assert holders(pins, 9, face(2, BO), face(3, ANN)) == [3]


def test_among_several_a_given_baseline_finds_its_own_person():
    pins = Pins()
    pins.give(baseline(BO))
    assert holders(pins, 0, face(0, ANN), face(1, BO)) == [1]


def test_a_restored_baseline_waits_for_its_own_person():
    pins = Pins()
    pins.restore(baseline(ANN))
    assert holders(pins, 0, face(0, BO)) == []
    assert holders(pins, 0.1, face(0, BO), face(1, ANN)) == [1]


def test_a_double_who_was_seen_beside_the_holder_is_someone_else():
    pins = Pins()
    pins.attach(baseline(ANN), face(0, ANN), 0)
    assert holders(pins, 0.1, face(1, ANN), face(0, ANN)) == [0]
    assert holders(pins, 5, face(1, ANN)) == []


def test_a_stranger_who_returns_under_the_holders_id_does_not_keep_it():
    pins = Pins()
    pins.attach(baseline(ANN), face(0, ANN), 0)
    assert holders(pins, 0.5, remembered=[0]) == [0]
    assert holders(pins, 1, face(0, BO)) == []


def test_a_stranger_under_the_holders_id_loses_it_once_they_are_seen_clearly():
    pins = Pins()
    pins.attach(baseline(ANN), face(0, ANN), 0)
    holders(pins, 0.5, remembered=[0])
    dim = replace(readings(BO)["color"], quality=0.2)
    holders(pins, 1, replace(face(0, BO), readings={"color": dim}))
    assert holders(pins, 1.1, face(0, BO)) == []
    assert holders(pins, 9, face(1, BO)) == []
    assert holders(pins, 15, face(2, ANN)) == [2]


def test_each_person_gets_their_own_back_also_from_saved_pins():
    pins, anns, bos = Pins(), baseline(ANN), baseline(BO)
    pins.attach(anns, face(0, ANN), 0)
    holders(pins, 5, face(1, BO))
    pins.attach(bos, face(1, BO), 5)
    saved = pins.all
    assert holders(pins, 7, face(1, BO)) == [1]
    assert pins.all is saved
    restored = Pins(saved)
    holders(restored, 0, face(0, BO), face(1, CY), face(2, ANN))
    assert restored.held.keys() == {0, 2}
    assert restored.held[0] is bos and restored.held[2] is anns


@pytest.mark.parametrize("same_person", [True, False])
def test_pins_do_not_pile_up(same_person):
    pins = Pins()
    numbers = [path.stem for path in sorted(needs.data("london/neutral").iterdir())][: MAX_PINS + 2]
    for face_id, number in enumerate([ANN] * 3 if same_person else numbers):
        pins.attach(baseline(number), face(face_id, number), 0)
    assert len(pins.all) == (1 if same_person else MAX_PINS)
