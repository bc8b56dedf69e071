"""Frames that are pushed to a gateway, on their way to a node that analyses them."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

import nats.errors
from nats.aio.client import Client

from mien.cluster import wire
from mien.protocol.messages import AckMessage
from mien.protocol.refusal import Refusal

_ANALYSED_WITHIN_S = 15.0


class RemoteProducer:
    """Hands each pushed frame to the node that took its stream."""

    def __init__(self, client: Client, subject: str) -> None:
        self._client, self._subject = client, subject
        self._count = 0

    async def push(self, data: bytes) -> AckMessage:
        ack: AckMessage = {"type": "ack", "frame": self._count}
        self._count += 1
        try:
            error = (await wire.ask(self._client, self._subject, None, data, _ANALYSED_WITHIN_S)).decode()
        except Refusal as refusal:
            if refusal.status != 413:
                raise
            error = refusal.reason
        return {**ack, "error": error} if error else ack


@asynccontextmanager
async def remote_producer(
    client: Client, nodes: Sequence[str], stream: str
) -> AsyncIterator[tuple[str, RemoteProducer]]:
    """Open a pushed stream on the first of these nodes that takes it, and yield that node too."""
    request = wire.Request(action="ingest", stream=stream)
    refusal = Refusal(503, "No node is up to analyse the frames.")
    for node in nodes:
        try:
            subject = (
                await wire.ask(client, wire.node_subject(node), request, b"", wire.LOST_AFTER_S)
            ).decode()
            break
        except Refusal as error:
            refusal = error
    else:
        raise refusal
    try:
        yield node, RemoteProducer(client, subject)
    finally:
        with suppress(nats.errors.Error):
            await client.publish(subject)
