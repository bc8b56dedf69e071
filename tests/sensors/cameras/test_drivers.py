"""A row in the table is all that a new camera needs, beside its module."""

import pytest
from typer.testing import CliRunner

from mien.cli.main import app
from mien_sensors.cameras.drivers import DRIVERS, CameraDriver
from mien_sensors.errors import InputError
from mien_sensors.spec import parse_source
from tests.sensors.samples import read_all

MODULE = "tests.sensors.cameras.fake_cameras"
ROWS = [
    CameraDriver("fake", f"{MODULE}:open_fake", f"{MODULE}:find_fakes", "FPS", r"[0-9]+", stall_s=20),
    CameraDriver("lan", f"{MODULE}:open_fake", url_schemes=("lan",)),
]


@pytest.fixture(autouse=True)
def new_rows():
    DRIVERS.extend(ROWS)
    yield
    del DRIVERS[-len(ROWS) :]


def mien(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_a_new_camera_is_named_and_mistakes_in_its_name_are_explained():
    spec = parse_source("fake:50")
    assert (spec.kind, spec.live, spec.networked, spec.default_name) == ("fake", True, False, "fake-50")
    with pytest.raises(InputError, match="expected fake:FPS"):
        parse_source("fake:fast")
    with pytest.raises(InputError, match=r"A source is .* fake\[:FPS\], lan://HOST"):
        parse_source("faek")


def test_a_new_network_camera_keeps_its_password_hidden():
    spec = parse_source("LAN://admin:hunter2@door.example/main")
    assert (spec.kind, spec.networked, spec.description) == ("lan", True, "lan://door.example")
    with pytest.raises(InputError) as refusal:
        parse_source("lan:/door.example?password=hunter2")
    assert "hunter2" not in str(refusal.value)


def test_a_new_camera_is_recorded(tmp_path):
    result = mien("record", "fake:50", "-o", tmp_path, "--seconds", 0.2)
    assert result.exit_code == 0 and "Ctrl-C stops" in result.stderr
    assert read_all(tmp_path)[0].size == (320, 240)
    with parse_source(str(tmp_path)).open() as take:
        assert take.info.fps == 50


def test_doctor_lists_a_new_camera():
    assert "ok       fake:50    A fake camera" in mien("doctor").stdout
