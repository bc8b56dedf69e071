"""Baselines on a real server, whose worker is killed along the way."""

import json
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import cv2
import psutil
import pytest

from mien.neutral import load_neutral
from mien.protocol import ingest as ingest_format
from mien.protocol.conversions import most_probable
from mien_models.measure.baseline import baseline_to_bytes
from tests import needs
from tests.models.filming import recorded
from tests.models.observe.color.scenes import picture
from tests.server import START_WITHIN_S, Server, receive, wait_for
from tests.service.recordings import demo_frames

PUSHED = "/v1/streams/pushed/baseline"


@pytest.fixture(scope="module")
def webcam_frame():
    return replace(demo_frames(1)[0], depth=None)


@pytest.fixture(scope="module")
def depth_baseline():
    return baseline_to_bytes(load_neutral("demo@0:2", "depth"))


@pytest.fixture(scope="module")
def server(tmp_path_factory, webcam_frame):
    folder = tmp_path_factory.mktemp("served")
    (pictures := folder / "pictures").mkdir()
    cv2.imwrite(str(pictures / "0.png"), webcam_frame.color.pixels)
    with Server(f"color={pictures}", "--loop", "--workers", 1, state_dir=folder / "state") as server:
        yield server


@contextmanager
def pushed_stream(server):
    """Yields a function that pushes a picture as the next frame at 10 fps, and returns its message."""
    wait_for(lambda: not server.stream("pushed"))
    with server.connect("/v1/streams/pushed/ingest") as producer:
        wait_for(lambda: server.stream("pushed"))
        with server.events("pushed") as events:
            numbers = count()

            def show(frame):
                producer.send(ingest_format.encode(frame, 1e9 + next(numbers) / 10))
                receive(producer, "ack", timeout_s=START_WITHIN_S)
                return receive(events, "frame")

            yield show


def kill_worker(server):
    """Returns once the server knows. A frame that is pushed then waits for the next worker."""
    restarts = server.metric("mien_worker_restarts_total")
    psutil.Process(server.logs("Worker started")[-1]["pid"]).kill()
    wait_for(lambda: server.metric("mien_worker_restarts_total") > restarts)


def test_a_depth_baseline_is_refused_by_a_colour_stream_which_survives_its_worker(server, depth_baseline):
    response = server.http.put("/v1/streams/color/baseline", content=depth_baseline)
    assert response.status_code == 422 and "same kind of camera" in response.json()["error"]
    with server.events("color") as events:
        kill_worker(server)
        receive(events, "status", lambda status: status["state"] == "lost")
        frame = receive(events, "frame", timeout_s=START_WITHIN_S)
    assert not frame["baseline_waiting"] and not frame["faces"][0]["pinned"]


def test_a_pushed_stream_refuses_it_as_soon_as_its_frames_are_known(server, depth_baseline, webcam_frame):
    with pushed_stream(server) as show:
        assert server.http.put(PUSHED, content=depth_baseline).status_code == 204
        assert "same kind of camera" in show(webcam_frame)["error"]
        assert server.http.delete(PUSHED).status_code == 204
        assert show(webcam_frame)["faces"]
        assert server.http.put(PUSHED, content=depth_baseline).status_code == 422
        assert not show(webcam_frame)["faces"][0]["pinned"]


def test_a_captured_baseline_reads_its_person_and_nobody_else_even_on_the_next_worker(server):
    (owner,), (other,) = (recorded(needs.data(f"london/neutral/{name}.jpg")) for name in ("001", "006"))
    empty = replace(owner, color=replace(owner.color, pixels=0 * owner.color.pixels))
    with pushed_stream(server) as show, ThreadPoolExecutor() as pool:

        def arrives(person):
            assert [show(empty)["faces"] for _ in range(30)][-1] == []
            return [show(person) for _ in range(10)]

        def check_both():
            for frame in arrives(other):
                assert frame["baseline_waiting"] and not frame["faces"][0]["pinned"]
            assert most_probable(frame["faces"][0]["expression"]) == "neutral"
            frame = arrives(owner)[-1]
            assert frame["faces"][0]["pinned"] and not frame["baseline_waiting"]

        show(owner)
        capture = pool.submit(server.http.post, PUSHED)
        while not capture.done():
            show(owner)
        assert capture.result().status_code == 204 and show(owner)["faces"][0]["pinned"]
        check_both()
        kill_worker(server)
        check_both()
        assert server.http.delete(PUSHED).status_code == 204
        assert not any(frame["baseline_waiting"] for frame in arrives(other))


def test_a_capture_that_is_refused_after_an_unreadable_frame_pins_nothing(server, webcam_frame):
    too_small = replace(webcam_frame.color, pixels=webcam_frame.color.pixels[:8, :8])
    with pushed_stream(server) as show:
        assert show(webcam_frame)["faces"]
        assert "error" in show(replace(webcam_frame, color=too_small))
        response = server.http.post(PUSHED)
        assert response.status_code == 409 and "couldn't be read" in response.json()["error"]
        assert not any(show(webcam_frame)["faces"][0]["pinned"] for _ in range(8))


def test_a_masked_face_is_covered_and_gives_no_capture(server):
    masked = picture(cover="mask")  # painting it can take longer than a producer may be silent
    with pushed_stream(server) as show:
        (face,) = show(masked)["faces"]
        assert "covered" in face["warnings"] and face["aus"]["AU12"] is None
        response = server.http.post(PUSHED)
        assert response.status_code == 409 and "hidden" in response.json()["error"]


def test_a_capture_is_answered_when_its_producer_leaves(server, webcam_frame):
    with ThreadPoolExecutor() as pool:
        with pushed_stream(server) as show:
            assert show(webcam_frame)["faces"]
            captures = as_completed([pool.submit(server.http.post, PUSHED) for _ in range(2)])
            assert "under way" in next(captures).result().json()["error"]  # so the other one has begun
        assert "face was lost" in next(captures).result().json()["error"]


def test_the_server_holds_pins_without_loading_kernels(server):
    if not hasattr(psutil.Process, "memory_maps"):
        pytest.skip("needs a list of a process's libraries")
    assert server.http.put("/v1/streams/color/baseline", content=color_baseline()).status_code == 204
    assert not [one for one in psutil.Process(server.process.pid).memory_maps() if "llvmlite" in one.path]


def color_baseline():
    return baseline_to_bytes(load_neutral("demo@0:1", "color"))


def test_pushed_stills_are_each_read_alone_and_make_no_episodes(server):
    def packet(look, stills=True):
        jpeg = needs.data(f"london/{look}/001.jpg").read_bytes()
        header = json.dumps({"version": 1, "jpeg_bytes": len(jpeg), "stills": stills}).encode()
        return len(header).to_bytes(4, "big") + header + jpeg

    with server.connect("/v1/streams/photos/ingest") as producer:
        wait_for(lambda: server.stream("photos"))
        with server.events("photos", "types=frame,episode") as events:
            receive(events, "hello")
            for look in ("smiling", "neutral", *["smiling"] * 8):
                producer.send(packet(look))
            producer.send(packet("smiling", stills=False))
            first, _, *later, mixed = (receive(events) for _ in range(11))
    assert most_probable(first["faces"][0]["expression"]) == "happiness"
    assert all(message.get("faces") == first["faces"] for message in later)
    assert "stills" in mixed["error"]
