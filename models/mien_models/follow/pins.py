"""Baselines that the user gave or captured. Unlike learned ones, they outlive a face id."""

from dataclasses import dataclass, field

from mien_models.maths.running_mean import RunningMean
from mien_models.measure.baseline import Baseline
from mien_models.observe.observer import Observation
from mien_models.observe.readings import VALUE_COUNTS, Reading
from mien_models.vocabulary import Input

# So that two faces of about one size don't trade a baseline back and forth.
_CLEARLY_LARGER = 1.3


class ReadingMeans:
    """The mean of the readings of a face that is known to be at rest."""

    def __init__(self) -> None:
        self._means: dict[Input, RunningMean] = {}

    def add(self, readings: dict[Input, Reading]) -> None:
        for name, reading in readings.items():
            self._means.setdefault(name, RunningMean(VALUE_COUNTS[name])).add(
                reading.values, reading.quality + 1e-3
            )

    def baseline(self) -> Baseline:
        return Baseline({name: mean.values() for name, mean in self._means.items()})


@dataclass(eq=False)
class _Pin:
    baseline: Baseline
    holder: int | None
    follows_largest: bool
    # Faces seen beside the holder are other people, and don't inherit the baseline.
    strangers: set[int] = field(default_factory=set)
    area_px: int = 0  # of the holder, when last seen

    def yields_to(self, rival_area_px: int, areas_px: dict[int, int]) -> bool:
        return self.holder is None or rival_area_px > _CLEARLY_LARGER * areas_px.get(
            self.holder, self.area_px
        )


class Pins:
    def __init__(self) -> None:
        self._pins: list[_Pin] = []

    def give(self, baseline: Baseline) -> None:
        """For the largest face, in place of every other pin."""
        self._pins = [_Pin(baseline, None, follows_largest=True)]

    def attach(self, baseline: Baseline, face_id: int) -> None:
        """For this face and, once it has gone, for the next to arrive."""
        self._pins = [pin for pin in self._pins if pin.holder not in (face_id, None)]
        self._pins.append(_Pin(baseline, face_id, follows_largest=False))

    def remove(self, face_id: int | None) -> None:
        """None removes them all."""
        self._pins = [pin for pin in self._pins if face_id is not None and pin.holder != face_id]

    def latest(self) -> Baseline | None:
        return self._pins[-1].baseline if self._pins else None

    def assign(self, seen: list[Observation], remembered: set[int]) -> dict[int, Baseline]:
        """The baseline of each face that holds one. `seen` is largest first."""
        areas = {face.id: face.box[2] * face.box[3] for face in seen}
        for pin in self._pins:
            pin.strangers &= remembered
            if pin.holder not in remembered:
                pin.holder = None
            held = {other.holder for other in self._pins if other is not pin}
            free = [face_id for face_id in areas if face_id not in held]
            if pin.holder not in areas:
                pin.holder = next((face_id for face_id in free if face_id not in pin.strangers), pin.holder)
            if free and pin.follows_largest and pin.yields_to(areas[free[0]], areas):
                pin.holder = free[0]
            if pin.holder in areas:
                pin.area_px = areas[pin.holder]
                pin.strangers = (pin.strangers | areas.keys()) - {pin.holder}
        return {pin.holder: pin.baseline for pin in self._pins if pin.holder is not None}
