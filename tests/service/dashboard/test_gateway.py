"""The page on a real gateway, with a real broker and two nodes that publish no emotions."""

import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from mien_models.card import DEFAULT_MODEL_PATH
from tests import needs
from tests.nats_server import NatsServer
from tests.server import Server, wait_for
from tests.service.dashboard.actors import ANN
from tests.service.dashboard.browser import chromium, drop, forgive, open_page, other_site, wait_for_paint
from tests.service.recordings import save, smile, wall


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The node `b` starts on a model of its own."""
    folder = tmp_path_factory.mktemp("site")
    own_model = shutil.copy(DEFAULT_MODEL_PATH, folder / "own.mien")
    walls = save(folder / "wall", [wall(n, fps=5) for n in range(50)])
    with ExitStack() as stack:
        broker = stack.enter_context(NatsServer(folder / "nats"))
        pages = stack.enter_context(other_site())

        def start(name, *arguments, **options):
            server = Server(*arguments, "--nats", broker.url, state_dir=folder / name, ready=False, **options)
            return stack.enter_context(server)

        node = ("--loop", "--aus-only", "--workers", 1, "--allow-origin", pages.origin, "--node")
        a = start("a", f"wall={walls}", *node, "a")
        b = start("b", f"demo={smile(folder / 'smile')}", "--model", own_model, *node, "b")
        gateway = start("gateway", command="gateway")
        for server in (a, b, gateway):
            server.wait_until_ready()
        wait_for(lambda: gateway.stream("a--wall") and gateway.stream("b--demo"))
        browser = stack.enter_context(chromium())
        yield SimpleNamespace(folder=folder, a=a, b=b, gateway=gateway, pages=pages, browser=browser)


@pytest.fixture
def page(site):
    with open_page(site.browser) as page:
        yield page
        assert page.errors == []


def test_a_node_on_another_model_is_named_until_it_is_put_right(page, site):
    page.goto(site.gateway.url)
    models, again = page.locator("#models"), page.get_by_role("button", name="Activate again")
    page.get_by_role("button", name="Models").click()
    expect(models).to_contain_text("The node b runs own instead")
    expect(models).not_to_contain_text("✓ Active")
    assert "happiness" not in page.content()

    (obstacle := site.folder / "b" / "active-model.json").mkdir(parents=True)
    again.click()
    expect(page.locator("#models-outcome .failed")).to_contain_text("the node b isn't running it")
    forgive(page, "status of 409")
    page.reload()
    page.get_by_role("button", name="Models").click()
    expect(models).to_contain_text("The node b runs own instead. The state folder can't be used")

    obstacle.rmdir()
    again.click()
    expect(models).to_contain_text("✓ Active")
    assert site.b.stream("demo")["model"] == "default"


def test_a_photo_is_analysed_by_a_node(page, site):
    page.goto(site.gateway.url)
    expect(page.get_by_role("button", name="Open a file")).to_be_visible()
    drop(page, needs.data(f"london/smiling/{ANN}.jpg"))
    expect(page.locator("#streams option:checked")).to_have_text(f"{ANN}.jpg")
    expect(page.locator("#units [data-unit=AU12]")).to_contain_class("active")
    wait_for_paint(page, "picture", colors=100)


def test_the_example_page_says_that_there_are_no_expressions(page, site):
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", frames.append))
    page.goto(site.pages.example(site.b))
    expect(page.get_by_role("status").last).to_have_text("This stream doesn't publish happiness.")
    wait_for(lambda: page.wait_for_timeout(20) or sum('"faces":[{' in frame for frame in frames) > 1)


def test_a_running_stream_is_opened_rather_than_a_lost_one(page, site):
    site.a.kill()
    wait_for(lambda: site.gateway.stream("a--wall")["state"] == "lost")
    page.goto(site.gateway.url)
    expect(page.locator("#streams option").first).to_have_text("a--wall (lost)")
    expect(page.locator("#streams")).to_have_value("b--demo")
