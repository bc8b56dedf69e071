"""The rules for stored models, which a server and a gateway share. Each says only where the files are."""

import asyncio
import dataclasses
import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from typing_extensions import TypedDict  # pydantic makes schemas only from this one before Python 3.12

from mien.models.trial import check_model_name, summary_of, try_model
from mien.protocol.refusal import Refusal
from mien_models.card import ModelSummary

DEFAULT = "default"
MAX_MODELS = 256

log = logging.getLogger(__name__)


class StrayNode(TypedDict):
    """A node that runs another `model` than its site's active one. `error` says why, if it tried to."""

    node: str
    model: str
    error: str | None


@dataclass(frozen=True)
class ModelInfo:
    """A row of the list of models."""

    name: str
    active: bool
    builtin: bool
    size_bytes: int
    classes: list[str]
    aus: list[str]
    stray_nodes: list[StrayNode]  # only ever of the active model, at a gateway
    error: str | None  # why its file can't be used; it then has no classes or AUs


@dataclass(frozen=True)
class ModelDetails(ModelInfo):
    """A model's row, with its card."""

    card: dict[str, Any]


@dataclass(frozen=True)
class Holdings:
    """The names that are taken, even by a file that has since been damaged."""

    names: frozenset[str]
    active: str
    given: frozenset[str] = frozenset()  # with --model
    stray_nodes: tuple[StrayNode, ...] = ()

    def require(self, name: str) -> None:
        if name not in self.names:
            raise no_such_model(name)

    def check_changeable(self, name: str, change: str) -> None:
        if name == DEFAULT or name in self.given:
            origin = "is built in" if name == DEFAULT else "was given with --model"
            raise Refusal(409, f"The model {name} {origin}, and can't be {change}.")
        if name == self.active:
            raise Refusal(409, f"The model {name} is active, and can't be {change}. Activate another first.")

    def check_room(self, name: str, replace: bool) -> None:
        self.check_changeable(name, "replaced")
        if name in self.names and not replace:
            raise Refusal(409, f"A model named {name} exists. Choose another name, or add ?replace=true.")
        if name not in self.names and len(self.names) >= MAX_MODELS:
            raise Refusal(409, f"There is a limit of {MAX_MODELS} models. Delete one first.")

    def info(
        self, name: str, size_bytes: int, classes: Sequence[str], aus: Sequence[str], error: str | None = None
    ) -> ModelInfo:
        active = name == self.active
        strays = [*self.stray_nodes] if active else []
        return ModelInfo(name, active, name == DEFAULT, size_bytes, [*classes], [*aus], strays, error)


class ModelStore(ABC):
    """Lists, stores, activates and deletes models while streams run. Any method may raise `Refusal`."""

    def __init__(self) -> None:
        self._changing = asyncio.Lock()
        self._trying = asyncio.Lock()  # a trial takes a core and a few hundred MB

    @abstractmethod
    async def list(self) -> Sequence[ModelInfo]:
        """List the models, the built-in one first. One that is damaged has an `error`."""

    async def describe(self, name: str) -> ModelDetails:
        data = await self.read(name)
        summary = await summary_of(data, name)
        info = (await self._holdings()).info(name, len(data), summary.classes, summary.aus)
        return ModelDetails(**dataclasses.asdict(info), card=dataclasses.asdict(summary.card))

    async def read(self, name: str) -> bytes:
        (await self._holdings()).require(name)
        return await self._read(name)

    async def store(self, name: str, data: bytes, replace: bool) -> None:
        """Keep a model's file, once it has passed its trial."""
        check_model_name(name)
        (await self._holdings()).check_room(name, replace)
        async with self._trying:
            summary = await try_model(data, name)
        async with self._changing:
            (await self._holdings()).check_room(name, replace)  # the trial gave others time to take the name
            await self._write(name, data, summary)
        log.info("Model stored", extra={"model": name, "bytes": len(data)})

    async def activate(self, name: str) -> None:
        async with self._changing:
            (await self._holdings()).require(name)
            await self._activate(name)
        log.info("Model activated", extra={"model": name})

    async def delete(self, name: str) -> None:
        async with self._changing:
            holdings = await self._holdings()
            holdings.require(name)
            holdings.check_changeable(name, "deleted")
            await self._delete(name)
        log.info("Model deleted", extra={"model": name})

    @abstractmethod
    async def _holdings(self) -> Holdings: ...

    @abstractmethod
    async def _read(self, name: str) -> bytes: ...

    @abstractmethod
    async def _write(self, name: str, data: bytes, summary: ModelSummary) -> None: ...

    @abstractmethod
    async def _activate(self, name: str) -> None: ...

    @abstractmethod
    async def _delete(self, name: str) -> None: ...


def no_such_model(name: str) -> Refusal:
    return Refusal(404, f"There is no model named {name[:64]!r}. Choose one from the list.")
