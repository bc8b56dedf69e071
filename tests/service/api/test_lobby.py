"""A real server with few file descriptors, among clients that connect and then keep it waiting."""

import os
import socket
import sys
from contextlib import ExitStack

import httpx
import psutil
import pytest

from mien.cli.logs import MAX_REPEATS
from tests.server import WAIT_S, Server, receive, wait_for
from tests.service.recordings import save, wall

resource = pytest.importorskip("resource")
FILES = 256
STALLS = {
    "silent": b"",
    "half a request": b"GET /healthz HTTP/1.1\r\nHost: local",
    "half a body": b"PUT /v1/models/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nab",
    "half a second request": b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /",
    "never reads": b"GET /docs-static/swagger-ui-bundle.js HTTP/1.1\r\nHost: localhost\r\n\r\n" * 8,
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "limited.py").write_text(
        f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, ({FILES}, {FILES}))\n"
        "import mien.api.lobby; mien.api.lobby.IDLE_FOR_S = 2.0\n"
        "import mien.cli.main; mien.cli.main.main()"
    )
    walls = save(folder / "walls", map(wall, range(10)))
    env = {"MIEN_TOKEN": "full", "PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}
    options = {"state_dir": folder / "state", "module": "limited", "env": env, "echo": False}
    with Server(f"a={walls}", "--loop", "--workers", 1, **options) as server:
        yield server


def stall(server, stack, words):
    client = stack.enter_context(socket.socket())
    client.settimeout(WAIT_S)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    client.connect(("127.0.0.1", server.port))
    client.sendall(words)
    return client.getsockname()[1]


def connected_ports(server):
    return {one.raddr.port for one in psutil.Process(server.process.pid).net_connections() if one.raddr}


def test_every_way_of_keeping_the_server_waiting_times_out_and_a_subscriber_stays(server):
    with server.events("a", "types=status") as events, ExitStack() as stack:
        ports = {stall(server, stack, words) for words in STALLS.values()}
        assert httpx.get(
            f"{server.url}/healthz", timeout=WAIT_S, trust_env=False
        ).is_success  # so they are in
        wait_for(lambda: not ports & connected_ports(server))
        assert events.ping().wait(WAIT_S)


def test_more_idle_connections_than_file_descriptors_stop_nothing_and_fill_no_log(server):
    with server.events("a") as events, ExitStack() as stack:
        upload = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), WAIT_S))
        upload.sendall(
            b"PUT /v1/models/a HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer full\r\n"
            b"Expect: 100-continue\r\nContent-Length: 2\r\n\r\n"
        )
        assert b" 100 " in upload.recv(1024)
        for number in range(2 * FILES):
            stall(server, stack, list(STALLS.values())[number % 4])
        assert httpx.get(f"{server.url}/healthz", timeout=WAIT_S, trust_env=False).is_success
        upload.sendall(b"no")
        assert b" 422 " in upload.recv(1024)
        # A new capture process needs descriptors of its own.
        psutil.Process(server.logs("Source opened")[-1]["pid"]).kill()
        receive(events, "status", lambda status: status["state"] == "lost")
        receive(events, "frame")
    assert not any("Too many open files" in line for line in server.lines)
    assert 0 < sum("Too many connections" in line for line in server.lines) <= 2 * MAX_REPEATS
