"""uvicorn, tuned for many small messages and for readers that stop reading."""

import asyncio
import gc
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from mien.api.options import ServerOptions
from mien.protocol.ingest import MAX_MESSAGE_BYTES

# How long a reader that was closed for being stuck has to come back and find out why.
LINGER_S = 60.0
# Long enough for a producer whose first frame waits for kernels to compile.
_PONG_WITHIN_S = 90.0
_GOODBYE_S = 0.1
_CLOSE_WITHIN_S = 0.3


@asynccontextmanager
async def serving(app: FastAPI, listener: socket.socket, options: ServerOptions) -> AsyncIterator[None]:
    """Serve the app during the block. Stop the backend inside it, so that its last messages get out."""
    config = uvicorn.Config(
        app,
        ws=_protocol(options.send_buffer_kb * 1024),
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,  # or each subscriber would cost an encoding after all
        ws_ping_timeout=_PONG_WITHIN_S,
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
    server = _Server(config)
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


def _protocol(send_buffer_bytes: int) -> type[asyncio.Protocol]:
    class Protocol(WebSocketsSansIOProtocol):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            super().connection_made(transport)
            # Left alone, the kernel would queue megabytes of stale frames ahead of our own bounded queue.
            transport.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_SNDBUF, send_buffer_bytes
            )
            self.transport.set_write_buffer_limits(send_buffer_bytes // 4)

        async def send(self, message: Any) -> None:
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
