"""A server's own models: files in its state folder, activated on its workers."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from mien.holding import HeldError, hold, unheld
from mien.models.catalogue import Catalogue, model_file
from mien.models.state_folder import write_atomically
from mien.models.store import DEFAULT, Holdings, ModelInfo, ModelStore
from mien.pipeline.pool import Pool
from mien.protocol.refusal import Refusal
from mien_models.card import ModelSummary, read_summary
from mien_sensors.errors import InputError


class LocalModels(ModelStore):
    """The models of one catalogue. A change that is refused changes nothing."""

    def __init__(self, catalogue: Catalogue, pool: Pool) -> None:
        super().__init__()
        self._catalogue = catalogue
        self._pool = pool

    async def list(self) -> Sequence[ModelInfo]:
        listing = self._listing(await self._holdings())
        return await asyncio.to_thread(lambda: [*listing])

    async def _holdings(self) -> Holdings:
        given = frozenset(self._catalogue.fixed) - {DEFAULT}
        return Holdings(frozenset(self._catalogue.paths()), self._pool.model.name, given)

    async def _read(self, name: str) -> bytes:
        with self._file(name) as path:
            return await asyncio.to_thread(path.read_bytes)

    async def _write(self, name: str, data: bytes, summary: ModelSummary) -> None:
        with self._file(name) as path, unheld(path) if path.exists() else nullcontext():
            await asyncio.to_thread(write_atomically, path, data)

    async def _activate(self, name: str) -> None:
        with self._file(name) as path, ExitStack() as holding:
            holding.enter_context(await asyncio.to_thread(hold, path))
            model = await asyncio.to_thread(model_file, name, path)
            await self._pool.prepare(model)
            await asyncio.to_thread(self._catalogue.remember, name)
            try:
                await self._pool.swap(model)
            except Refusal:
                await asyncio.to_thread(self._catalogue.remember, self._pool.model.name)
                raise
            self._catalogue.keep_holding(holding.pop_all())

    async def _delete(self, name: str) -> None:
        with self._file(name) as path, unheld(path):
            if self._catalogue.remembered() == name:  # --model has set it aside, or another server chose it
                await asyncio.to_thread(self._catalogue.remember, DEFAULT)
            path.unlink()

    def _listing(self, holdings: Holdings) -> Iterator[ModelInfo]:
        for name in self._catalogue.paths():
            size_bytes = 0
            try:
                with self._file(name) as path:
                    size_bytes = path.stat().st_size
                    summary = read_summary(path)
                yield holdings.info(name, size_bytes, summary.classes, summary.aus)
            except Refusal as refusal:
                yield holdings.info(name, size_bytes, (), (), error=refusal.reason)

    @contextmanager
    def _file(self, name: str) -> Iterator[Path]:
        """Yield a model's path, and turn what goes wrong with it into a refusal that hides the path."""
        path = self._catalogue.path_for(name)
        try:
            yield path
        except InputError as error:
            raise Refusal(422, str(error).replace(str(path), name)) from None
        except HeldError:
            raise Refusal(
                409, f"The model {name} is active on another server. Activate another one there first."
            ) from None
        except FileNotFoundError:
            raise Refusal(404, f"The file of the model {name}, or its folder, has been removed.") from None
        except OSError as error:
            raise Refusal(507, f"The state folder can't be used: {error.strerror}.") from None
