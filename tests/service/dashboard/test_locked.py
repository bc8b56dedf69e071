"""The page on a real server that needs tokens, stands under a path prefix, and publishes no emotions."""

import json
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests import needs
from tests.server import WAIT_S, Server
from tests.service.dashboard.browser import (
    chromium,
    forgive,
    open_page,
    other_site,
    outside_addresses,
    wait_for_paint,
)
from tests.service.dashboard.scripted import STATIC

FULL_TOKEN = "full+token/(0123456789abcdef)="
READ_TOKEN = "read-token-0123456789abcdef"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    options = ("--aus-only", "--public-url", "http://localhost/lab/mien")
    tokens = {"MIEN_TOKEN": FULL_TOKEN, "MIEN_READ_TOKEN": READ_TOKEN}
    with Server("demo", *options, state_dir=tmp_path_factory.mktemp("state"), env=tokens) as server:
        yield server


@pytest.fixture
def page(browser, server):
    with open_page(browser) as page:
        yield page
        assert page.errors == []
        assert outside_addresses(page, server, "/lab/mien") == []
        assert not [address for address in page.addresses if "0123456789abcdef" in address]


def test_a_token_is_asked_for_and_a_read_token_shows_only_measurements(page, server):
    page.goto(f"{server.url}/lab/mien/")
    field = page.get_by_role("dialog", name="Token needed").get_by_label("Token")
    expect(field).to_be_focused()
    field.fill("wrong ☃")
    field.press("Enter")
    expect(page.locator("#token-outcome")).to_contain_text("doesn't know this token")
    field.fill(f" {READ_TOKEN} ")
    field.press("Enter")
    expect(page.locator("#evidence")).to_contain_text("Depth and colour · No picture")
    expect(page.get_by_role("button")).to_have_text(["Enter token", "Download CSV"])

    page.get_by_role("button", name="Enter token").click()
    field.fill(FULL_TOKEN)
    field.press("Enter")
    wait_for_paint(page, "picture", colors=100)


def test_a_link_carries_the_token_and_aus_only_names_no_emotion(page, server):
    page.goto(f"{server.url}/lab/mien/#token={FULL_TOKEN}")
    expect(page.get_by_role("button", name="Use my camera")).to_be_visible()
    assert page.url == f"{server.url}/lab/mien/"
    page.reload()
    expect(page.locator("#units [data-unit=AU12] .value")).to_contain_text("%")
    expect(page.get_by_role("heading", name="Expression")).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    text = download.value.path().read_text(encoding="utf-8")
    assert "AU12_r" in text
    page.get_by_role("button", name="Models").click()
    expect(page.locator("#models")).to_contain_text("action units")
    assert "happiness" not in text + page.content()

    page.goto(f"{server.url}/lab/mien/#stream=door")
    expect(page.locator("#notice")).to_contain_text("There is no stream of this name")
    expect(page.locator("#expression-panel")).to_be_hidden()


def test_a_links_token_outlasts_a_failed_first_request_and_a_wrong_one_is_called_wrong(page, server):
    page.route("**/v1/access", lambda route: route.abort(), times=1)
    page.goto(f"{server.url}/lab/mien/#token={READ_TOKEN}")
    expect(page.locator("#evidence")).to_contain_text("No picture")
    forgive(page, "ERR_FAILED", "status of 401")
    page.goto(f"{server.url}/lab/mien/#token=mistyped")
    expect(page.locator("#notice")).to_contain_text("Wrong token")
    expect(page.locator("#token-outcome")).to_contain_text("doesn't know this token")


def test_the_module_says_why_it_was_refused(page, server):
    page.goto(f"{server.url}/lab/mien/healthz")
    subscribe = """async ([stream, options]) => {
        const { subscribe } = await import("./static/mien.js");
        return new Promise((resolve) => {
            const onError = (words) => (subscription.close(), resolve(words));
            const subscription = subscribe(stream, { ...options, onError });
        });
    }"""
    assert "nobody" in page.evaluate(subscribe, ["nobody", {"token": READ_TOKEN}])
    assert "hats" in page.evaluate(subscribe, ["demo", {"token": READ_TOKEN, "fields": ["aus", "hats"]}])
    assert "token" in page.evaluate(subscribe, ["demo", {}])
    page.errors.clear()  # Chromium logs the refused handshake


def test_a_copy_of_the_module_says_that_its_origin_is_not_admitted(browser, server):
    with other_site() as pages, open_page(browser) as page:
        pages.add("mien.js", (STATIC / "mien.js").read_text(encoding="utf-8"))
        page.goto(pages.add("index.html", "<!doctype html>"))
        words = page.evaluate(
            """async (options) => {
                const { subscribe } = await import("./mien.js");
                return new Promise((onError) => subscribe("demo", { ...options, onError }));
            }""",
            {"url": f"{server.url}/lab/mien", "token": READ_TOKEN},
        )
        assert f"--allow-origin {pages.origin}" in words


def test_the_module_subscribes_and_explains_a_refusal_in_node(server, tmp_path):
    shutil.copy(STATIC / "mien.js", tmp_path / "mien.mjs")
    program = """
        import { request, subscribe } from "./mien.mjs";
        const [url, token] = process.argv.slice(1);
        const first = (handler, token) => new Promise((resolve) => {
            const take = (message) => (subscription.close(), resolve(message));
            const subscription = subscribe("demo", { url, token, fields: ["pose"], [handler]: take });
        });
        const [{ name }] = await request("v1/streams", { url, token });
        const { stream } = await first("onFrame", token);
        console.log(JSON.stringify([name, stream, await first("onError", "wrong")]));
    """
    node = [needs.program("node"), "--experimental-websocket", "--input-type=module", "--eval", program]
    command = [*node, f"{server.url}/lab/mien", READ_TOKEN]
    printed = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True, timeout=WAIT_S).stdout
    assert json.loads(printed) == ["demo", "demo", "The server doesn't know this token."]
