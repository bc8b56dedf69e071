"""Connections that aren't WebSockets. Anyone can open one without a token, so they are few and brief."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

IDLE_FOR_S = 10.0
MAX_CONNECTIONS = 1024
_MIN_CONNECTIONS = 16
FILES_EACH = 2  # its socket, and the file that it may be being sent

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Visit:
    being_served: Callable[[], bool]
    timer: asyncio.TimerHandle


class Lobby:
    """Closes the connections that keep the server waiting: after a while, or at once to make room."""

    def __init__(self, free_files: Callable[[], int]) -> None:
        """`free_files` says how many file descriptors all of these connections may have just now."""
        self._free_files = free_files
        self._visits: dict[asyncio.WriteTransport, _Visit] = {}  # the longest wait first

    def __len__(self) -> int:
        return len(self._visits)

    def enter(self, transport: asyncio.WriteTransport, being_served: Callable[[], bool]) -> None:
        """Take in a new connection. While it is `being_served`, the wait is not its fault."""
        self._start_wait(transport, being_served, unsent_bytes=0)
        room = max(_MIN_CONNECTIONS, min(MAX_CONNECTIONS, self._free_files() // FILES_EACH))
        while len(self._visits) > room:
            log.warning("Too many connections; closing the one that has been idle longest")
            self._close(
                next((one for one, visit in self._visits.items() if not visit.being_served()), transport)
            )

    def renew(self, transport: asyncio.WriteTransport) -> None:
        """Start a connection's time afresh, because it has got somewhere. A few more bytes don't count."""
        if visit := self._visits.get(transport):
            self.leave(transport)
            self._start_wait(transport, visit.being_served, transport.get_write_buffer_size())

    def leave(self, transport: asyncio.WriteTransport) -> None:
        if visit := self._visits.pop(transport, None):
            visit.timer.cancel()

    def _start_wait(
        self, transport: asyncio.WriteTransport, being_served: Callable[[], bool], unsent_bytes: int
    ) -> None:
        timer = asyncio.get_running_loop().call_later(IDLE_FOR_S, self._time_up, transport, unsent_bytes)
        self._visits[transport] = _Visit(being_served, timer)

    def _time_up(self, transport: asyncio.WriteTransport, unsent_bytes: int) -> None:
        downloading = transport.get_write_buffer_size() != unsent_bytes
        if downloading or self._visits[transport].being_served():
            self.renew(transport)
        else:
            self._close(transport)

    def _close(self, transport: asyncio.WriteTransport) -> None:
        self.leave(transport)
        transport.abort()  # `close` would wait for ever for a client that doesn't read
