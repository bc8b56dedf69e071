"""Real Chromium, and pages that note their errors and every address they reach for."""

import functools
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect, sync_playwright

from tests import needs
from tests.server import WAIT_S

NO_BACKGROUND_CONNECTIONS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
PHONE = {"width": 360, "height": 740}

expect.set_options(timeout=WAIT_S * 1000)


@contextmanager
def chromium(*flags):
    """Playwright runs an event loop in this thread, so it must not outlive a test module."""
    program = needs.program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*NO_BACKGROUND_CONNECTIONS, *flags])


@contextmanager
def open_page(browser, **options):
    """A phone's window by default, because painting without a GPU costs by the pixel."""
    with browser.new_context(**{"viewport": PHONE} | options) as context:
        page = context.new_page()
        page.set_default_timeout(WAIT_S * 1000)
        page.errors, page.addresses, page.forgiven = [], [], []

        def note(line):
            if line.type in ("error", "warning") and not any(kind in line.text for kind in page.forgiven):
                page.errors.append(line.text)

        page.on("console", note)
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: page.addresses.append(request.url))
        page.on("websocket", lambda socket: page.addresses.append(socket.url))
        yield page


@dataclass
class Pages:
    """A folder that is served at an origin of its own."""

    folder: Path
    origin: str

    def add(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return f"{self.origin}/{name}"

    def example(self, server):
        text = (needs.ROOT / "examples" / "smile.html").read_text(encoding="utf-8")
        assert len(text.splitlines()) <= 25
        return self.add("smile.html", text.replace("http://127.0.0.1:8000", server.url))


@contextmanager
def other_site():
    with tempfile.TemporaryDirectory() as folder:
        handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
            threading.Thread(target=site.serve_forever, daemon=True).start()
            yield Pages(Path(folder), f"http://127.0.0.1:{site.server_port}")
            site.shutdown()


def forgive(page, *kinds):
    """Chromium itself logs each refused request, whatever the page does about it, and may do so late."""
    page.forgiven += kinds
    page.errors[:] = [error for error in page.errors if not any(kind in error for kind in kinds)]


def drop(page, *paths):
    """Drop files as from the desktop, by Chromium's own drag events."""
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 100, "y": 300, "data": data})
    session.detach()


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    return pd.read_csv(download.value.path(), dtype={"run": str})


def outside_addresses(page, server, prefix=""):
    own = (f"{server.url}{prefix}/", f"{server.ws_url}{prefix}/", "blob:")
    return [address for address in page.addresses if not address.startswith(own)]


def wait_until(page, function, argument=None):
    """The page's policy forbids the `eval` that Playwright's own `wait_for_function` needs."""
    page.evaluate(
        f"""async (argument) => {{
            const deadline = performance.now() + {WAIT_S * 1000};
            while (!({function})(argument)) {{
                if (performance.now() > deadline) throw new Error("still not true");
                await new Promise((resolve) => setTimeout(resolve, 30));
            }}
        }}""",
        argument,
    )


def wait_for_bar(page, name, above=-1.0, below=2.0):
    wait_until(
        page,
        """([name, above, below]) => {
            const row = document.querySelector(`#classes li:has([aria-label="${name}"])`);
            const value = parseFloat(row?.querySelector(".value").textContent) / 100;
            const fill = row?.querySelector("i");
            const filled = fill?.getBoundingClientRect().width / fill?.parentElement.clientWidth;
            return [value, filled].every((share) => share > above && share < below);
        }""",
        [name, above, below],
    )


def wait_for_paint(page, canvas_id, colors):
    """Until the canvas holds at least this many different colours."""
    wait_until(
        page,
        """([id, colors]) => {
            const copy = new OffscreenCanvas(96, 96).getContext("2d");
            const canvas = document.getElementById(id);
            if (canvas.width) copy.drawImage(canvas, 0, 0, 96, 96);
            return new Set(new Uint32Array(copy.getImageData(0, 0, 96, 96).data.buffer)).size >= colors;
        }""",
        [canvas_id, colors],
    )
