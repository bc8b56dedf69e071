"""Keeps a node on the model that was last activated at a gateway."""

import asyncio
import hashlib
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress

from nats.aio.client import Client

from mien.cluster.model_bucket import model_bucket
from mien.models.store import DEFAULT, ModelStore
from mien.protocol.naming import MAX_NAME_LENGTH
from mien.protocol.refusal import Refusal

LOOK_EVERY_S = 5.0  # a roll call brings the news at once; this is for a node that missed it
RETRY_AFTER_S = 60.0

log = logging.getLogger(__name__)


class NodeModel:
    """Fetches the site's active model into a node's store, and activates it there."""

    def __init__(self, models: ModelStore, on_change: Callable[[], None]) -> None:
        self.activation: str | None = None
        self.error: str | None = None
        self.local_name: str | None = DEFAULT  # of the site's model, unless this node refused it
        self._models, self._on_change = models, on_change
        self._retry_at_s = math.inf
        self._look_now = asyncio.Event()

    def look_now(self) -> None:
        self._look_now.set()

    async def follow(self, client: Client) -> None:
        """Keep up with the site's choice until cancelled."""
        reported = None
        while True:
            self._look_now.clear()
            try:
                await self._catch_up(client)
                reported = None
            except Refusal as refusal:
                if refusal.reason != reported:
                    log.warning("The site's model can't be fetched", extra={"cause": refusal.reason})
                reported = refusal.reason
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_EVERY_S):
                    await self._look_now.wait()

    async def _catch_up(self, client: Client) -> None:
        async with model_bucket(client) as bucket:
            wanted = await bucket.activation()
            if wanted is None or (wanted.id == self.activation and time.monotonic() < self._retry_at_s):
                return
            data = None if wanted.name == DEFAULT else await bucket.read(wanted.name)
        try:
            name = DEFAULT if data is None else await self._keep(wanted.name, data)
            if not (await self._models.describe(name)).active:
                # A broken connection must not stop a swap half way through the workers.
                await asyncio.shield(self._models.activate(name))
            self.local_name, self.error, self._retry_at_s = name, None, math.inf
        except Refusal as refusal:
            log.error("Keeping the old model", extra={"refused": wanted.name, "cause": refusal.reason})
            self.error, self._retry_at_s = refusal.reason, time.monotonic() + RETRY_AFTER_S
            self.local_name = None
        self.activation = wanted.id
        self._on_change()

    async def _keep(self, name: str, data: bytes) -> str:
        """Store the site's model and return its name here: with a digest, if another file has that name."""
        names = {model.name: model.error for model in await self._models.list()}
        if name in names and await self._models.read(name) != data:
            name = f"{name[: MAX_NAME_LENGTH - 9]}-{hashlib.sha256(data).hexdigest()[:8]}"
        if name not in names or names[name]:  # a damaged file under the digest's name was this very model
            await self._models.store(name, data, replace=name in names)
        return name
