"""Who may do what. A route that isn't named here needs the full token."""

import re
import secrets
import socket
from typing import Literal
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers
from starlette.types import Scope

from mien.api.options import (
    READ_TOKEN_VARIABLE,
    TOKEN_VARIABLE,
    ServerOptions,
    is_address,
    is_loopback,
    origin_of,
)
from mien.protocol.refusal import Refusal

Access = Literal["none", "read", "full"]

SUBPROTOCOL = "mien"
TOKEN_SUBPROTOCOL = "bearer."

# These show only what is in the package, or whether the server is up.
_OPEN_ROUTES = re.compile(
    r"/(|healthz|readyz|docs|openapi\.json|v1/(access|schema|columns)|(static|docs-static)/.*)"
)
_READ_ROUTES = re.compile(r"/v1/streams(/[^/]+/events)?")
_PROXY_HEADERS = re.compile(r"forwarded|via|x-forwarded-.*|.*-(real|client|connecting)-ip")


class AccessRules:
    """Judges a request by its Host, its Origin and its token."""

    def __init__(self, options: ServerOptions) -> None:
        self._options = options
        addresses = filter(None, (*options.allowed_origins, options.public_url))
        self.origins = [origin for address in addresses if (origin := origin_of(address))]
        machine = socket.gethostname()
        public = urlsplit(options.public_url or "").hostname
        names = ("localhost", options.host, machine, f"{machine}.local", public, *options.allowed_hosts)
        self._hosts = {name.lower() for name in names if name}

    def check_site(self, scope: Scope) -> None:
        """Refuse pages from elsewhere, and those whose own name was made to resolve to this machine."""
        headers = Headers(scope=scope)
        host = _host_name(headers)
        if host not in self._hosts and not is_address(host):
            raise Refusal(
                403,
                f"The Host {host[:80]!r} is not a name of this server. If it should be, start Mien with "
                "--allow-host, or behind a proxy with --public-url.",
            )
        own = [origin_of(f"{scheme}://{headers.get('host', '')}") for scheme in ("http", "https")]
        for origin in headers.getlist("origin"):
            if origin not in own and origin not in self.origins:
                raise Refusal(
                    403,
                    f"The Origin {origin[:80]!r} may not use this server. To admit that page, start Mien "
                    "with --allow-origin.",
                )

    def access(self, scope: Scope) -> Access:
        """Say what a request may do. One from this machine may need no token."""
        headers = Headers(scope=scope)
        proxied = any(map(_PROXY_HEADERS.fullmatch, headers)) or not is_loopback(_host_name(headers))
        if not (proxied or self._options.always_needs_token):
            return "full"
        tokens, offered = self._options.tokens, _offered_token(scope, headers).encode()
        if secrets.compare_digest(offered, tokens.full.encode()):
            return "full"
        return "read" if tokens.read and secrets.compare_digest(offered, tokens.read.encode()) else "none"

    def check_token(self, scope: Scope, route: str) -> None:
        """Refuse a request whose token isn't good for this route."""
        if _OPEN_ROUTES.fullmatch(route) or (access := self.access(scope)) == "full":
            return
        if access == "none":
            raise Refusal(
                401,
                f"A valid token is needed, as `Authorization: Bearer TOKEN`. It is {TOKEN_VARIABLE}, or else "
                "the file `token` in the server's state folder.",
            )
        if not _READ_ROUTES.fullmatch(route):
            raise Refusal(403, f"{READ_TOKEN_VARIABLE} grants only events and the stream list.")


def _host_name(headers: Headers) -> str:
    # Only a client that is no browser, such as a load balancer's probe, can leave the header out.
    return re.sub(r":\d*$", "", headers.get("host", "localhost")).lower().removeprefix("[").removesuffix("]")


def _offered_token(scope: Scope, headers: Headers) -> str:
    for subprotocol in scope.get("subprotocols", ()):
        if subprotocol.startswith(TOKEN_SUBPROTOCOL):
            return unquote(subprotocol.removeprefix(TOKEN_SUBPROTOCOL))
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
