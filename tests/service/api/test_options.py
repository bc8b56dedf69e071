import pytest

from mien.api.options import ServerOptions, Tokens
from mien_sensors.errors import InputError


@pytest.fixture(autouse=True)
def no_tokens(monkeypatch):
    monkeypatch.delenv("MIEN_TOKEN", raising=False)
    monkeypatch.delenv("MIEN_READ_TOKEN", raising=False)


def options(state_dir, host="127.0.0.1", public_url=None, origins=(), hosts=()):
    return ServerOptions(host, 0, Tokens.load(state_dir), public_url, origins, hosts, 1, 1.0, 64)


@pytest.mark.parametrize(
    ("host", "needed"),
    [("127.0.0.1", False), ("::1", False), ("localhost", False), ("0.0.0.0", True), ("", True)],
)
def test_a_token_is_needed_off_loopback(tmp_path, host, needed):
    assert options(tmp_path, host).always_needs_token == needed


@pytest.mark.parametrize("variable", ["MIEN_TOKEN", "MIEN_READ_TOKEN"])
def test_a_token_that_was_set_is_needed_on_loopback_too(tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, "secret")
    assert options(tmp_path).always_needs_token
    assert "secret" not in repr(options(tmp_path))


def test_the_generated_token_is_kept_and_is_never_empty(tmp_path, monkeypatch):
    monkeypatch.setenv("MIEN_TOKEN", " ")
    (tmp_path / "token").write_text("\n")
    token = Tokens.load(tmp_path).full
    assert len(token) > 40 and Tokens.load(tmp_path).full == token


@pytest.mark.parametrize(
    "origin", ["*", "null", "localhost:3000", "https://*.a.org", "https://a.org/page", "http://a:b"]
)
def test_only_one_sites_origin_can_be_allowed(tmp_path, origin):
    with pytest.raises(InputError, match="--allow-origin"):
        options(tmp_path, origins=(origin,))


def test_the_two_tokens_must_differ(tmp_path, monkeypatch):
    monkeypatch.setenv("MIEN_TOKEN", "same")
    monkeypatch.setenv("MIEN_READ_TOKEN", "same")
    with pytest.raises(InputError, match="must differ"):
        Tokens.load(tmp_path)
