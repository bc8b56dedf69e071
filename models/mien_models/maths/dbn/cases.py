"""Labelled cases, and the counts N_ijk that every estimate and score is made of."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from mien_models.maths.arrays import Float64, Floats

Labels = NDArray[np.int8]  # (rows, nodes): 1 present, 0 absent, UNKNOWN
TimedLabels = tuple[Floats, Labels]  # rising seconds, and a row of labels for each
UNKNOWN = -1

# Across a longer gap between two labelled frames, nobody knows when a node switched.
_MAX_GAP_S = 0.25


class Cases:
    """Distinct rows of labels, with how often each was seen."""

    def __init__(self, labels: Labels) -> None:
        rows = np.ascontiguousarray(labels, np.int8)
        _, first, self._seen = np.unique(
            rows.view(f"V{rows.shape[1]}"), return_index=True, return_counts=True
        )
        self._columns = np.ascontiguousarray(rows[first].T)
        self.incomplete = frozenset(np.flatnonzero((rows == UNKNOWN).any(axis=0)).tolist())

    @classmethod
    def of_transitions(cls, sequences: Iterable[TimedLabels], nodes: int, step_s: float) -> "Cases":
        """Pair slices `step_s` apart, whatever the frame rate: node i, and at `nodes` + i its past."""
        pairs = [np.empty((0, 2 * nodes), np.int8)]
        for times_s, labels in sequences:
            if len(times_s) < 2:
                continue
            # Half a step off the frames, so that rounding can't decide which frame a slice shows.
            grid_s = np.arange(times_s[0] + step_s / 2, times_s[-1] + step_s, step_s)
            shown = np.searchsorted(times_s, grid_s, side="right") - 1
            lasts_s = np.diff(times_s, append=times_s[-1])
            usable = lasts_s[shown[:-1]] <= max(_MAX_GAP_S, 1.5 * step_s)
            pairs.append(np.hstack([labels[shown[1:]], labels[shown[:-1]]])[usable])
        return cls(np.concatenate(pairs))

    def counts(self, child: int, parents: Sequence[int], also_known: Iterable[int] = ()) -> Float64:
        """Count a family's states, (2 ** parents, 2), where all of it and `also_known` are known."""
        family = self._columns[[child, *parents]]
        known = self._columns[[child, *parents, *also_known]].min(axis=0) != UNKNOWN
        index = np.zeros(family.shape[1], np.int16)
        for bit, column in enumerate(family):
            index |= (column > 0).astype(np.int16) << bit
        counts = np.bincount(index, self._seen * known, 2 ** len(family))
        return counts.reshape(-1, 2).astype(np.float64)
