"""The site's models, and the choice among them, in a JetStream object store."""

import asyncio
import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal

import nats.errors
from nats.aio.client import Client
from nats.js.api import ObjectInfo, ObjectMeta
from nats.js.errors import BucketNotFoundError, NotFoundError, ServiceUnavailableError
from nats.js.object_store import ObjectStore
from pydantic import BaseModel, ValidationError

from mien.models.store import no_such_model
from mien.protocol.refusal import Refusal

BUCKET = "mien-models"
_SUFFIX = ".mien"
_ACTIVE = "active"
_WITHIN_S = 120.0


class _Description(BaseModel):
    """Kept beside a model's file, so that a listing reads none."""

    version: Literal[1]
    classes: list[str]
    aus: list[str]


class _Choice(BaseModel):
    version: Literal[1]
    name: str


@dataclass(frozen=True)
class StoredModel:
    """What the bucket knows of a model without reading its file."""

    name: str
    size_bytes: int
    classes: list[str]
    aus: list[str]


@dataclass(frozen=True)
class Activation:
    """The site's choice of model."""

    id: str  # new each time, even for the same model
    name: str


class ModelBucket:
    """Reads and writes the bucket's objects. Get one from `model_bucket`."""

    def __init__(self, store: ObjectStore) -> None:
        self._store = store

    async def models(self) -> dict[str, StoredModel]:
        try:
            objects = await self._store.list(ignore_deletes=True)
        except NotFoundError:
            return {}
        models = [_stored(info) for info in objects if info.name.endswith(_SUFFIX)]
        return {model.name: model for model in sorted(models, key=lambda model: model.name)}

    async def read(self, name: str) -> bytes:
        file = io.BytesIO()
        try:
            await self._store.get(name + _SUFFIX, file)
        except NotFoundError:
            raise no_such_model(name) from None
        return file.getvalue()

    async def write(self, model: StoredModel, data: bytes) -> None:
        """Store a model. It appears only once all its chunks are there."""
        description = _Description(version=1, classes=model.classes, aus=model.aus)
        await self._store.put(
            model.name + _SUFFIX, data, ObjectMeta(description=description.model_dump_json())
        )

    async def delete(self, name: str) -> None:
        await self._store.delete(name + _SUFFIX)

    async def activation(self) -> Activation | None:
        try:
            info = await self._store.get_info(_ACTIVE)
        except NotFoundError:
            return None
        return Activation(info.nuid, _Choice.model_validate_json(info.description or "").name)

    async def activate(self, name: str) -> Activation:
        meta = ObjectMeta(description=_Choice(version=1, name=name).model_dump_json())
        return Activation((await self._store.put(_ACTIVE, b"", meta)).nuid, name)


@asynccontextmanager
async def model_bucket(client: Client) -> AsyncIterator[ModelBucket]:
    """Open the bucket, making it on first use. Any trouble with NATS in the block is a `Refusal`."""
    jetstream = client.jetstream()
    try:
        async with asyncio.timeout(_WITHIN_S):
            try:
                store = await jetstream.object_store(BUCKET)
            except BucketNotFoundError:
                store = await jetstream.create_object_store(BUCKET)
            yield ModelBucket(store)
    except ServiceUnavailableError as error:
        cause = error.description or "it is off. Start nats-server with --jetstream"
        raise Refusal(503, f"Models are kept in JetStream: {cause}.") from None
    except (OSError, nats.errors.Error) as error:
        raise Refusal(503, f"The models in NATS can't be reached: {error!r}.") from None
    except ValidationError:
        raise Refusal(
            503, f"The bucket {BUCKET} was written by a later Mien, or by something else."
        ) from None


def _stored(info: ObjectInfo) -> StoredModel:
    description = _Description.model_validate_json(info.description or "")
    return StoredModel(info.name.removesuffix(_SUFFIX), info.size or 0, description.classes, description.aus)
