import pytest

from mien.protocol.naming import name_sources, split_name
from mien_sensors.errors import InputError


def test_derived_names_are_numbered_around_given_ones():
    named = name_sources(["demo", "demo", "demo=webcam", "demo-2=webcam:1"])
    assert list(named) == ["demo-3", "demo-4", "demo", "demo-2"]


def test_a_numbered_name_stays_within_the_limit(tmp_path):
    (path := tmp_path / f"{'a' * 70}.mp4").touch()
    assert list(name_sources([str(path)] * 2)) == ["a" * 64, "a" * 62 + "-2"]


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["a=demo", "a=demo"], "Two sources"),
        (["Door=demo"], "a-z"),
        (["=demo"], "a-z"),
        (["a\n=demo"], "a-z"),
    ],
)
def test_bad_names(texts, cause):
    with pytest.raises(InputError, match=cause):
        name_sources(texts)


def test_an_equals_sign_in_a_path_or_url_is_no_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "take=1.mp4").touch()
    url = "rtsp://ann:pa=ss@127.0.0.1/live?channel=1"
    for text in ("take=1.mp4", "take=1.mp4@3:9", "data/subject=1/x.mp4", url):
        assert split_name(text) == (None, text)
    assert split_name(f"door={url}") == ("door", url)
    assert list(name_sources([url])) == ["rtsp"]
