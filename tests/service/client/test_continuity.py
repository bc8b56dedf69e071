import pytest

from mien.client.address import ServerAddress
from mien.client.continuity import Continuity
from mien_sensors.errors import InputError
from tests.service.made_up import episode, message, status

HELLO = status(type="hello", protocol=1, episodes=[])


def across_an_outage(after, types=None, max_fps=None):
    link = Continuity(types, max_fps)
    link.received(HELLO | {"episodes": [episode("a")]})
    link.received(message(60))
    told = link.interrupted("gone") + link.interrupted("still gone")
    told += link.received({"type": "error", "error": "no such stream yet"})
    return link, told + link.received(HELLO) + link.received(after)


def test_an_outage_ends_episodes_and_counts_the_missed_frames():
    link, told = across_an_outage(message(91))
    assert [one["type"] for one in told] == ["episode", "status", "hello", "dropped", "frame"]
    assert (told[0]["end"], told[1]["state"], told[3]["count"]) == (2.0, "lost", 30)
    assert (link.lost_frames, link.reconnections) == (30, 1)


def test_frames_that_were_not_asked_for_are_no_loss():
    link, told = across_an_outage(message(120), types=["frame"], max_fps=5)
    assert [one["type"] for one in told] == ["hello", "dropped", "frame"] and link.lost_frames == 9


def test_a_restarted_server_counts_from_zero():
    assert across_an_outage(message(4, run="r2"))[0].lost_frames == 4


def test_another_protocol_is_refused():
    with pytest.raises(InputError, match="protocol 2"):
        Continuity(None, None).received(HELLO | {"protocol": 2})


@pytest.mark.parametrize(
    ("url", "events", "stream", "token"),
    [
        ("lab:8000", "ws://lab:8000/v1/streams/x/events", None, None),
        ("https://lab/mien/#token=abc", "wss://lab/mien/v1/streams/x/events", None, "abc"),
        ("ws://[::1]:9/v1/streams/door/events?max_fps=2", "ws://[::1]:9/v1/streams/x/events", "door", None),
    ],
)
def test_urls_as_people_paste_them(url, events, stream, token):
    address = ServerAddress.parse(url, None)
    assert (address.websocket_url("x", "events"), address.stream, address.token) == (events, stream, token)


@pytest.mark.parametrize("url", ["", "ftp://lab", "http://ann:secret@lab", "http://lab:port", "http://[lab"])
def test_bad_urls(url):
    with pytest.raises(InputError, match="URL") as refusal:
        ServerAddress.parse(url, None)
    assert "secret" not in str(refusal.value)
