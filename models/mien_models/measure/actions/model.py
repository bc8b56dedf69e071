"""The facial action model of Tong, Chen and Ji, as it is stored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien_models.maths.arrays import Float64, Int32, require, require_shape
from mien_models.maths.dbn.filter import ClusterFilter
from mien_models.maths.dbn.network import Dbn
from mien_models.maths.dbn.plan import Plan
from mien_models.measure.actions.appearance import AppearanceModel
from mien_models.measure.actions.measurement import ActionInput, Crosstalk
from mien_models.vocabulary import AU_NAMES, Input

# A step costs up to 4 ** size per cluster.
MAX_CLUSTER_AUS = 8


@dataclass(frozen=True)
class ActionModel:
    """The DBN of the AUs, with all that turns each input's measurements into evidence for it."""

    aus: tuple[str, ...]
    network: Dbn
    inputs: dict[Input, ActionInput]
    fusion: Float64  # (3, AUs), as `fuse` takes them
    crosstalk: Crosstalk
    appearance: AppearanceModel | None  # there when colour is an input

    def __post_init__(self) -> None:
        count = len(self.aus)
        require(len(set(self.aus) & set(AU_NAMES)) == count, "the AUs must differ and be among Mien's")
        require(len(self.network.static) == count, "the network needs one node per AU")
        affordable = max(map(len, self.network.clusters)) <= MAX_CLUSTER_AUS
        require(affordable, f"a cluster has at most {MAX_CLUSTER_AUS} AUs")
        require_shape("the fusion weights", self.fusion, 3, count)
        require_shape("the crosstalk's gains", self.crosstalk.gains, count)
        for measured in self.inputs.values():
            require_shape("an input's visible AUs", measured.sees, count)
        has_color = "color" in self.inputs
        require(
            has_color == (self.appearance is not None), "colour needs an appearance model, and only colour"
        )
        if self.appearance is not None:
            self.appearance.require_aus(count)

    @property
    def gabor_indices(self) -> Int32:
        """The only responses of the Gabor bank that need computing, in rising order."""
        return np.empty(0, np.int32) if self.appearance is None else self.appearance.gabor_indices

    def visible(self, name: Input) -> tuple[str, ...]:
        """List the AUs that an input can see. From that input alone, the others are null."""
        if name not in self.inputs:
            return ()
        return tuple(au for au, seen in zip(self.aus, self.inputs[name].sees, strict=True) if seen)

    @cached_property
    def plan(self) -> Plan:
        components = () if self.appearance is None else self.appearance.components
        return Plan.of(self.network, [component.aus for component in components])

    @cached_property
    def prior_log_odds(self) -> Float64:
        """Each AU's log-odds before any evidence."""
        chances = ClusterFilter(self.plan).marginals
        return np.asarray(np.log(chances / (1 - chances)))
