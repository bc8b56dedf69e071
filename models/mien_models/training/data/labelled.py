"""A take with what is known about it."""

from dataclasses import dataclass

from mien_models.training.data.datasets.coding import Coding
from mien_models.training.data.takes import Take


@dataclass(frozen=True, eq=False)
class Labelled:
    take: Take
    subject: str
    label: str | None = None  # the class that the take shows, usually between rest at either end
    coding: Coding | None = None  # one row per row of the take
