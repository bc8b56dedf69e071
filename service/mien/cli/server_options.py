"""What `serve` and `gateway` share: their options, the variables behind them, and stopping on a signal."""

import asyncio
import difflib
import logging
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from mien.api.options import READ_TOKEN_VARIABLE, TOKEN_VARIABLE, ServerOptions, Tokens
from mien.cli.interruption import on_stop_signals
from mien.cli.logs import LogFormat, LogLevel, configure_logs
from mien.models.state_folder import open_state_folder
from mien_sensors.errors import InputError

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8000
DEFAULT_MAX_SUBSCRIBERS = 2000
DEFAULT_STUCK_AFTER_S = 10.0
DEFAULT_SEND_BUFFER_KB = 64

log = logging.getLogger(__name__)


def _option(variable: str, panel: str, help: str, **more: Any) -> Any:
    return typer.Option(envvar=f"MIEN_{variable}", rich_help_panel=panel, help=help, **more)


Host = Annotated[
    str, _option("HOST", "Access", "The address to listen on. Off loopback, a token is required.")
]
Port = Annotated[int, _option("PORT", "Access", "0 takes any free port.", min=0, max=65535)]
PublicUrl = Annotated[
    str | None,
    _option("PUBLIC_URL", "Access", "The address that users open, behind a proxy. Sets the path prefix."),
]
AllowOrigin = Annotated[
    list[str] | None,
    _option("ALLOW_ORIGIN", "Access", "Admit the pages of a site, such as http://localhost:3000."),
]
AllowHost = Annotated[list[str] | None, _option("ALLOW_HOST", "Access", "Another DNS name of this server.")]
MaxSubscribers = Annotated[
    int, _option("MAX_SUBSCRIBERS", "Limits", "Over all streams, with previews.", min=1)
]
StuckAfter = Annotated[
    float, _option("STUCK_AFTER_S", "Limits", "Close a subscriber that reads nothing for this long.", min=0.1)
]
SendBuffer = Annotated[
    int, _option("SEND_BUFFER_KB", "Limits", "Each subscriber's socket buffer.", min=1, max=65536)
]
StateDir = Annotated[
    Path | None,
    _option("STATE_DIR", "Operation", "Keeps models and the token. Default: your user's state folder."),
]
LogFormatOption = Annotated[LogFormat, _option("LOG_FORMAT", "Operation", "Logs go to standard error.")]
LogLevelOption = Annotated[LogLevel, _option("LOG_LEVEL", "Operation", "debug adds every GET request.")]


def set_up(context: typer.Context) -> tuple[ServerOptions, Path]:
    """Start the logs, and return the shared options of the running command with its state folder."""
    given = context.params
    configure_logs(given["log_format"], given["log_level"])
    _warn_of_unknown_variables(context)
    state_dir = open_state_folder(given["state_dir"] and Path(given["state_dir"]))
    options = ServerOptions(
        host=given["host"],
        port=given["port"],
        tokens=Tokens.load(state_dir),
        public_url=given["public_url"],
        allowed_origins=tuple(given["allow_origin"] or ()),
        allowed_hosts=tuple(given["allow_host"] or ()),
        max_subscribers=given["max_subscribers"],
        stuck_after_s=given["stuck_after_s"],
        send_buffer_kb=given["send_buffer_kb"],
    )
    return options, state_dir


def _warn_of_unknown_variables(context: typer.Context) -> None:
    known = [
        TOKEN_VARIABLE,
        READ_TOKEN_VARIABLE,
        *(str(parameter.envvar) for parameter in context.command.params),
    ]
    for name in sorted(os.environ):
        # MIEN_DATA belongs to training and the tests.
        if name.upper().startswith("MIEN_") and name not in (*known, "MIEN_DATA"):
            meant = next(iter(difflib.get_close_matches(name.upper(), known, n=1, cutoff=0.8)), None)
            log.warning("Ignoring an unknown variable", extra={"variable": name, "did_you_mean": meant})


def quoted_list(context: typer.Context, parameter: str, values: Sequence[str] | None) -> list[str]:
    """Return a list option. One from a variable is split at spaces, except inside quotes."""
    source = context.get_parameter_source(parameter)
    if source is None or source.name != "ENVIRONMENT":
        return list(values or ())
    variable = f"MIEN_{parameter.upper()}"
    words = shlex.shlex(os.environ[variable], posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        return list(words)
    except ValueError:
        raise InputError(f"{variable} has a quotation mark that isn't closed.") from None


def stop_signal() -> asyncio.Future[None]:
    """Return a future that is done on SIGINT, SIGTERM or SIGHUP."""
    loop = asyncio.get_running_loop()
    stop: asyncio.Future[None] = loop.create_future()

    def finish() -> None:
        if not stop.done():
            stop.set_result(None)

    def request_stop() -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(finish)

    on_stop_signals(request_stop)
    return stop
