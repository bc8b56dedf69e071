"""uvicorn, tuned for many small messages and for clients that stop reading or never write."""

import asyncio
import gc
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from mien.api.listener import BACKLOG, files_for_connections
from mien.api.lobby import Lobby
from mien.api.options import ServerOptions
from mien.protocol.ingest import MAX_MESSAGE_BYTES

# How long a reader that was closed for being stuck has to come back and find out why.
LINGER_S = 60.0
# Long enough for a producer whose first frame waits for kernels to compile.
_PONG_WITHIN_S = 90.0
_GOODBYE_S = 0.1
_CLOSE_WITHIN_S = 0.3
# asyncio accepts this many at a time, before the lobby can close any to make room for them.
_ACCEPTED_AT_ONCE = 16


@asynccontextmanager
async def serving(app: FastAPI, listener: socket.socket, options: ServerOptions) -> AsyncIterator[None]:
    """Serve the app during the block. Stop the backend inside it, so that its last messages get out."""
    files = files_for_connections()
    lobby: Lobby = Lobby(lambda: files - max(0, len(server.server_state.connections) - len(lobby)))
    config = uvicorn.Config(
        app,
        backlog=_ACCEPTED_AT_ONCE,
        http=_http_protocol(lobby),
        ws=_websocket_protocol(lobby, options.send_buffer_kb * 1024),
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,  # or each subscriber would cost an encoding after all
        ws_ping_timeout=_PONG_WITHIN_S,
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
    server: _Server = _Server(config)
    running = asyncio.create_task(server.serve([listener]))
    gc.freeze()  # a full collection would otherwise walk every module, between a frame and its subscribers
    try:
        yield
    finally:
        await asyncio.sleep(_GOODBYE_S)
        server.should_exit = server.force_exit = True
        if not (await asyncio.wait([running], timeout=_CLOSE_WITHIN_S))[0]:
            running.cancel()
        for connection in list(server.server_state.connections):
            connection.transport.abort()
        await asyncio.sleep(0)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again when it is done, before our child processes have ended."""
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(BACKLOG)  # asyncio has cut the kernel's queue to the size of its own batches


def _http_protocol(lobby: Lobby) -> type[asyncio.Protocol]:
    class Protocol(H11Protocol):
        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            lobby.enter(transport, self._being_served)

        def connection_lost(self, exc: Exception | None) -> None:
            lobby.leave(self.transport)
            super().connection_lost(exc)

        def on_response_complete(self) -> None:
            lobby.renew(self.transport)
            super().on_response_complete()

        def resume_writing(self) -> None:
            lobby.renew(self.transport)
            super().resume_writing()

        def _being_served(self) -> bool:
            """Only a request with a token takes long, and an upload has a time limit of its own."""
            return bool(self.cycle and not self.cycle.response_complete and not self.flow.write_paused)

    return Protocol


def _websocket_protocol(lobby: Lobby, send_buffer_bytes: int) -> type[asyncio.Protocol]:
    class Protocol(WebSocketsSansIOProtocol):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            super().connection_made(transport)
            # Left alone, the kernel would queue megabytes of stale frames ahead of our own bounded queue.
            transport.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_SNDBUF, send_buffer_bytes
            )
            self.transport.set_write_buffer_limits(send_buffer_bytes // 4)

        def connection_lost(self, exc: Exception | None) -> None:
            lobby.leave(self.transport)
            super().connection_lost(exc)

        async def send(self, message: Any) -> None:
            if message["type"] == "websocket.accept":
                lobby.leave(self.transport)
            if message["type"] == "websocket.close":
                self.writable.set()  # or closing a stuck reader would itself be stuck
            elif self.transport.is_closing():
                raise ConnectionResetError  # uvicorn would learn of it only after a whole queue had been sent
            try:
                await super().send(message)
            except RuntimeError as error:  # uvicorn has closed the connection by itself
                raise ConnectionResetError from error

        async def run_asgi(self) -> None:
            await super().run_asgi()
            if self.transport.get_write_buffer_size():
                self.loop.call_later(LINGER_S, self.transport.abort)

    return Protocol
