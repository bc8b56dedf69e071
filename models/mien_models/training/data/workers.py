"""Running many jobs through joblib, in order, with progress."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from joblib import Parallel, delayed

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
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
        """Threads share the features instead of copying them; decoding frames needs processes."""
        parallel = Parallel(max(min(self.count, len(items)), 1), prefer=prefer, return_as="generator")
        return list(self.track(parallel(map(delayed(job), items)), title, len(items)))
