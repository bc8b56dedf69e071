"""The page on a real server, with a real face video as Chromium's camera."""

import dataclasses
import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from mien_models.model import load_model, model_to_bytes
from tests import needs
from tests.server import START_WITHIN_S, Server, wait_for
from tests.service.dashboard.browser import (
    chromium,
    open_page,
    outside_addresses,
    wait_for_bar,
    wait_for_paint,
    wait_until,
)

# The demo's first smile, with rest before and after it.
DEMO_SMILE = "demo=demo@30:150"


def pictures_of(clip):
    with av.open(needs.data(f"cremad/1001_DFA_{clip}_XX.flv")) as container:
        frames = list(container.decode(video=0))[::2]
    return [frame.to_ndarray(width=480, height=360, format="yuv420p") for frame in frames]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its camera shows an actor who speaks plainly, then happily, and the same backwards, at 15 fps."""
    plain, happy = pictures_of("NEU"), pictures_of("HAP")
    # A hard cut would be taken for another person.
    fade = [((1 - share) * plain[-1] + share * happy[0]).astype(np.uint8) for share in np.linspace(0, 1, 8)]
    pictures = plain + fade + happy
    video = tmp_path_factory.mktemp("camera") / "actor.y4m"
    frames = b"".join(b"FRAME\n" + picture.tobytes() for picture in pictures + pictures[::-1])
    video.write_bytes(b"YUV4MPEG2 W480 H360 F15:1 Ip A1:1 C420jpeg\n" + frames)
    fake = ("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream")
    with chromium(*fake, f"--use-file-for-fake-video-capture={video}") as browser:
        yield browser


@pytest.fixture(scope="module")
def other_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory, other_site):
    options = ("--loop", "--workers", 1, "--allow-origin", other_site[1])
    with Server(DEMO_SMILE, *options, state_dir=tmp_path_factory.mktemp("state")) as server:
        yield server


@pytest.fixture
def page(browser, server):
    with open_page(browser) as page:
        page.goto(server.url)
        yield page
        assert page.errors == []
        assert outside_addresses(page, server) == []


def forgive(page, *kinds):
    """Chromium itself logs each refused request, whatever the page does about it."""
    page.errors[:] = [error for error in page.errors if not any(kind in error for kind in kinds)]


def test_the_demo_fills_every_panel_and_says_it_is_simulated(page):
    page.set_viewport_size({"width": 1200, "height": 760})
    expect(page.get_by_text("Simulated face")).to_be_visible()
    expect(page.locator("#rate")).to_contain_text("fps")
    wait_for_bar(page, "happiness", above=0.6)
    expect(page.locator("#last-episode")).to_contain_text("happiness")
    for canvas in ("picture", "curves", "timeline"):
        wait_for_paint(page, canvas, colors=100)


def test_a_smile_at_the_camera_raises_the_bar_and_reaches_the_csv(page, server):
    page.get_by_role("button", name="Use my camera").click()
    expect(page.locator("#streams option:checked")).to_have_text("My camera")
    wait_for_bar(page, "happiness", below=0.2)
    wait_for_bar(page, "happiness", above=0.6)
    expect(page.locator("#units [data-unit=AU12]")).to_contain_class("seen")
    expect(page.get_by_text("Simulated face")).to_be_hidden()
    wait_for_paint(page, "picture", colors=100)

    stream = page.locator("#streams").input_value()
    with page.expect_response("**/baseline") as capture:
        page.get_by_role("button", name="Capture neutral").click()
    assert capture.value.status == 204
    expect(page.locator("#baseline")).to_have_text("Pinned")
    assert server.http.get(f"/v1/streams/{stream}/baseline").status_code == 200
    expect(page.locator("#capture")).to_have_text("Capture neutral")
    expect(page.locator("#banner")).to_be_hidden()

    page.get_by_role("button", name="Stop my camera").click()
    expect(page.locator("#streams")).to_have_value("demo")
    wait_for(lambda: server.stream(stream) is None)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    rows = pd.read_csv(download.value.path()).query("stream == @stream")
    assert rows["p_happiness"].max() > 0.6
    assert set(rows["frame"].diff().dropna()) == {1}


def test_a_dropped_model_is_added_activated_and_removed_and_a_bad_one_refused(page, server):
    default = load_model(None)
    classes = tuple(name.replace("happiness", "<b>joy</b>") for name in default.classes)
    model = model_to_bytes(dataclasses.replace(default, classes=classes))
    outcome = page.locator("#models-outcome")
    page.get_by_role("button", name="Models").click()
    picker = page.locator("#model-file")
    picker.set_input_files({"name": "cut.mien", "mimeType": "", "buffer": model[:999]})
    expect(outcome).to_contain_class("failed")
    expect(outcome).to_contain_text("cut")
    forgive(page, "status of 422")

    # Playwright can't drag from the desktop, so the file of the picker is dropped on the page instead.
    page.keyboard.press("Escape")
    page.evaluate("addEventListener('change', (event) => event.stopPropagation(), { capture: true })")
    picker.set_input_files({"name": "My Model.mien", "mimeType": "", "buffer": model})
    drop = """({ files }) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(files[0]);
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    # The server tries an upload in a new process, which takes as long as starting does.
    with page.expect_response("**/v1/models/my-model", timeout=START_WITHIN_S * 1000) as upload:
        picker.evaluate(drop)
    assert upload.value.status == 201
    page.get_by_role("button", name="Activate my-model").click()
    expect(page.locator("#model-name")).to_have_text("Model: my-model")
    expect(page.locator("#classes .name")).to_have_text(classes)
    assert server.stream("demo")["model"] == "my-model"

    page.get_by_role("button", name="Activate default").click()
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Remove my-model").click()
    expect(outcome).to_have_text("my-model was removed.")
    assert [model["name"] for model in server.http.get("/v1/models").json()] == ["default"]


def test_the_example_page_counts_a_smile_from_another_origin(browser, server, other_site):
    folder, origin = other_site
    example = (needs.ROOT / "examples" / "smile.html").read_text(encoding="utf-8")
    assert len(example.splitlines()) < 25
    (folder / "smile.html").write_text(example.replace("http://127.0.0.1:8000", server.url), encoding="utf-8")
    with open_page(browser) as page:
        page.goto(f"{origin}/smile.html")
        wait_until(page, "() => document.querySelector('meter').value > 0.6")
        expect(page.locator("output")).not_to_have_text("0")
        assert page.errors == []


def test_the_page_and_its_camera_come_back_after_the_server_restarts(page, server):
    page.get_by_role("button", name="Use my camera").click()
    expect(page.locator("#evidence")).to_have_text("Colour")
    server.stop()
    expect(page.locator("#notice")).to_contain_text("No connection")
    expect(page.locator("#top-class")).to_have_text("No face")
    server.start()
    expect(page.locator("#evidence")).to_have_text("Colour")
    expect(page.locator("#notice")).not_to_contain_class("covers")
    assert server.stream(page.locator("#streams").input_value())["frames"] > 0
    forgive(page, "ERR_CONNECTION_", "ERR_EMPTY_RESPONSE")
