"""What every request passes on its way to a route: the path prefix, the access rules and the access log."""

import logging

from starlette.datastructures import MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.api.access import AccessRules
from mien.api.errors import error_response
from mien.protocol.refusal import Refusal

_SAFE_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

log = logging.getLogger(__name__)


class Guard:
    """Middleware that lets only admitted requests reach the app."""

    def __init__(self, app: ASGIApp, rules: AccessRules, prefix: str) -> None:
        self._app = app
        self._rules = rules
        self._prefix = prefix
        # CORS sits between the two checks: a preflight has no token, and a page must be able to read a 401.
        self._admitted = CORSMiddleware(
            self._with_token,
            allow_origins=rules.origins,
            allow_methods=("GET", "POST", "PUT", "DELETE"),
            allow_headers=("Authorization", "Content-Type"),
            allow_private_network=True,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] == "http":
            send = _finishing(scope, send)
            if scope["path"] == self._prefix:  # the dashboard's own links are relative
                return await RedirectResponse(f"{self._prefix}/")(scope, receive, send)
        # A proxy may pass the prefix on, or strip it.
        stripped = not scope["path"].startswith(f"{self._prefix}/")
        scope.update(root_path=self._prefix, path=(self._prefix if stripped else "") + scope["path"])
        try:
            self._rules.check_site(scope)
        except Refusal as refusal:
            return await _refuse(refusal, scope, receive, send)
        return await self._admitted(scope, receive, send)

    async def _with_token(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self._rules.check_token(scope, scope["path"].removeprefix(self._prefix))
        except Refusal as refusal:
            return await _refuse(refusal, scope, receive, send)
        return await self._app(scope, receive, send)


async def _refuse(refusal: Refusal, scope: Scope, receive: Receive, send: Send) -> None:
    """Answer with the refusal, and log it, since a browser hides a refused handshake from its page."""
    log.warning("Request refused", extra={**_describe(scope), "reason": refusal.reason})
    await error_response(refusal.status, refusal.reason)(scope, receive, send)


def _finishing(scope: Scope, send: Send) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in _SAFE_HEADERS.items():
                headers.setdefault(name, value)
            # Dashboards and probes poll, which would drown everything else.
            level = logging.DEBUG if scope["method"] in ("GET", "HEAD", "OPTIONS") else logging.INFO
            log.log(level, "Request", extra={**_describe(scope), "status": message["status"]})
        await send(message)

    return send_with_headers


def _describe(scope: Scope) -> dict[str, str | None]:
    """Describe a request without its query or any header, so that no token reaches the log."""
    client = scope.get("client")
    return {
        "method": scope.get("method", "WebSocket"),
        "path": scope["path"][:200],
        "client": client and client[0],
    }
