"""A request that can't be granted."""


class Refusal(Exception):
    """Refuses a request: over HTTP with this status, and on a WebSocket by closing with 4000 plus it."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(status, reason)
        self.status = status
        self.reason = reason

    def __str__(self) -> str:
        return self.reason
