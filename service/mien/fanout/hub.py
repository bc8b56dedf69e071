"""One stream's subscribers. Each message is encoded once for every shape that someone asked for."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mien.fanout.subscriber import Interest, Subscriber, Watcher
from mien.protocol.messages import (
    PROTOCOL_VERSION,
    EpisodeMessage,
    FrameMessage,
    HelloMessage,
    StatusMessage,
    encode,
    select_fields,
)
from mien.protocol.refusal import Refusal

StreamMessage = FrameMessage | StatusMessage | EpisodeMessage


class Hub:
    """Hands a stream's messages to its readers, on the event loop. It never waits for any of them."""

    def __init__(self, status: StatusMessage) -> None:
        self.status = status
        self.on_watch: Callable[[bool], None] = lambda watched: None
        self._episodes: dict[str, EpisodeMessage] = {}
        self._subscribers: set[Subscriber] = set()
        self._watchers: set[Watcher] = set()

    @property
    def subscribers(self) -> int:
        return len(self._subscribers)

    @property
    def watched(self) -> bool:
        return bool(self._watchers)

    def hello(self) -> HelloMessage:
        episodes = list(self._episodes.values())
        return {**self.status, "type": "hello", "protocol": PROTOCOL_VERSION, "episodes": episodes}

    @contextmanager
    def subscribe(self, interest: Interest) -> Iterator[Subscriber]:
        subscriber = Subscriber(self.status["stream"], interest)
        subscriber.add_notice(encode(self.hello()).decode())
        self._subscribers.add(subscriber)
        try:
            yield subscriber
        finally:
            self._subscribers.remove(subscriber)

    @contextmanager
    def watch(self) -> Iterator[Watcher]:
        watcher = Watcher()
        self._watchers.add(watcher)
        try:
            if len(self._watchers) == 1:
                self.on_watch(True)
            yield watcher
        finally:
            self._watchers.remove(watcher)
            if not self._watchers:
                self.on_watch(False)

    def publish(self, message: StreamMessage) -> None:
        if message["type"] == "frame":
            self._publish_frame(message)
            return
        if message["type"] == "status":
            self.status = message
        elif message["event"] == "start":
            self._episodes[message["id"]] = message
        else:
            self._episodes.pop(message["id"], None)
        text = encode(message).decode()
        for subscriber in self._subscribers:
            if message["type"] in subscriber.interest.types:
                subscriber.add_notice(text)

    def publish_preview(self, picture: bytes) -> None:
        for watcher in self._watchers:
            watcher.show(picture)

    def close(self, reason: str, status: int = 410) -> None:
        """End every reader, which gets what is still queued for it and then this reason."""
        for reader in (*self._subscribers, *self._watchers):
            reader.close(Refusal(status, reason))

    def _publish_frame(self, message: FrameMessage) -> None:
        now_s = time.monotonic()
        texts: dict[frozenset[str] | None, str] = {}
        for subscriber in self._subscribers:
            if subscriber.wants_frame(now_s):
                fields = subscriber.interest.fields
                if fields not in texts:
                    texts[fields] = encode(select_fields(message, fields)).decode()
                subscriber.add_frame(texts[fields])
