"""Keeps starts and ends in pairs across a link that can fail, for the client and the gateway."""

from collections.abc import Iterable

from mien.protocol.messages import EpisodeMessage


class RelayedEpisodes:
    """Starts each episode once and ends it once. Each method returns the messages to pass on."""

    def __init__(self) -> None:
        self.time_s = 0.0  # of the latest frame, which is where an episode is cut
        self._open: dict[str, EpisodeMessage] = {}
        self._cut: set[str] = set()  # ended here, and perhaps still open at their source

    def relay(self, episode: EpisodeMessage) -> list[EpisodeMessage]:
        """Pass on an episode's message unless it is a repeat, after its start if that was missed."""
        key = episode["id"]
        if key in self._cut:
            return []
        if episode["event"] == "start":
            return [episode] if self._open.setdefault(key, episode) is episode else []
        if self._open.pop(key, None):
            return [episode]
        return [{**episode, "event": "start", "end": None, "reason": None}, episode]

    def resume(self, still_open: Iterable[EpisodeMessage]) -> list[EpisodeMessage]:
        """Catch up with the source's own list of open episodes."""
        starts = {episode["id"]: episode for episode in still_open}
        self._cut.intersection_update(starts)
        ends = [self._end(key) for key in list(self._open) if key not in starts]
        return ends + [start for key in starts if key not in self._open for start in self.relay(starts[key])]

    def interrupt(self) -> list[EpisodeMessage]:
        """End every open episode, because the link has failed."""
        self._cut.update(self._open)
        return [self._end(key) for key in list(self._open)]

    def _end(self, key: str) -> EpisodeMessage:
        start = self._open.pop(key)
        return {**start, "event": "end", "end": max(self.time_s, start["apex"]), "reason": "source_lost"}
