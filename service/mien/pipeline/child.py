"""A child process that the event loop can talk to, and kill, without ever blocking on it."""

import asyncio
import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler
from queue import SimpleQueue
from typing import Any, Self

from mien_sensors.errors import InputError

_SPAWN = multiprocessing.get_context("spawn")
_EXIT_WAIT_S = 0.5
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 1.0, 10.0


class ChildGone(Exception):
    """The process crashed, was killed or stopped answering."""


class Link:
    """The child's end. Any of its threads may send."""

    def __init__(self, commands: Connection, events: Connection) -> None:
        self.commands = commands
        self._events = events
        self._sending = threading.Lock()

    def send(self, event: object) -> None:
        with self._sending:
            self._events.send(event)


class Child:
    """Runs `entry(link, *args)`. The entry is named as `module:function`, so only the child imports it."""

    def __init__(self, entry: str, *args: object) -> None:
        for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
            os.environ.setdefault(name, "1")
        child_commands, commands = _SPAWN.Pipe(duplex=False)
        events, child_events = _SPAWN.Pipe(duplex=False)
        self._process = _SPAWN.Process(target=_run, args=(entry, child_commands, child_events, args))
        with child_commands, child_events:
            self._process.start()
        self.pid = self._process.pid
        self._inbox: asyncio.Queue[object] = asyncio.Queue()
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        loop = asyncio.get_running_loop()
        # Threads, because Windows' pipes can't join an event loop.
        threading.Thread(target=self._read, args=(events, loop), daemon=True).start()
        threading.Thread(target=self._write, args=(commands,), daemon=True).start()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._process.kill()
        self._outbox.put(None)
        # A process that is stuck in a driver may take any time to die, and must still be reaped.
        reaper = threading.Thread(target=self._process.join, daemon=True)
        reaper.start()
        await asyncio.to_thread(reaper.join, _EXIT_WAIT_S)

    def send(self, command: object) -> None:
        self._outbox.put(bytes(ForkingPickler.dumps(command)))

    async def receive(self, timeout_s: float | None) -> object:
        """The next event, or None after the time-out. An `InputError` in the child is raised here."""
        try:
            async with asyncio.timeout(timeout_s):
                event = await self._inbox.get()
        except TimeoutError:
            return None
        if isinstance(event, InputError | ChildGone):
            raise event
        return event

    def _read(self, events: Connection, loop: asyncio.AbstractEventLoop) -> None:
        with events, suppress(RuntimeError):  # the loop has closed
            with suppress(EOFError, OSError):
                while True:
                    loop.call_soon_threadsafe(self._inbox.put_nowait, events.recv())
            loop.call_soon_threadsafe(self._inbox.put_nowait, ChildGone("crashed or was killed"))

    def _write(self, commands: Connection) -> None:
        with commands, suppress(OSError):
            for data in iter(self._outbox.get, None):
                commands.send_bytes(data)


async def call_in_child(function: str, *args: object, timeout_s: float | None = None) -> Any:
    """Run `module:function` in a process of its own, which yields the CPU to live streams."""
    async with Child(f"{__name__}:_call") as child:
        child.send((function, args))
        if (answer := await child.receive(timeout_s)) is None:
            raise ChildGone(f"took more than {timeout_s:g} s")
        assert isinstance(answer, list)
        return answer[0]


def pauses() -> Iterator[float]:
    """Seconds to wait before each new attempt."""
    pause_s = _FIRST_PAUSE_S
    while True:
        yield pause_s
        pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)


def stop_resource_tracker() -> None:
    """multiprocessing's own helper process would outlive ours by a moment. Call this last."""
    if sys.platform != "win32" and not multiprocessing.active_children():
        resource_tracker._resource_tracker._stop()  # type: ignore[attr-defined]


def _run(entry: str, commands: Connection, events: Connection, args: tuple[object, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent decides
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    link = Link(commands, events)
    with suppress(BrokenPipeError, EOFError):  # the other end has gone, and the parent knows
        try:
            pkgutil.resolve_name(entry)(link, *args)
        except InputError as error:
            link.send(InputError(str(error)))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _call(link: Link) -> None:
    if sys.platform != "win32":
        os.nice(5)
    function, args = link.commands.recv()
    link.send([pkgutil.resolve_name(function)(*args)])
