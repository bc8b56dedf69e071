"""The process behind an `IsolatedSource`: it reads the camera without ever waiting for the caller."""

import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from mien_sensors.errors import InputError, SourceError
from mien_sensors.frame import BadFrame, Frame
from mien_sensors.source import Source, SourceInfo

# Frames wait this long for a caller that is busy, which evens out bursts. After that the newest wins.
_BACKLOG_S = 0.25
_BACKLOG_FRAMES = 16
_ORPHAN_S = 0.5


class Backlog:
    """What the caller has yet to fetch. Only frames are ever dropped."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[float, Any]] = deque()
        self._filled = threading.Condition()

    def put(self, reply: SourceInfo | Frame | BadFrame | InputError) -> None:
        with self._filled:
            self._waiting.append((time.monotonic(), reply))
            if len(self._waiting) > _BACKLOG_FRAMES:
                del self._waiting[1]  # the first may be the source's description
            self._filled.notify()

    def take(self) -> object:
        with self._filled:
            self._filled.wait_for(lambda: self._waiting)
            since, reply = self._waiting.popleft()
            if time.monotonic() - since > _BACKLOG_S and not isinstance(reply, SourceInfo):
                while self._waiting and not isinstance(self._waiting[0][1], InputError):
                    _, reply = self._waiting.popleft()
            return reply


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C to the whole console
    # What a library prints must not land among the pickles.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    make_source = pickle.load(sys.stdin.buffer)
    backlog, closing = Backlog(), threading.Event()
    requests: SimpleQueue[None] = SimpleQueue()
    requests.put(None)
    threading.Thread(target=_listen, args=(requests, closing), daemon=True).start()
    threading.Thread(target=_answer, args=(requests, backlog, replies), daemon=True).start()
    try:
        _capture(make_source, backlog, closing)
    except InputError as error:
        backlog.put(error)
        closing.wait()
    os._exit(0)  # a driver's own clean-up can hang


def _capture(make_source: Callable[[], Source], backlog: Backlog, closing: threading.Event) -> None:
    with make_source() as source:
        backlog.put(source.info)
        for frame in source:
            if closing.is_set():
                return
            backlog.put(frame)
        raise SourceError(f"{source.info.description} has ended its stream")


def _listen(requests: SimpleQueue[None], closing: threading.Event) -> None:
    while os.read(0, 1):
        requests.put(None)
    # The caller has closed the source, or has died and can no longer kill this process.
    closing.set()
    time.sleep(_ORPHAN_S)
    os._exit(0)


def _answer(requests: SimpleQueue[None], backlog: Backlog, replies: IO[bytes]) -> None:
    with suppress(OSError):
        while True:
            requests.get()
            pickle.dump(backlog.take(), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()


if __name__ == "__main__":
    main()
