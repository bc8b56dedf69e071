"""A source in a process of its own, so that a driver that hangs or crashes can't take the caller with it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Self

from mien_sensors.errors import SourceError
from mien_sensors.frame import BadFrame, Frame
from mien_sensors.isolation import ChildGone, ChildProcess, Link
from mien_sensors.source import Source, SourceInfo

_OPENING_S = 20.0
_CLOSING_S = 0.3
# A camera's frames wait this long for a caller that is busy, which evens out bursts. Then the newest wins.
_BACKLOG_S = 0.25
_BACKLOG_FRAMES = 16
_NEXT, _END = "next", "end"


class IsolatedSource:
    """Reads, in a child process, the source that `make_source` returns. `make_source` must pickle.

    A camera never waits for the caller, and a recording loses no frame. Either is lost after `stall_s`
    without a frame. Setting `stop` ends any wait: the frames end, or entering raises `KeyboardInterrupt`.
    """

    info: SourceInfo

    def __init__(
        self,
        make_source: Callable[[], Source],
        description: str,
        stall_s: float,
        stop: threading.Event | None = None,
    ) -> None:
        self._make_source = make_source
        self._description = description
        self._stall_s = stall_s
        self._stop = stop or threading.Event()

    def __enter__(self) -> Self:
        self._child = ChildProcess(f"{__name__}:_serve", self._make_source)
        try:
            self.info = self._receive(_OPENING_S)
            if self._stop.is_set():
                raise KeyboardInterrupt
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._child.close(_CLOSING_S)

    def __iter__(self) -> Iterator[Frame | BadFrame]:
        patience_s = _OPENING_S
        while True:
            self._child.send(_NEXT)
            if not isinstance(frame := self._receive(patience_s), Frame | BadFrame):
                return
            yield frame
            patience_s = self._stall_s

    def _receive(self, patience_s: float) -> Any:
        """Return the child's reply, or None once asked to stop."""
        try:
            reply = self._child.receive(patience_s, self._stop)
        except ChildGone:
            raise SourceError(f"{self._description}: the capture process died. Check the source") from None
        if reply is None and not self._stop.is_set():
            raise SourceError(f"{self._description} sent nothing for {patience_s:g} s. Check its connection")
        return reply


class _Backlog:
    """A camera's frames that the caller has yet to fetch, and last of all its failure."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[float, Frame | BadFrame | SourceError]] = deque(maxlen=_BACKLOG_FRAMES)
        self._filled = threading.Condition()

    def put(self, reply: Frame | BadFrame | SourceError) -> None:
        with self._filled:
            self._waiting.append((time.monotonic(), reply))
            self._filled.notify()

    def take(self) -> Frame | BadFrame | SourceError:
        with self._filled:
            self._filled.wait_for(lambda: self._waiting)
            since_s, reply = self._waiting.popleft()
            if time.monotonic() - since_s > _BACKLOG_S:
                while self._waiting and not isinstance(self._waiting[0][1], SourceError):
                    _, reply = self._waiting.popleft()
            return reply


def _serve(link: Link, make_source: Callable[[], Source]) -> None:
    with make_source() as source:
        link.send(source.info)
        if source.info.live:
            _serve_camera(link, source)
            return
        for frame in source:
            link.commands.recv()
            link.send(frame)
    link.send(_END)


def _serve_camera(link: Link, camera: Source) -> None:
    """Read the camera until the caller is done, and answer the caller from other threads."""
    backlog, done = _Backlog(), threading.Event()
    requests: SimpleQueue[object] = SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                requests.put(link.commands.recv())
        done.set()

    def answer() -> None:
        with suppress(OSError):
            while requests.get():
                link.send(backlog.take())

    for job in (listen, answer):
        threading.Thread(target=job, daemon=True).start()
    try:
        for frame in camera:
            if done.is_set():
                return
            backlog.put(frame)
        raise SourceError(f"{camera.info.description} has ended its stream")
    except SourceError as error:
        backlog.put(error)
        done.wait()
