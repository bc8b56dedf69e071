from typer.testing import CliRunner

from mien.cli import doctor
from mien.cli.main import app
from mien_models.observe.color.landmarks import networks
from mien_sensors.cameras.survey import Finding


def run():
    return CliRunner().invoke(app, ["doctor"], catch_exceptions=False)


def test_a_missing_libusb_is_explained_and_is_no_failure(tmp_path, monkeypatch):
    (tmp_path / "pyrealsense2.py").write_text(
        "raise ImportError('libusb-1.0.so.0: cannot open shared object')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    result = run()
    assert "sudo apt install libusb-1.0-0" in result.stdout
    assert "7 classes and 20 action units" in result.stdout
    assert result.exit_code == 0


def test_a_camera_is_offered_as_the_next_step_and_its_name_stays_text(monkeypatch):
    monkeypatch.setattr(doctor, "survey_cameras", lambda: [Finding("webcam:2", "[/red]\x1b[2JLid", ok=True)])
    said = run().stdout
    assert "[/red]?[2JLid" in said
    assert said.endswith("Next: mien serve webcam:2\n")


def test_missing_weights_fail_with_a_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "survey_cameras", list)
    monkeypatch.setattr(networks, "WEIGHTS", tmp_path)
    networks.network.cache_clear()
    result = run()
    assert "is missing. Install Mien again" in result.stdout
    assert result.exit_code == 1
