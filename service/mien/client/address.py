"""Where a server is, and what its refusals mean."""

import os
import re
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any, Self, TypeVar
from urllib.error import HTTPError
from urllib.parse import urlsplit

import orjson
from websockets.exceptions import InvalidStatus

from mien_sensors.errors import InputError

Answer = TypeVar("Answer")

CONNECT_TIMEOUT_S, CLOSE_TIMEOUT_S = 10.0, 0.5
FIRST_RETRY_S, LAST_RETRY_S = 0.25, 4.0
_URL = re.compile(r"(?P<prefix>.*?)(?:/v1/streams/(?P<stream>[^/]+)(?:/(?:events|ingest))?)?/*", re.DOTALL)


@dataclass(frozen=True, slots=True)
class ServerAddress:
    """A server's location, with the token and any stream that its URL names."""

    secure: bool
    server: str  # host, port and path prefix
    stream: str | None
    query: str
    token: str | None = field(repr=False)

    @classmethod
    def parse(cls, url: str, token: str | None, *token_variables: str) -> Self:
        """Read a server's URL, a stream's, or the dashboard link with its `#token=`."""
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            usable = parts.scheme in ("http", "https", "ws", "wss") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or "@" in parts.netloc or re.search(r"\s", url):
            raise InputError("Expected a server's URL with no password in it, such as http://127.0.0.1:8000.")
        path = _URL.fullmatch(parts.path)
        assert path is not None
        in_link = parts.fragment.partition("token=")[2]
        token = token or in_link or next(filter(None, map(os.environ.get, token_variables)), None)
        if token and not token.strip().isprintable():
            raise InputError("The token holds a line break or another control character.")
        secure = parts.scheme in ("https", "wss")
        return cls(
            secure, parts.netloc + path["prefix"], path["stream"], parts.query, token and token.strip()
        )

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    @property
    def local(self) -> bool:
        """Whether this is loopback, which a proxy can't reach, though it would see the token."""
        return re.match(r"(localhost|127\.[\d.]+|\[::1\])([:/]|$)", self.server) is not None

    @property
    def websocket_options(self) -> dict[str, Any]:
        return {
            "additional_headers": self.headers,
            "proxy": None if self.local else True,
            "compression": None,
            "open_timeout": CONNECT_TIMEOUT_S,
            "close_timeout": CLOSE_TIMEOUT_S,
        }

    def websocket_url(self, stream: str, endpoint: str) -> str:
        return f"{'wss' if self.secure else 'ws'}://{self.server}/v1/streams/{stream}/{endpoint}"

    def only_stream(self) -> str:
        """Ask the server for the name of its stream. Raises `InputError` unless it has exactly one."""
        names = self._ask("v1/streams", lambda streams: [stream["name"] for stream in streams])
        if len(names) != 1:
            raise InputError(f"Say which stream. {self.server} has {', '.join(names) or 'none'}.")
        return str(names[0])

    def hides_paths(self) -> bool:
        """Ask the server whether it keeps paths from its readers."""
        return self._ask("v1/access", lambda caller: bool(dict(caller).get("hides_paths")))

    def raise_if_refused(self, error: Exception) -> None:
        """Raise `InputError` for a refused token. Other errors, such as a proxy's 502, may pass."""
        if isinstance(error, InvalidStatus) and error.response.status_code in (401, 403):
            raise self._refusal(error.response.status_code, bytes(error.response.body)) from None

    def unreachable(self, error: Exception) -> ConnectionError:
        return ConnectionError(f"Can't reach Mien at {self.server}: {error}")

    def _ask(self, route: str, read: Callable[[Any], Answer]) -> Answer:
        request = urllib.request.Request(f"{'https' if self.secure else 'http'}://{self.server}/{route}")
        for name, value in self.headers.items():
            request.add_unredirected_header(name, value)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if self.local else None))
        try:
            with opener.open(request, timeout=CONNECT_TIMEOUT_S) as response:
                return read(orjson.loads(response.read()))
        except HTTPError as error:
            raise self._refusal(error.code, error.read()) from None
        except OSError as error:
            raise self.unreachable(error) from None
        except (HTTPException, ValueError, LookupError, TypeError):
            raise InputError(f"{self.server} doesn't answer as a Mien server does.") from None

    def _refusal(self, status: int, body: bytes) -> InputError:
        try:
            reason = str(orjson.loads(body)["error"])
        except (ValueError, LookupError, TypeError):
            reason = f"HTTP {status}."
        return InputError(f"{self.server} refused: {reason}")
