"""A request that can't be granted."""


class Refusal(Exception):
    """Over HTTP it is an error with this status; a WebSocket closes with 4000 plus the status."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(status, reason)
        self.status = status
        self.reason = reason

    def __str__(self) -> str:
        return self.reason
