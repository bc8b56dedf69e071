"""Listing, storing, activating and deleting models while streams run."""

import asyncio
import dataclasses
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mien.models.catalogue import DEFAULT, Catalogue, model_file
from mien.models.state_folder import write_atomically
from mien.models.trial import check_model_name, try_model
from mien.pipeline.backend import ModelDetails, ModelInfo
from mien.pipeline.pool import Pool
from mien.protocol.refusal import Refusal
from mien_models.card import read_summary
from mien_sensors.errors import InputError

MAX_MODELS = 256

log = logging.getLogger(__name__)


class ModelStore:
    def __init__(self, catalogue: Catalogue, pool: Pool) -> None:
        self._catalogue = catalogue
        self._pool = pool
        self._changing = asyncio.Lock()
        self._trying = asyncio.Lock()  # a trial takes a core and a few hundred MB

    async def list(self) -> Sequence[ModelInfo]:
        return await asyncio.to_thread(lambda: [*self._listing()])

    async def describe(self, name: str) -> ModelDetails:
        path = self._path(name)
        with _refusing(name, path):
            return await asyncio.to_thread(self._details, name, path)

    async def read(self, name: str) -> bytes:
        path = self._path(name)
        with _refusing(name, path):
            return await asyncio.to_thread(path.read_bytes)

    async def store(self, name: str, data: bytes, replace: bool) -> None:
        check_model_name(name)
        self._check_room(name, replace)
        async with self._trying:
            await try_model(data, name)
        async with self._changing:
            self._check_room(name, replace)
            path = self._catalogue.path_for(name)
            with _refusing(name, path):
                await asyncio.to_thread(write_atomically, path, data)
        log.info("Model stored", extra={"model": name, "bytes": len(data)})

    async def activate(self, name: str) -> None:
        async with self._changing:
            path = self._path(name)
            with _refusing(name, path):
                model = await asyncio.to_thread(model_file, name, path)
                await self._pool.prepare(model)
                await asyncio.to_thread(self._catalogue.remember, name)
            await self._pool.swap(model)
        log.info("Model activated", extra={"model": name})

    async def delete(self, name: str) -> None:
        async with self._changing:
            path = self._path(name)
            self._check_changeable(name, "deleted")
            with _refusing(name, path):
                if self._catalogue.remembered() == name:  # --model has set it aside for this run
                    await asyncio.to_thread(self._catalogue.remember, DEFAULT)
                path.unlink()
        log.info("Model deleted", extra={"model": name})

    def _path(self, name: str) -> Path:
        if (path := self._catalogue.paths().get(name)) is None:
            raise Refusal(404, f"There is no model named {name[:64]!r}. GET /v1/models lists them.")
        return path

    def _check_room(self, name: str, replace: bool) -> None:
        self._check_changeable(name, "replaced")
        paths = self._catalogue.paths()
        if name in paths and not replace:
            raise Refusal(409, f"A model named {name} exists. Choose another name, or add ?replace=true.")
        if name not in paths and len(paths) >= MAX_MODELS:
            raise Refusal(409, f"The server has its limit of {MAX_MODELS} models. Delete one first.")

    def _check_changeable(self, name: str, change: str) -> None:
        if name in self._catalogue.fixed:
            origin = "is built in" if name == DEFAULT else "was given with --model"
            raise Refusal(409, f"The model {name} {origin}, and can't be {change}.")
        if name == self._pool.model.name:
            raise Refusal(409, f"The model {name} is active, and can't be {change}. Activate another first.")

    def _listing(self) -> Iterator[ModelInfo]:
        for name, path in self._catalogue.paths().items():
            try:
                details = self._details(name, path)
            except (InputError, OSError) as error:
                log.warning("A stored model is unreadable", extra={"model": name, "cause": str(error)})
            else:
                yield ModelInfo(
                    **{field.name: getattr(details, field.name) for field in dataclasses.fields(ModelInfo)}
                )

    def _details(self, name: str, path: Path) -> ModelDetails:
        summary = read_summary(path)
        return ModelDetails(
            name=name,
            active=name == self._pool.model.name,
            builtin=name == DEFAULT,
            size_bytes=path.stat().st_size,
            classes=[*summary.classes],
            aus=[*summary.aus],
            card=dataclasses.asdict(summary.card),
        )


@contextmanager
def _refusing(name: str, path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise Refusal(422, str(error).replace(str(path), name)) from None
    except FileNotFoundError:
        raise Refusal(404, f"The file of the model {name}, or its folder, has been removed.") from None
    except OSError as error:
        raise Refusal(507, f"The state folder can't be used: {error.strerror}.") from None
