from mien_models.follow.pins import Pins
from mien_models.measure.baseline import Baseline
from mien_models.observe.observer import Observation

BASELINE = Baseline({})


def holders(pins, sides, remembered=()):
    seen = [Observation(face_id, (0, 0, side, side), None, {}, ()) for face_id, side in sides.items()]
    return list(pins.assign(seen, {*sides, *remembered}))


def test_a_given_baseline_follows_the_clearly_largest_face():
    pins = Pins()
    pins.give(BASELINE)
    assert holders(pins, {0: 100}) == [0]
    assert holders(pins, {1: 105, 0: 100}) == [0]
    assert holders(pins, {1: 130, 0: 100}) == [1]


def test_a_given_baseline_waits_for_a_face_that_is_briefly_lost():
    pins = Pins()
    pins.give(BASELINE)
    assert holders(pins, {0: 200, 1: 60}) == [0]
    assert holders(pins, {1: 60}, remembered=[0]) == [0]


def test_a_captured_baseline_never_passes_to_a_bystander():
    pins = Pins()
    pins.attach(BASELINE, 0)
    assert holders(pins, {1: 200, 0: 100}) == [0]
    assert holders(pins, {1: 200}) == []
    assert holders(pins, {1: 200, 2: 100}) == [2]
