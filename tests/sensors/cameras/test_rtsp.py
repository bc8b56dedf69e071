import logging
import traceback
from urllib.parse import quote

import av
import numpy as np
import pytest

from mien_sensors.cameras import rtsp
from mien_sensors.errors import SourceError
from mien_sensors.frame import Frame
from mien_sensors.spec import parse_source
from tests.sensors.cameras.rtsp_server import FPS, PASSWORD, rtsp_camera

LOGIN = f"admin:{quote(PASSWORD, safe='')}"


def read_until_lost(source):
    frames = []
    with pytest.raises(SourceError) as lost, source:
        frames.extend(source)
    return frames, lost.value


def test_pictures_arrive_with_the_cameras_times_until_it_hangs_up():
    with rtsp_camera() as address:
        frames, error = read_until_lost(parse_source(f"rtsp://{LOGIN}@{address}/main").open_in_process())
    pictures = [frame for frame in frames if isinstance(frame, Frame)]
    assert len(pictures) >= 39
    assert [frame.color.pixels.mean() for frame in pictures] == pytest.approx(
        list(range(0, 6 * len(pictures), 6)), abs=3
    )
    assert np.diff([frame.time_s for frame in pictures]) == pytest.approx(1 / FPS)
    assert f"rtsp://{address} has stopped" in str(error)


def test_a_camera_that_falls_silent_is_reported(monkeypatch):
    monkeypatch.setattr(rtsp, "_STALL_S", 0.3)
    with rtsp_camera(hangs_up=False) as address:
        frames, error = read_until_lost(parse_source(f"rtsp://{LOGIN}@{address}/main").open_in_process())
    assert len(frames) >= 39
    assert "has stopped" in str(error)


@pytest.mark.parametrize("isolated", [False, True])
@pytest.mark.parametrize(
    ("url", "remedy"),
    [
        ("rtsp://admin:hunter2@{}/main", "Check the user name and password"),
        (f"rtsp://{LOGIN}@{{}}/other?password=hunter2", "Check the path"),
    ],
)
def test_no_error_or_log_line_shows_the_password(url, remedy, isolated, capfd, caplog):
    caplog.set_level(logging.DEBUG)
    av.logging.set_level(av.logging.TRACE)
    try:
        with rtsp_camera() as address:
            spec = parse_source(url.format(address))
            _, error = read_until_lost(spec.open() if isolated else spec.open_in_process())
    finally:
        av.logging.set_level(None)
    assert remedy in str(error)
    assert error.__context__ is None
    assert "hunter2" not in "".join([*traceback.format_exception(error), *capfd.readouterr(), caplog.text])
