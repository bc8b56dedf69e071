"""nats-py swallows a cancellation that arrives while it waits for a stuck broker, so ours are repeated."""

import asyncio

from mien.pipeline.tasks import Tasks

_AGAIN_AFTER_S = 0.5


def insist_on_cancelling(task: asyncio.Task[None]) -> None:
    """Cancel a task again and again until it has ended."""
    if task.cancel():
        task.get_loop().call_later(_AGAIN_AFTER_S, insist_on_cancelling, task)


class NatsTasks(Tasks):
    """Background tasks that end when cancelled, even inside nats-py."""

    async def cancel(self) -> None:
        # A failure that comes now is the broken connection, which is reported elsewhere.
        self.failure.add_done_callback(asyncio.Future.exception)
        for task in self._running:
            insist_on_cancelling(task)
        await asyncio.gather(*self._running, return_exceptions=True)
