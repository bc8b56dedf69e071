"""The real page in front of a server that says what a test tells it to, for states that are hard to cause."""

import json
from pathlib import Path
from urllib.parse import urlsplit

import mien
from mien.outputs.openface_csv import describe_csv
from tests.server import wait_for
from tests.service import made_up

STATIC = Path(mien.__file__).parent / "dashboard" / "static"
ADDRESS = "http://localhost/"

# A script sends frames one at a time. So that they stay live however slow the machine is, the page's timers
# that a message starts run only by `let_time_pass`.
HELD_TIMERS = """
    const [start, cancel] = [setTimeout, clearTimeout];
    const held = new Map();
    window.setTimeout = (run, ms) => {
        if (window.event?.type !== "message") return start(run, ms);
        const id = Symbol();
        held.set(id, { run, ms });
        return id;
    };
    window.clearTimeout = (id) => held.delete(id) || (typeof id === "number" && cancel(id));
    window.letTimePass = (passedMs) => {
        for (const [id, { run, ms }] of held) if (ms <= passedMs && held.delete(id)) run();
    };
"""


class ScriptedServer:
    """Every request is answered inside the browser, so none reaches a socket."""

    def __init__(self, page):
        self.page = page
        self.streams = [self.listed("cam")]
        self.access = {"access": "full", "role": "server", "aus_only": False}
        self.sockets = {}
        page.add_init_script(f"{{{HELD_TIMERS}}}")
        page.route("**/*", self._answer)
        page.route_web_socket("**/*", self._accept)

    @staticmethod
    def listed(name, state="running"):
        return {"name": name, "state": state, "fps": 29.7, "latency_ms": 3.14, "dropped": 2}

    def open(self, **status):
        self.page.goto(ADDRESS)
        self.greet(**status)

    def greet(self, stream="cam", episodes=(), **status):
        self.send(made_up.status(type="hello", stream=stream, episodes=episodes, **status))

    def send(self, *messages):
        for message in messages:
            self.socket(message.get("stream", "cam"), "events").send(json.dumps(message))

    def let_time_pass(self, ms):
        self.page.evaluate("(ms) => letTimePass(ms)", ms)

    def socket(self, stream, endpoint):
        # Playwright runs its handlers only during a call.
        return wait_for(lambda: self.sockets.get((stream, endpoint)) or self.page.wait_for_timeout(20))

    def _accept(self, socket):
        key = tuple(urlsplit(socket.url).path.split("/")[-2:])
        self.sockets[key] = socket
        socket.on_close(lambda code, reason: self.sockets.pop(key, None))

    def _answer(self, route):
        path = route.request.url.removeprefix(ADDRESS)
        if "/baseline" in path:
            route.fulfill(status=409, json={"error": "The face left."})
        elif path.startswith("v1/"):
            answers = {"access": self.access, "streams": self.streams, "columns": describe_csv()}
            route.fulfill(json=answers[path.removeprefix("v1/")])
        else:
            route.fulfill(path=STATIC / (path.removeprefix("static/") or "index.html"))
