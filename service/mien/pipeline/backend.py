"""What the API needs from whatever stands behind it: a local pipeline, or a gateway to other machines."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

from mien.fanout.hub import Hub
from mien.protocol.messages import AckMessage, StreamState

Role = Literal["server", "gateway"]
BaselineAction = Literal["download", "capture", "load", "restore", "forget"]


@dataclass(frozen=True)
class StreamInfo:
    """A row of the list of streams. Rates and latency cover two seconds, and counts the stream's life."""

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


class Producer(Protocol):
    """Takes the frames that are pushed to one stream."""

    async def push(self, data: bytes) -> AckMessage:
        """Analyse a frame, and return when its message has gone to the subscribers."""


class Backend(Protocol):
    """The streams that an API serves."""

    @property
    def role(self) -> Role: ...

    @property
    def aus_only(self) -> bool: ...

    @property
    def hides_paths(self) -> bool: ...

    def hub(self, name: str) -> Hub:
        """Find a stream's hub. Raises `Refusal` if there is no such stream."""

    def streams(self) -> list[StreamInfo]: ...

    def problems(self, with_names: bool = False) -> list[str]:
        """Say why the backend isn't ready. Anyone may read these, unless they are `with_names` of streams."""

    def producer(self, name: str) -> AbstractAsyncContextManager[Producer]:
        """Make a new stream, which lasts as long as the context."""

    async def baseline(self, name: str, action: BaselineAction, face: int | None, data: bytes) -> bytes:
        """Act on a stream's baseline. `data` is the file to load, and the result the file to download."""
