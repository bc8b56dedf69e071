"""/v1/models."""

import asyncio
import dataclasses
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from mien.api.files import FILE_REQUEST, FILE_RESPONSE, download, read_upload
from mien.models.store import ModelDetails, ModelInfo, ModelStore
from mien.models.trial import check_model_name
from mien.pipeline.backend import Backend
from mien.protocol.naming import NAME_PATTERN
from mien.protocol.refusal import Refusal
from mien_models.storage import MAX_MODEL_BYTES

MAX_UPLOADS = 2  # at once, since each is held in memory until it has passed its trial
# A card's text and the names of its figures speak of the classes.
_WORDLESS_CARD = {"description": "", "training_data": "", "limits": "", "metrics": {}}

Name = Annotated[str, Path(json_schema_extra={"pattern": f"^{NAME_PATTERN}$"}, examples=["default"])]


def model_routes(models: ModelStore, backend: Backend) -> APIRouter:
    router = APIRouter(prefix="/v1/models", tags=["models"])
    uploads = asyncio.Semaphore(MAX_UPLOADS)

    async def described(name: str) -> ModelDetails:
        details = await models.describe(name)
        if backend.aus_only:
            return dataclasses.replace(details, classes=[], card=details.card | _WORDLESS_CARD)
        return details

    @router.get("")
    async def list_models() -> Sequence[ModelInfo]:
        rows = await models.list()
        return [dataclasses.replace(row, classes=[]) for row in rows] if backend.aus_only else rows

    @router.get("/{name}")
    async def describe_model(name: Name) -> ModelDetails:
        return await described(name)

    @router.put("/{name}", status_code=201, openapi_extra=FILE_REQUEST)
    async def upload_model(
        name: Name,
        request: Request,
        replace: Annotated[bool, Query(description="Replace a stored model of this name.")] = False,
    ) -> ModelDetails:
        """The body is the model file, of at most 64 MB. It is checked and run before it is stored."""
        check_model_name(name)
        async with uploads:
            await models.store(name, await read_upload(request, MAX_MODEL_BYTES), replace)
        return await described(name)

    @router.delete("/{name}", status_code=204)
    async def delete_model(name: Name) -> None:
        """The active model and the built-in one can't be deleted."""
        await models.delete(name)

    @router.get("/{name}/file", response_class=Response, responses=FILE_RESPONSE)
    async def download_model(name: Name) -> Response:
        if backend.aus_only:
            raise Refusal(403, "A model's file names its emotion classes, which --aus-only keeps back.")
        return download(await models.read(name), f"{name}.mien")

    @router.post("/{name}/activate")
    async def activate_model(name: Name) -> ModelDetails:
        """Every stream changes between two frames. A failure keeps the old model."""
        await models.activate(name)
        return await described(name)

    return router
