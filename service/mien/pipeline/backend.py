"""What the API needs from whatever stands behind it: a local pipeline, or a gateway to other machines."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from mien.fanout.hub import Hub
from mien.protocol.messages import AckMessage, StreamState

Role = Literal["server", "gateway"]
BaselineAction = Literal["download", "capture", "load", "forget"]


@dataclass(frozen=True)
class StreamInfo:
    """Rates and latency are those of the last two seconds. Counts run from the start of the stream."""

    name: str
    state: StreamState
    detail: str | None
    source: str
    kind: str
    simulated: bool
    model: str
    fps: float
    source_fps: float
    latency_ms: float | None
    frames: int
    dropped: int
    errors: int
    restarts: int
    subscribers: int


@dataclass(frozen=True)
class ModelInfo:
    name: str
    active: bool
    builtin: bool
    size_bytes: int
    classes: list[str]
    aus: list[str]


@dataclass(frozen=True)
class ModelDetails(ModelInfo):
    card: dict[str, Any]


class Models(Protocol):
    """Every method raises `Refusal`, and changes nothing when it does."""

    async def list(self) -> Sequence[ModelInfo]: ...

    async def describe(self, name: str) -> ModelDetails: ...

    async def read(self, name: str) -> bytes: ...

    async def store(self, name: str, data: bytes, replace: bool) -> None: ...

    async def activate(self, name: str) -> None: ...

    async def delete(self, name: str) -> None: ...


class Producer(Protocol):
    async def push(self, data: bytes) -> AckMessage:
        """Returns when the frame's message has gone to the subscribers."""


class Backend(Protocol):
    @property
    def role(self) -> Role: ...

    @property
    def aus_only(self) -> bool: ...

    @property
    def models(self) -> Models: ...

    def hub(self, name: str) -> Hub:
        """Raises `Refusal` if there is no such stream."""

    def streams(self) -> list[StreamInfo]: ...

    def problems(self) -> list[str]:
        """Why the backend isn't ready. Anyone may read these, so they hold no paths or addresses."""

    def producer(self, name: str) -> AbstractAsyncContextManager[Producer]:
        """A new stream, which lasts as long as the context."""

    async def baseline(self, name: str, action: BaselineAction, face: int | None, data: bytes) -> bytes:
        """`data` is the file to load. The result is the file to download."""
