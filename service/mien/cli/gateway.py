"""`mien gateway`: one API and dashboard for the streams of every node."""

import asyncio
import socket
from contextlib import AsyncExitStack
from typing import Annotated

import typer

from mien.api.app import create_app
from mien.api.listener import announce, listen
from mien.api.options import ServerOptions
from mien.api.server import serving
from mien.cli import server_options as shared
from mien.cluster.broker import Broker
from mien.cluster.gateway import Gateway


def gateway(
    context: typer.Context,
    nats: Annotated[
        str, typer.Option(envvar="MIEN_NATS", metavar="URL", help="The broker that the nodes use.")
    ],
    host: shared.Host = shared.DEFAULT_HOST,
    port: shared.Port = shared.DEFAULT_PORT,
    public_url: shared.PublicUrl = None,
    allow_origin: shared.AllowOrigin = None,
    allow_host: shared.AllowHost = None,
    max_subscribers: shared.MaxSubscribers = shared.DEFAULT_MAX_SUBSCRIBERS,
    stuck_after_s: shared.StuckAfter = shared.DEFAULT_STUCK_AFTER_S,
    send_buffer_kb: shared.SendBuffer = shared.DEFAULT_SEND_BUFFER_KB,
    state_dir: shared.StateDir = None,
    log_format: shared.LogFormatOption = "text",
    log_level: shared.LogLevelOption = "info",
) -> None:
    """Serve the streams of every `mien serve --nats` node, named NODE--STREAM.

    Give all gateways the same MIEN_TOKEN and MIEN_READ_TOKEN, and any of them can take any request.
    """
    options, _ = shared.set_up(context)
    broker = Broker.parse(nats)
    with listen(options) as listener:
        asyncio.run(_run(broker, options, listener))


async def _run(broker: Broker, options: ServerOptions, listener: socket.socket) -> None:
    stop = shared.stop_signal()
    backend = Gateway(broker)
    async with AsyncExitStack() as web, backend.running():
        await web.enter_async_context(
            serving(create_app(backend, backend.models, options), listener, options)
        )
        announce(listener, options)
        await stop
