"""Running many jobs through joblib, in order, with progress."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from joblib import Parallel, delayed

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """So many threads or processes, and who is told of their progress."""

    count: int = 1
    # Passes the results on, given what they are and how many will come.
    track: Callable[[Iterator[Any], str, int], Iterable[Any]] = lambda results, _title, _total: results

    def map(
        self,
        job: Callable[[Item], Result],
        items: Sequence[Item],
        title: str,
        prefer: Literal["processes", "threads"] = "threads",
    ) -> list[Result]:
        """Run `job` on each item. Threads share the readings without copies; decoding needs processes."""
        count = max(min(self.count, len(items)), 1)
        # Without `max_nbytes`, large arrays would arrive read-only, which kernels refuse.
        parallel = Parallel(count, prefer=prefer, return_as="generator", max_nbytes=None)
        return list(self.track(parallel(map(delayed(job), items)), title, len(items)))

    def run(self, jobs: Sequence[Callable[[], Result]], title: str) -> list[Result]:
        """Run a few long jobs side by side, in processes."""
        return self.map(operator.call, jobs, title, "processes")
