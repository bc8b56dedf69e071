"""Whom a simulated person takes after: a blend of portraits, and a smile."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mien_models.maths.arrays import Float32, Float64
from mien_models.simulation.people.controls import INDEX
from mien_models.simulation.people.london import Split
from mien_models.simulation.people.portraits import Portrait

# A fainter smile than this says too little about a full one.
_CLEAR_SMILE = 0.35


@dataclass(frozen=True, slots=True, eq=False)
class Likeness:
    """The portraits that a person's skin, proportions and smile come from."""

    portraits: tuple[Portrait, ...]
    shares: Float64  # sum to one
    smilers: tuple[Portrait, ...]  # whose smiles are averaged

    @classmethod
    def draw(cls, rng: np.random.Generator, portraits: tuple[Portrait, ...], split: Split) -> "Likeness":
        allowed = [portrait for portrait in portraits if portrait.split == split]
        # Dark skin is rare among the sitters, so it is drawn more often.
        chances = np.array([2.0 if portrait.skin[::16, ::16].mean() < 85 else 1.0 for portrait in allowed])
        chosen = tuple(allowed[i] for i in rng.choice(len(allowed), 2, p=chances / chances.sum()))
        other = rng.uniform(0, 0.5) * (rng.random() < 0.6)
        clear = _smiling_clearly(allowed)
        smiler = clear[rng.integers(len(clear))]
        own_smile = rng.random() < 0.6 and chosen[0] in clear
        return cls(chosen, np.array([1 - other, other]), (chosen[0] if own_smile else smiler,))

    @classmethod
    def of_everyone(cls, portraits: tuple[Portrait, ...], split: Split) -> "Likeness":
        """Blend all of a split's portraits evenly, into a face that is nobody's."""
        allowed = [portrait for portrait in portraits if portrait.split == split]
        return cls(tuple(allowed), np.full(len(allowed), 1 / len(allowed)), tuple(_smiling_clearly(allowed)))

    def blend(self, values: list[ArrayLike]) -> Float32:
        """Average values, one for each portrait, by the portraits' shares."""
        return np.tensordot(self.shares.astype(np.float32), np.array(values, np.float32), 1)

    def full_smile(self, values: list[ArrayLike]) -> Float32:
        """Average values, one for each smiler, and scale them to about AU12 at full strength."""
        reach = np.mean([smiler.smile_controls[INDEX["AU12"]] for smiler in self.smilers])
        return np.asarray(np.array(values).mean(axis=0) / max(reach, 0.6), np.float32)


def _smiling_clearly(portraits: list[Portrait]) -> list[Portrait]:
    return [p for p in portraits if p.smile_controls[INDEX["AU12"]] >= _CLEAR_SMILE] or portraits
