"""The WebSocket on which a browser or a remote camera pushes frames."""

import asyncio

from fastapi import APIRouter, WebSocket

from mien.api.sockets import accepted
from mien.pipeline.backend import Backend, Producer
from mien.protocol.messages import encode
from mien.protocol.naming import check_name
from mien.protocol.refusal import Refusal
from mien_sensors.errors import InputError

SILENT_FOR_S = 5.0


def ingest_routes(backend: Backend) -> APIRouter:
    router = APIRouter(prefix="/v1/streams")

    @router.websocket("/{name}/ingest")
    async def ingest(websocket: WebSocket, name: str) -> None:
        async with accepted(websocket):
            try:
                check_name(name)
            except InputError as error:
                raise Refusal(400, str(error)) from None
            async with backend.producer(name) as producer:
                await _take_frames(websocket, producer)

    return router


async def _take_frames(websocket: WebSocket, producer: Producer) -> None:
    ack = None
    while True:
        try:
            async with asyncio.timeout(SILENT_FOR_S):
                if ack:
                    await websocket.send_text(encode(ack).decode())
                message = await websocket.receive()
        except TimeoutError:
            raise Refusal(408, f"No frame came, or no ack was read, for {SILENT_FOR_S:g} s.") from None
        if message["type"] == "websocket.disconnect":
            return
        # Text is no frame, and the refusal of an empty one says what a frame is.
        ack = await producer.push(message.get("bytes") or b"")
