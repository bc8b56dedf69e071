import pytest

from mien.client.address import ServerAddress
from mien_sensors.errors import InputError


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
