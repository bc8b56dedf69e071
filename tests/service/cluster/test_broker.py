import asyncio

import pytest

from mien.cluster.broker import Broker
from mien.cluster.cancelling import insist_on_cancelling
from mien_sensors.errors import InputError


def test_credentials_are_kept_apart_from_addresses():
    broker = Broker.parse("nats://ann:s%2Fecret@one:4222, nats://two")
    assert broker.servers == ("nats://one:4222", "nats://two") and "ecret" not in repr(broker)
    assert broker.credentials == {"user": "ann", "password": "s/ecret"}
    assert Broker.parse("tls://secret@one").credentials == {"token": "secret"}


@pytest.mark.parametrize(
    "url", ["ann:secret@one", "nats://ann:secret/1@one", "nats://ann:1,secret@one", "nats://secret@one:99999"]
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(InputError) as refusal:
        Broker.parse(url)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(("scheme", "sent"), [("nats", True), ("tls", False)])
def test_a_tls_password_is_not_sent_to_a_server_that_offers_no_tls(scheme, sent):
    async def first_words():
        heard = asyncio.Queue()

        async def greet(reader, writer):
            writer.write(b'INFO {"auth_required": true, "max_payload": 1048576}\r\n')
            heard.put_nowait(await reader.readline())
            writer.close()

        async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
            broker = Broker.parse(f"{scheme}://ann:secret@127.0.0.1:{server.sockets[0].getsockname()[1]}")
            connecting = asyncio.create_task(broker.stay_connected("test", lambda _: asyncio.sleep(0)))
            try:
                return await asyncio.wait_for(heard.get(), 60)
            finally:
                insist_on_cancelling(connecting)

    assert (b"secret" in asyncio.run(first_words())) == sent
