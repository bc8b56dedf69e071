"""What the WebSocket routes share: the handshake, refusals, and sending to a reader that may have stopped."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from prometheus_client import Counter
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from mien.api.access import SUBPROTOCOL
from mien.protocol.messages import encode
from mien.protocol.refusal import Refusal
from mien.protocol.text import valid_text

_MAX_REASON_BYTES = 123
_SERVICE_RESTART = 1012
_BAD_REQUESTS = (400, 404, 409, 429)
_STUCK = Counter("mien_stuck_subscribers", "Subscribers closed because they stopped reading")

log = logging.getLogger(__name__)


@asynccontextmanager
async def accepted(websocket: WebSocket) -> AsyncIterator[None]:
    """Accept a WebSocket, and turn a `Refusal` in the block into a message and a close code.

    A browser couldn't read a refused handshake.
    """
    with suppress(WebSocketDisconnect):
        await websocket.accept(SUBPROTOCOL if SUBPROTOCOL in websocket.scope["subprotocols"] else None)
        try:
            yield
        except Refusal as refusal:
            if websocket.client_state == websocket.application_state == WebSocketState.CONNECTED:
                await _close(websocket, refusal)


async def relay(
    websocket: WebSocket, next_message: Callable[[], Awaitable[str | bytes]], stuck_s: float
) -> None:
    """Send until the reader leaves, the stream ends, or one message has been stuck for `stuck_s`."""
    sending_since_s: float | None = None

    async def send() -> None:
        nonlocal sending_since_s
        while True:
            message = await next_message()
            sending_since_s = time.monotonic()
            await websocket.send(
                {"type": "websocket.send", "text" if isinstance(message, str) else "bytes": message}
            )
            sending_since_s = None

    async def listen() -> None:
        while (await websocket.receive())["type"] != "websocket.disconnect":
            pass

    tasks = [asyncio.create_task(send()), asyncio.create_task(listen())]
    try:
        # One look now and then is cheaper than a time-out on every message.
        while not (
            done := (await asyncio.wait(tasks, timeout=stuck_s / 4, return_when="FIRST_COMPLETED"))[0]
        ):
            if sending_since_s is not None and time.monotonic() - sending_since_s > stuck_s:
                _STUCK.inc()
                log.warning("Closing a stuck subscriber", extra={"path": websocket.scope["path"]})
                raise Refusal(408, f"Too slow: nothing was read for {stuck_s:g} s.")
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _close(websocket: WebSocket, refusal: Refusal) -> None:
    reason = valid_text(refusal.reason)
    if refusal.status in _BAD_REQUESTS:
        await websocket.send_text(encode({"type": "error", "error": reason}).decode())
    code = _SERVICE_RESTART if refusal.status == 503 else 4000 + refusal.status
    await websocket.close(code, reason.encode()[:_MAX_REASON_BYTES].decode(errors="ignore"))
