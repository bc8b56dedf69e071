import csv
import dataclasses
import io
import math

import pytest
from pydantic import TypeAdapter

import mien.messages
from mien.outputs.live import live_outputs
from mien.outputs.openface_csv import OpenFaceCsv
from mien.protocol.columns import Column
from mien.protocol.face_fields import FACE_FIELDS, face_message
from mien.protocol.messages import encode, parse_fields, select_fields
from mien_models.results import Face
from mien_models.vocabulary import AUS, EXPRESSIONS
from tests.server import WAIT_S
from tests.service.made_up import face, message, paper_face, status
from tests.service.more_fields import WiderFaceMessage, add_rows, wider_face
from tests.service.receivers import OscReceiver, lsl_inlet, lsl_on_loopback


def carried(frame, tmp_path, requested=()):
    """One face's values by name, as the CSV, LSL and OSC deliver them."""
    text = io.StringIO()
    OpenFaceCsv(text, EXPRESSIONS, AUS, requested).write(frame)
    (row,) = csv.DictReader(io.StringIO(text.getvalue()))
    lsl_on_loopback(tmp_path)
    with OscReceiver() as receiver, live_outputs(True, [receiver.target], requested) as publish:
        publish(status())
        inlet, labels = lsl_inlet("mien-cam")
        publish(frame)
        publish(frame)
        return row, dict(zip(labels, inlet.pull_sample(WAIT_S)[0], strict=True)), receiver.next_frame("cam")


def test_every_attribute_of_a_face_has_a_row():
    assert set(FACE_FIELDS) == {field.name for field in dataclasses.fields(Face)}


@pytest.mark.parametrize("shown", [face(), paper_face()], ids=["live", "paper"])
def test_what_is_sent_has_the_type_that_users_are_given(shown):
    sent = face_message(shown)
    assert TypeAdapter(mien.messages.FaceMessage).validate_python(sent, strict=True) == sent


def test_one_row_takes_a_number_to_every_output(monkeypatch, tmp_path):
    add_rows(monkeypatch)
    frame = message(0, wider_face())
    row, sample, addresses = carried(frame, tmp_path)
    assert b'"jaw_mm":12.5' in encode(select_fields(frame, parse_fields("jaw_mm")))
    assert list(row.items())[-1] == ("jaw_mm", "12.5")
    assert list(sample.items())[-1] == ("jaw_mm", 12.5)
    assert addresses["face/0/jaw_mm"] == [12.5]
    schema = TypeAdapter(WiderFaceMessage).json_schema()["properties"]["jaw_mm"]
    assert schema["description"] == "How far the jaw is open." and {"type": "number"} in schema["anyOf"]
    assert "cheeks" not in str([frame, row, sample, addresses])


def test_a_requested_field_comes_last_and_an_unseen_number_is_no_zero(monkeypatch, tmp_path):
    add_rows(monkeypatch)
    frame = message(0, wider_face(jaw_mm=None), requested=["cheeks"])
    row, sample, addresses = carried(frame, tmp_path, ["cheeks"])
    assert list(row.items())[-3:] == [("jaw_mm", ""), ("cheeks_left", "0.25"), ("cheeks_right", "0.75")]
    assert list(sample.items())[-2:] == [("cheeks_left", 0.25), ("cheeks_right", 0.75)]
    assert math.isnan(sample["jaw_mm"]) and "face/0/jaw_mm" not in addresses
    assert addresses["face/0/cheeks/left"] == [0.25]


def test_a_field_on_request_goes_only_to_those_who_name_it(monkeypatch):
    add_rows(monkeypatch)
    frame = message(0, wider_face(), requested=["cheeks"])
    for fields in (None, parse_fields("faces")):
        assert select_fields(frame, fields) == message(0, wider_face())
    assert select_fields(frame, parse_fields("faces,cheeks")) == frame
    assert "cheeks" not in face_message(wider_face(cheeks="reading this would fail"))


def test_a_path_reaches_into_lists_and_stops_at_null():
    read = Column("z", path="pose.position_mm.2").reader()
    assert [read({"pose": {"position_mm": at}}) for at in ([1, 2, 3], None)] + [read({})] == [3, None, None]
