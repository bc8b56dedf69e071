import json

import numpy as np
import pytest
from pydantic import TypeAdapter

from mien.protocol.messages import Message, encode, frame_message, parse_fields, select_fields
from mien_models.vocabulary import EXPRESSIONS
from mien_sensors.errors import InputError
from tests.service import made_up

IDENTITY = {"stream": "cam", "seq": 0, "run": "r", "model": "default", "arrived_at": 5.0, "latency_ms": 1.0}


@pytest.mark.parametrize(
    "message",
    [made_up.message(0), made_up.message(0, made_up.face()), made_up.message(0, error="cut short")],
    ids=["no face", "face", "error"],
)
def test_what_is_sent_fits_the_schema(message):
    assert TypeAdapter(Message).validate_json(encode(message), strict=True) == message


def test_an_unreadable_frame_is_not_an_empty_one():
    empty, unreadable = made_up.message(0), made_up.message(0, error="cut short")
    assert empty["faces"] == [] and "error" not in empty
    assert (unreadable["faces"], unreadable["error"]) == (None, "cut short")


def test_rounded_expressions_still_sum_to_one():
    for probabilities in np.random.default_rng(0).dirichlet(np.ones(7), 200):
        face = made_up.face(expression=dict(zip(EXPRESSIONS, probabilities.tolist(), strict=True)))
        sent = list(made_up.message(0, face)["faces"][0]["expression"].values())
        assert sum(sent) == pytest.approx(1, abs=1e-12)
        assert sent == pytest.approx(probabilities, abs=4e-4)


def test_time_of_exposure_comes_before_time_of_arrival():
    assert frame_message(made_up.frame(), [], **IDENTITY)["captured_at"] == 5.0
    assert frame_message(made_up.frame(captured_at=4.9), [], **IDENTITY)["captured_at"] == 4.9


def test_aus_only_leaves_no_emotion_anywhere():
    frame = made_up.frame(sequence="F001/Happy", label="happiness")
    assert b"happ" in encode(frame_message(frame, [], **IDENTITY))
    message = frame_message(frame, [made_up.face()], aus_only=True, **IDENTITY)
    assert b"happ" not in encode(message).lower()
    assert "phase" not in message["faces"][0] and message["faces"][0]["aus"]["AU12"] == 0.95


def test_fields_select_from_a_copy_and_keep_the_id():
    message = made_up.message(3, made_up.face())
    selected = select_fields(message, parse_fields("phase, time,"))
    assert selected["faces"] == [{"id": 0, "phase": "apex"}] and selected["seq"] == 3
    assert "pose" in message["faces"][0]
    with pytest.raises(InputError, match=r"'mood'.*expression"):
        parse_fields("pose,mood")


def test_a_file_name_that_is_not_utf8_can_be_sent():
    assert json.loads(encode(made_up.message(0, file="caf\udce9.png")))["file"] == "caf\\udce9.png"
