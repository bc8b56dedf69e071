"""A camera in a process of its own, so that a driver that hangs or crashes can't take the caller with it.

The two processes exchange pickles over the child's standard streams. Unlike `multiprocessing`, this
doesn't run the caller's script again, and works from a daemonic process.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, Self

from mien_sensors.errors import InputError, SourceError
from mien_sensors.frame import BadFrame, Frame
from mien_sensors.source import Source, SourceInfo

_OPENING_S = 20.0
_CLOSING_S = 0.3
_NEXT = b"n"


class IsolatedSource:
    """Runs the live source that `make_source`, which must pickle, returns."""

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
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "mien_sensors.isolated_child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is the caller's to handle
        )
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin
        self._replies: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._collect_replies, args=(self._process.stdout,), daemon=True).start()
        try:
            # Through the pipe, since a command line would show a password to every user.
            self.info = self._ask(pickle.dumps(self._make_source), _OPENING_S)
            if self._stop.is_set():
                raise KeyboardInterrupt
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        try:
            with suppress(OSError):
                self._requests.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_CLOSING_S)
        finally:
            self._process.kill()
            with suppress(subprocess.TimeoutExpired):  # a process that is stuck in the kernel can't die
                self._process.wait(1.0)

    def __iter__(self) -> Iterator[Frame | BadFrame]:
        patience_s = _OPENING_S
        while frame := self._ask(_NEXT, patience_s):
            yield frame
            patience_s = self._stall_s

    def _ask(self, request: bytes, patience_s: float) -> Any:
        """The reply, or None once asked to stop."""
        with suppress(OSError):  # if the child is gone, the replies say so
            self._requests.write(request)
            self._requests.flush()
        # In short waits, which Ctrl-C ends on Windows too, and which a suspended laptop doesn't use up.
        for _ in range(round(patience_s / 0.1)):
            if self._stop.is_set():
                return None
            with suppress(Empty):
                reply = self._replies.get(timeout=0.1)
                if isinstance(reply, InputError):
                    raise reply
                return reply
        raise SourceError(f"{self._description} sent nothing for {patience_s:g} s. Check its connection")

    def _collect_replies(self, pipe: IO[bytes]) -> None:
        """In a thread, because a child that freezes within a message would block the reader for ever."""
        with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(pipe))
        self._replies.put(SourceError(f"{self._description}: the capture process died. Check the camera"))
