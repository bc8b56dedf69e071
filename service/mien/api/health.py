"""Probes and metrics."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import REGISTRY, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from mien.api.access import AccessRules
from mien.pipeline.backend import Backend

_STREAM_METRICS = (
    (GaugeMetricFamily, "mien_fps", "fps", "Frames analysed per second"),
    (GaugeMetricFamily, "mien_source_fps", "source_fps", "Frames delivered by the source per second"),
    (GaugeMetricFamily, "mien_subscribers", "subscribers", "Subscribers to the stream's events"),
    (CounterMetricFamily, "mien_frames", "frames", "Frames analysed"),
    (CounterMetricFamily, "mien_dropped_frames", "dropped", "Frames skipped because analysis was behind"),
    (CounterMetricFamily, "mien_bad_frames", "errors", "Frames that couldn't be read or analysed"),
    (CounterMetricFamily, "mien_source_restarts", "restarts", "Attempts to reopen the source"),
)


@dataclass(frozen=True)
class Health:
    """The answer of /healthz."""

    status: Literal["ok"]


@dataclass(frozen=True)
class Readiness:
    """The answer of /readyz."""

    ready: bool
    reasons: list[str]


def probe_routes(backend: Backend, rules: AccessRules) -> APIRouter:
    router = APIRouter(tags=["health"])

    @router.head("/healthz", include_in_schema=False)
    @router.get("/healthz")
    async def health() -> Health:
        """The server is alive."""
        return Health("ok")

    @router.head("/readyz", include_in_schema=False)
    @router.get(
        "/readyz", responses={503: {"model": Readiness, "description": "Not ready, with the reasons."}}
    )
    async def readiness(request: Request, response: Response) -> Readiness:
        """The model is warm, and every configured source that hasn't ended gave a frame in the last 2 s."""
        reasons = backend.problems(with_names=rules.access(request.scope) != "none")
        response.status_code = 503 if reasons else 200
        return Readiness(not reasons, reasons)

    return router


def metrics_routes(backend: Backend) -> APIRouter:
    router = APIRouter(tags=["health"])
    streams = CollectorRegistry()
    streams.register(_StreamCollector(backend))

    @router.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """In Prometheus' text format."""
        return Response(
            generate_latest(streams) + generate_latest(REGISTRY), media_type=CONTENT_TYPE_PLAIN_0_0_4
        )

    return router


class _StreamCollector:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def collect(self) -> Iterator[Metric]:
        streams = self._backend.streams()
        yield GaugeMetricFamily("mien_ready", "1 if /readyz answers 200", value=not self._backend.problems())
        running = GaugeMetricFamily("mien_stream_up", "1 if the stream is running", labels=["stream"])
        for stream in streams:
            running.add_metric([stream.name], stream.state == "running")
        yield running
        for family, name, field, meaning in _STREAM_METRICS:
            metric = family(name, meaning, labels=["stream"])
            for stream in streams:
                metric.add_metric([stream.name], getattr(stream, field))
            yield metric
