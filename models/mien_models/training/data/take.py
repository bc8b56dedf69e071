"""The one record of a labelled recording, whether it was filmed, photographed or simulated."""

from dataclasses import dataclass

from mien_models.measure.baseline import Baseline
from mien_models.training.data.datasets.coding import Coding
from mien_models.training.data.readings import Readings


@dataclass(frozen=True, eq=False)
class Take:
    """A recording's readings, with all that is known about them."""

    readings: Readings
    subject: str
    label: str | None = None  # the class that the whole take shows, usually between rest at either end
    coding: Coding | None = None  # one row per row of the readings
    name: str = ""  # its path within the data set
    stills: bool = False  # the frames are unrelated pictures of the subject
    rest_rows: int = 0  # so many at the start are meant as the subject's baseline
    neutral: Baseline | None = None  # the subject's baseline; the recipe finds one where none is given

    def __len__(self) -> int:
        return len(self.readings)

    @property
    def classes(self) -> set[str]:
        """Every class that the take, or any one of its frames, is labelled with."""
        labels = {self.label, *(self.coding.labels.tolist() if self.coding else ())}
        return {label for label in labels if label is not None}
