"""Ctrl-C and SIGTERM, for commands that have something to finish or to clear away."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_request(graceful: bool) -> Iterator[threading.Event]:
    """Catch both signals during the block: set the event if `graceful`, else raise KeyboardInterrupt."""
    requested = threading.Event()

    def on_signal(*_: object) -> None:
        if not graceful:
            raise KeyboardInterrupt
        requested.set()

    earlier = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield requested
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
