import pytest

from mien.cluster.broker import Broker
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
