"""Prometheus metrics that are counted as they happen. Those of the stream list are read when scraped."""

from prometheus_client import Counter, Histogram

STAGES = ("queue", "analysis", "publish", "total")

STAGE_SECONDS = Histogram(
    "mien_stage_seconds",
    "Time per frame: waiting in the ring, in analysis, on its way to the subscribers' queues, and in all",
    ("stream", "stage"),
    buckets=(0.0005, 0.001, 0.002, 0.003, 0.005, 0.0075, 0.01, 0.015, 0.025, 0.05, 0.1, 0.25, 1.0),
)
SUBSCRIBER_DROPS = Counter(
    "mien_subscriber_dropped_frames", "Frames lost by subscribers that read too slowly"
)
STUCK_SUBSCRIBERS = Counter("mien_stuck_subscribers", "Subscribers closed because they stopped reading")
WORKER_RESTARTS = Counter("mien_worker_restarts", "Analysis workers replaced after a crash or a hang")
