"""The connection to NATS. Each new one starts afresh, so that nothing stale is ever replayed."""

import asyncio
import logging
import random
import re
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import unquote

import nats.errors
from nats.aio.client import Client

from mien.cluster.cancelling import insist_on_cancelling
from mien_sensors.errors import InputError

RETRY_S = 0.5
_WATCH_EVERY_S = 0.1
_CLOSE_WITHIN_S = 0.3
_URL = re.compile(r"(nats://|tls://)(?:([^/?#]*)@)?((?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?)/?", re.I | re.A)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Broker:
    """A site's NATS servers. The credentials are kept apart, so that no library error can quote them."""

    servers: tuple[str, ...]
    credentials: dict[str, Any] = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        servers, logins = [], set()
        for url in text.split(","):
            match = _URL.fullmatch(url.strip())
            if not match or _port(match[3]) >= 2**16:
                raise InputError(
                    "--nats takes nats://[USER:PASSWORD@|TOKEN@]HOST[:PORT] or tls://, with commas between. "
                    "This one isn't shown, as it may hold a password. In one, write / as %2F and , as %2C."
                )
            servers.append(match[1].lower() + match[3])
            logins.add(match[2] or "")
        if len(logins - {""}) > 1:
            raise InputError("--nats: the servers of one cluster take the same credentials.")
        user, colon, password = map(unquote, max(logins).partition(":"))
        return cls(tuple(servers), {"user": user, "password": password} if colon else {"token": user or None})

    async def stay_connected(self, name: str, work: Callable[[Client], Coroutine[None, None, None]]) -> None:
        """Run `work` for as long as each connection lasts, until cancelled."""
        complaint = _Complaint(",".join(self.servers))
        while True:
            client = Client()
            try:
                await client.connect(
                    list(self.servers),
                    name=name,
                    error_cb=complaint.hear,
                    allow_reconnect=False,
                    max_reconnect_attempts=1,
                    reconnect_time_wait=0,
                    ping_interval=2,
                    no_echo=True,
                    **self.credentials,
                )
                await _while_connected(client, work(client), complaint)
            except nats.errors.NoServersError:
                pass  # each attempt has already been heard
            except Exception as error:  # whatever went wrong out there, this machine's cameras carry on
                await complaint.hear(error)
            finally:
                with suppress(OSError, nats.errors.Error):
                    await asyncio.wait_for(client.close(), _CLOSE_WITHIN_S)
            await asyncio.sleep(RETRY_S * random.uniform(0.5, 1.5))


class _Complaint:
    """Logs each cause once in an outage."""

    def __init__(self, servers: str) -> None:
        self._servers = servers
        self._heard: set[str] = set()

    async def hear(self, error: Exception) -> None:
        # A slow consumer's error names its subject, and would be new each time.
        cause = type(error).__name__ if isinstance(error, nats.errors.SlowConsumerError) else repr(error)
        if cause not in self._heard and len(self._heard) < 100:
            self._heard.add(cause)
            log.warning("Trouble with NATS", extra={"servers": self._servers, "cause": cause})

    def settled(self) -> None:
        self._heard.clear()
        log.info("Connected to NATS", extra={"servers": self._servers})


async def _while_connected(client: Client, work: Coroutine[None, None, None], complaint: _Complaint) -> None:
    task = asyncio.create_task(work)
    try:
        # A node that is turned away at once, as under a name in use, is still the same outage.
        if not (await asyncio.wait([task], timeout=RETRY_S))[0]:
            complaint.settled()
        while client.is_connected and not task.done():
            await asyncio.wait([task], timeout=_WATCH_EVERY_S)
        if task.done():
            task.result()
        raise client.last_error or nats.errors.ConnectionClosedError
    finally:
        insist_on_cancelling(task)
        await asyncio.gather(task, return_exceptions=True)


def _port(address: str) -> int:
    return int(match[1]) if (match := re.search(r":(\d+)$", address)) else 0
