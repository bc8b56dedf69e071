"""Every HTTP error has one shape."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from mien.protocol.refusal import Refusal
from mien.protocol.text import valid_text


@dataclass(frozen=True)
class ErrorBody:
    """The cause of a refusal, and its remedy."""

    error: str


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "The request was refused, and `error` says why."},
    503: {"model": ErrorBody, "description": "The analysis is starting."},
}


def error_response(status: int, reason: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else headers
    return JSONResponse({"error": valid_text(reason)}, status, headers)


def handle_errors(app: FastAPI) -> None:
    """Make the app answer refusals, unknown routes and invalid parameters with an `ErrorBody`."""

    @app.exception_handler(Refusal)
    async def refused(_: Request, refusal: Refusal) -> JSONResponse:
        return error_response(refusal.status, refusal.reason)

    @app.exception_handler(HTTPException)
    async def unrouted(_: Request, error: HTTPException) -> JSONResponse:
        return error_response(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return error_response(422, f"{first['loc'][-1]}: {first['msg']}.")
