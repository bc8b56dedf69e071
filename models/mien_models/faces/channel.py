"""One input's share of one face: its baseline, and the evidence that its readings give the filters."""

from dataclasses import dataclass

import numpy as np

from mien_models.actions.evidence import Appearance, Evidence, RestingAppearance
from mien_models.arrays import Float32, Float64
from mien_models.faces.baseline_learner import BaselineLearner
from mien_models.faces.expression import Context
from mien_models.faces.features import Neutral
from mien_models.faces.readings import GABOR, GEOMETRY, SHAPE_2D, SHAPE_3D, VALUE_COUNTS, YAW, Reading
from mien_models.model import LiveModel
from mien_models.network import AU_INTENSITIES, AU_LOGITS
from mien_models.vocabulary import BaselineState, Input

_LONGEST_CONTEXT_GAP_S = 1.0


@dataclass(frozen=True, slots=True)
class Measured:
    log_likelihoods: Float64  # of the expression HMM's states
    weight: float  # what they count for
    actions: Evidence
    population: Float32 | None  # the population network's outputs, where a baseline is being learned
    personal: Float32 | None


class Channel:
    def __init__(self, name: Input, model: LiveModel) -> None:
        self._name = name
        self.forget()
        self.set_model(model)

    def set_model(self, model: LiveModel) -> None:
        self._model = model
        self._features, self._part = model.inputs[self._name]
        self._context = Context()
        self._last: tuple[float, bool] | None = None

    def forget(self) -> None:
        self.pinned: Neutral | None = None
        self._learner = BaselineLearner(VALUE_COUNTS[self._name])

    @property
    def neutral(self) -> Neutral | None:
        return self.pinned or self._learner.neutral

    @property
    def state(self) -> BaselineState:
        return "personal" if self.pinned else self._learner.state

    def measure(self, reading: Reading, time_s: float) -> Measured:
        neutral = self.neutral
        population = personal = None
        if not self.pinned:
            measurer, features = self._part.population, self._features.population(reading.values)
            embedding, population = measurer.network.run(features)
            outputs = population
        if neutral:
            measurer, features = self._part.personal, self._features.personal(reading.values, neutral)
            embedding, personal = measurer.network.run(features)
            outputs = personal
        # The two measurers' spaces are unrelated, so context doesn't carry from one to the other.
        elapsed_s = time_s - self._last[0] if self._last and self._last[1] == bool(neutral) else None
        if elapsed_s is not None and not 0 <= elapsed_s <= _LONGEST_CONTEXT_GAP_S:
            elapsed_s = None
        self._last = time_s, bool(neutral)
        reader = measurer.expression
        log_likelihoods = reader.log_likelihoods(
            np.concatenate((embedding, features)), self._context, elapsed_s
        )
        actions = self._action_evidence(reading, outputs, neutral)
        return Measured(log_likelihoods, reader.weight * reading.quality, actions, population, personal)

    def learn(self, reading: Reading, measured: Measured, elapsed_s: float, at_rest: bool) -> None:
        if measured.population is not None:
            self._learner.step(
                reading, elapsed_s, at_rest, measured.population, measured.personal, self._compare
            )

    def _compare(self, values: Float32, neutral: Neutral) -> Float32:
        return self._part.personal.network.run(self._features.personal(values, neutral))[1]

    def _action_evidence(self, reading: Reading, outputs: Float32, neutral: Neutral | None) -> Evidence:
        appearance = resting = None
        if self._name == "color":
            values, used = reading.values, self._model.actions.gabor_indices
            shape_2d = np.reshape(values[SHAPE_2D], (-1, 2))
            appearance = Appearance(values[GEOMETRY], values[GABOR][used], shape_2d, float(values[YAW]))
            if neutral:
                values = neutral.values
                resting = RestingAppearance(
                    values[GEOMETRY], values[GABOR][used], values[SHAPE_3D].reshape(-1, 3)
                )
        return Evidence(
            reading.quality, bool(neutral), outputs[AU_LOGITS], outputs[AU_INTENSITIES], appearance, resting
        )
