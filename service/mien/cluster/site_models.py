"""The model endpoints of a gateway. Every answer comes from NATS, so all gateways give the same."""

import asyncio
import dataclasses
import logging
import time
from collections.abc import Callable, Sequence

from nats.aio.client import Client

from mien.cluster import wire
from mien.cluster.model_bucket import ModelBucket, StoredModel, model_bucket, no_such_model
from mien.models.catalogue import DEFAULT
from mien.models.store import MAX_MODELS
from mien.models.trial import TRIAL_WITHIN_S, try_model
from mien.pipeline.backend import ModelDetails, ModelInfo
from mien.protocol.refusal import Refusal
from mien_models.card import DEFAULT_MODEL_PATH, MODEL_VERSION, ModelSummary, read_summary
from mien_models.storage import Format
from mien_sensors.errors import InputError

NODES_FOLLOW_WITHIN_S = TRIAL_WITHIN_S + 10
_LOOK_EVERY_S = 0.1

log = logging.getLogger(__name__)


class SiteModels:
    def __init__(self, client: Callable[[], Client], nodes: Callable[[], Sequence[wire.Heartbeat]]) -> None:
        self._client, self._nodes = client, nodes
        self._changing = asyncio.Lock()

    async def list(self) -> Sequence[ModelInfo]:
        summary = read_summary(DEFAULT_MODEL_PATH)
        builtin = StoredModel(DEFAULT, DEFAULT_MODEL_PATH.stat().st_size, [*summary.classes], [*summary.aus])
        async with model_bucket(self._client()) as bucket:
            models, active = [builtin, *(await bucket.models()).values()], await _active(bucket)
        return [
            ModelInfo(active=model.name == active, builtin=model is builtin, **dataclasses.asdict(model))
            for model in models
        ]

    async def describe(self, name: str) -> ModelDetails:
        info = await self._find(name)
        try:
            summary = Format("model", MODEL_VERSION, ModelSummary).from_header(await self.read(name), name)
        except InputError as error:
            raise Refusal(422, str(error)) from None
        return ModelDetails(**dataclasses.asdict(info), card=dataclasses.asdict(summary.card))

    async def read(self, name: str) -> bytes:
        if (await self._find(name)).builtin:
            return await asyncio.to_thread(DEFAULT_MODEL_PATH.read_bytes)
        async with model_bucket(self._client()) as bucket:
            return await bucket.read(name)

    async def store(self, name: str, data: bytes, replace: bool) -> None:
        async with self._changing:
            await self._check_room(name, replace)
            summary = await try_model(data, name)
            await self._check_room(name, replace)  # another gateway has had time to take the name
            async with model_bucket(self._client()) as bucket:
                await bucket.write(StoredModel(name, len(data), [*summary.classes], [*summary.aus]), data)
        log.info("Model stored for the site", extra={"model": name, "bytes": len(data)})

    async def activate(self, name: str) -> None:
        """Waits for the nodes that are up. The choice stands even if one of them can't follow it."""
        async with self._changing:
            await self._find(name)
            async with model_bucket(client := self._client()) as bucket:
                activation = await bucket.activate(name)
                await client.publish(wire.ROLL_CALL)
        log.info("Model activated for the site", extra={"model": name})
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

    async def delete(self, name: str) -> None:
        async with self._changing:
            _check_unused(await self._find(name))
            async with model_bucket(self._client()) as bucket:
                await bucket.delete(name)
        log.info("Model deleted from the site", extra={"model": name})

    async def _find(self, name: str) -> ModelInfo:
        for model in await self.list():
            if model.name == name:
                return model
        raise no_such_model(name)

    async def _check_room(self, name: str, replace: bool) -> None:
        models = {model.name: model for model in await self.list()}
        if name in models:
            _check_unused(models[name])
            if not replace:
                raise Refusal(
                    409, f"The site has a model named {name}. Choose another, or add ?replace=true."
                )
        elif len(models) >= MAX_MODELS:
            raise Refusal(409, f"The site has its limit of {MAX_MODELS} models. Delete one first.")


async def _active(bucket: ModelBucket) -> str:
    activation = await bucket.activation()
    return activation.name if activation else DEFAULT


def _check_unused(model: ModelInfo) -> None:
    if model.builtin or model.active:
        role = "built in" if model.builtin else "active"
        raise Refusal(409, f"The model {model.name} is {role}, and can't be replaced or deleted.")
