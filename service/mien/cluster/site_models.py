"""The models of a gateway. Every answer comes from NATS, so all gateways give the same."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence

from nats.aio.client import Client

from mien.cluster import wire
from mien.cluster.model_bucket import Activation, StoredModel, model_bucket
from mien.models.store import DEFAULT, Holdings, ModelInfo, ModelStore, StrayNode
from mien.models.trial import TRIAL_WITHIN_S
from mien.protocol.refusal import Refusal
from mien_models.card import DEFAULT_MODEL_PATH, ModelSummary, read_summary

NODES_FOLLOW_WITHIN_S = TRIAL_WITHIN_S + 10
_LOOK_EVERY_S = 0.1


class SiteModels(ModelStore):
    """The built-in model and those in the site's bucket, activated on every node."""

    def __init__(self, client: Callable[[], Client], nodes: Callable[[], Sequence[wire.Heartbeat]]) -> None:
        super().__init__()
        self._client, self._nodes = client, nodes
        self._activation: Activation | None = None  # the latest that this gateway made

    async def list(self) -> Sequence[ModelInfo]:
        stored, holdings = await self._look()
        summary = read_summary(DEFAULT_MODEL_PATH)
        return [
            holdings.info(DEFAULT, DEFAULT_MODEL_PATH.stat().st_size, summary.classes, summary.aus),
            *(holdings.info(one.name, one.size_bytes, one.classes, one.aus) for one in stored.values()),
        ]

    async def activate(self, name: str) -> None:
        """Activate a model, and wait for the nodes that are up. The choice stands even if one refuses."""
        await super().activate(name)
        activation = self._activation
        assert activation
        until_s = time.monotonic() + NODES_FOLLOW_WITHIN_S
        while any(node.activation != activation.id for node in self._nodes()) and time.monotonic() < until_s:
            await asyncio.sleep(_LOOK_EVERY_S)
            async with model_bucket(self._client()) as bucket:
                if await bucket.activation() != activation:
                    raise Refusal(409, f"{name} was activated, and another activation has since replaced it.")
        for node in self._nodes():
            if cause := node.model_error if node.activation == activation.id else "it hasn't answered yet.":
                raise Refusal(
                    409, f"{name} was activated, but the node {node.node} isn't running it: {cause}"
                )

    async def _look(self) -> tuple[Mapping[str, StoredModel], Holdings]:
        async with model_bucket(self._client()) as bucket:
            stored, activation = await bucket.models(), await bucket.activation()
        strays = tuple(
            StrayNode(node=node.node, model=node.other_model, error=node.model_error)
            for node in self._nodes()
            if node.other_model
        )
        active = activation.name if activation else DEFAULT
        return stored, Holdings(frozenset([DEFAULT, *stored]), active, stray_nodes=strays)

    async def _holdings(self) -> Holdings:
        return (await self._look())[1]

    async def _read(self, name: str) -> bytes:
        if name == DEFAULT:
            return await asyncio.to_thread(DEFAULT_MODEL_PATH.read_bytes)
        async with model_bucket(self._client()) as bucket:
            return await bucket.read(name)

    async def _write(self, name: str, data: bytes, summary: ModelSummary) -> None:
        async with model_bucket(self._client()) as bucket:
            await bucket.write(StoredModel(name, len(data), [*summary.classes], [*summary.aus]), data)

    async def _activate(self, name: str) -> None:
        async with model_bucket(client := self._client()) as bucket:
            self._activation = await bucket.activate(name)
            await client.publish(wire.ROLL_CALL)

    async def _delete(self, name: str) -> None:
        async with model_bucket(self._client()) as bucket:
            await bucket.delete(name)
