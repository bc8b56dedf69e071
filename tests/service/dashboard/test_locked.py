"""The page on a real server that needs tokens, stands under a path prefix, and publishes no emotions."""

import pytest
from playwright.sync_api import expect

from tests.server import Server
from tests.service.dashboard.browser import chromium, open_page, outside_addresses, wait_for_paint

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
    assert "happiness" not in text + page.content()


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
