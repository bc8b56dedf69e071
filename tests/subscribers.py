"""Crowds of subscribers for a server on loopback, some of which stop reading."""

import socket
from dataclasses import dataclass, field

import orjson
from websockets.asyncio.client import connect


async def subscribe(server, stream, query="", reading=True):
    """One that isn't reading has the smallest socket buffer. `transport.resume_reading()` wakes it."""
    sock = socket.socket()
    if not reading:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    sock.connect(("127.0.0.1", server.port))
    url = f"{server.ws_url}/v1/streams/{stream}/events?{query}"
    websocket = await connect(url, sock=sock, ping_interval=None, max_queue=None, open_timeout=60)
    if not reading:
        websocket.transport.pause_reading()
    return websocket


@dataclass
class Tally:
    """What one subscriber got, by the frames' own numbers and by the server's notices."""

    frames: int = 0
    missing: int = 0
    reported_dropped: int = 0
    next_seq: dict = field(default_factory=dict)

    def add(self, text):
        message = orjson.loads(text)
        if message["type"] == "dropped":
            self.reported_dropped += message["count"]
        if message["type"] == "frame":
            self.frames += 1
            expected = self.next_seq.get(message["run"], 0 if self.next_seq else message["seq"])
            self.missing += message["seq"] - expected
            self.next_seq = {message["run"]: message["seq"] + 1}
        return message

    async def follow(self, websocket):
        async for text in websocket:
            self.add(text)
