"""Trains a measuring network with AdamW, on whichever labels each frame has."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mien_models.maths.arrays import Float32, Floats
from mien_models.maths.projection import Projection
from mien_models.measure.network import AU_INTENSITIES, AU_LOGITS, EXPRESSION_LOGITS, OUTPUTS, Network
from mien_sensors.jit import kernel

_BATCH = 256
_AU_WEIGHT = 0.7
_INTENSITY_WEIGHT = 0.2


@dataclass(frozen=True)
class Schedule:
    hidden: tuple[int, ...] = (256, 128, 96)
    epochs: int = 12
    learning_rate: float = 2e-3
    weight_decay: float = 0.1
    # Real faces differ from the training set in ways that it can't show, so no one feature may be trusted.
    input_noise: float = 0.3
    dropout: float = 0.1
    # Features that carry over less well still: they get more noise, and are sometimes withheld altogether.
    doubtful: range = range(0)
    doubtful_noise: float = 0.7
    withheld: float = 0.25


def fit_network(features: Floats, targets: Float32, schedule: Schedule, seed: int) -> Network:
    """`targets` is (frames, OUTPUTS): class shares, presence and intensity, with NaN for unknown."""
    random = np.random.default_rng(seed)
    sample = features[random.choice(len(features), min(len(features), 20_000), replace=False)].astype(
        np.float32
    )
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    spread = np.maximum(spread, 1e-3 * np.median(spread) + 1e-6)
    widths = (features.shape[1], *schedule.hidden, OUTPUTS)
    parameters = []
    for inputs, outputs in pairwise(widths):
        parameters.append(random.standard_normal((inputs, outputs), np.float32) / math.sqrt(inputs))
        parameters.append(np.zeros(outputs, np.float32))
    moments = [np.zeros((2, parameter.size), np.float32) for parameter in parameters]
    # Drawing fresh noise would cost more than the network does.
    doubtful = np.isin(np.arange(widths[0]), schedule.doubtful)
    noise = random.standard_normal((8 * _BATCH, widths[0]), np.float32)
    noise *= np.where(doubtful, schedule.doubtful_noise, schedule.input_noise).astype(np.float32)
    gain = ~(doubtful & (random.random((8 * _BATCH, 1)) < schedule.withheld)) / spread
    noise -= mean * gain
    kept = (random.random((8 * _BATCH, max(schedule.hidden))) > schedule.dropout) / np.float32(
        1 - schedule.dropout
    )

    batches = math.ceil(len(features) / _BATCH)
    steps = schedule.epochs * batches
    for step in range(steps):
        if step % batches == 0:
            order = random.permutation(len(features))
        rows = order[step % batches * _BATCH :][:_BATCH]
        window = slice(first := random.integers(7 * _BATCH), first + len(rows))
        batch = features[rows].astype(np.float32) * gain[window] + noise[window]
        rate = schedule.learning_rate * min((step + 1) / (0.05 * steps), 1.02 - step / steps)
        for parameter, gradient, moment in zip(
            parameters, gradients(parameters, batch, targets[rows], kept[window]), moments, strict=True
        ):
            decay = schedule.weight_decay if parameter.ndim == 2 else 0.0
            _adamw(parameter.reshape(-1), gradient.reshape(-1), moment, rate, decay, step + 1)

    parameters[1] = parameters[1] - (mean / spread) @ parameters[0]
    parameters[0] = parameters[0] / spread[:, None]
    return Network(tuple(map(Projection, parameters[::2], parameters[1::2])))


def gradients(parameters: list[Float32], batch: Float32, targets: Float32, kept: Floats) -> list[Float32]:
    """Of the mean loss: cross-entropy for classes and presence, and Huber's loss for intensity."""
    activations, gates = [batch], []
    for matrix, offset in zip(parameters[:-2:2], parameters[1:-2:2], strict=True):
        summed = activations[-1] @ matrix + offset
        gates.append((summed > 0) * kept[:, : len(offset)])
        activations.append(summed * gates[-1])
    outputs = activations[-1] @ parameters[-2] + parameters[-1]

    error = np.empty_like(outputs)
    odds = np.exp(outputs[:, EXPRESSION_LOGITS] - outputs[:, EXPRESSION_LOGITS].max(axis=1, keepdims=True))
    error[:, EXPRESSION_LOGITS] = odds / odds.sum(axis=1, keepdims=True) - targets[:, EXPRESSION_LOGITS]
    error[:, AU_LOGITS] = _AU_WEIGHT * (
        0.5 + 0.5 * np.tanh(outputs[:, AU_LOGITS] / 2) - targets[:, AU_LOGITS]
    )
    error[:, AU_INTENSITIES] = _INTENSITY_WEIGHT * np.clip((outputs - targets)[:, AU_INTENSITIES], -1, 1)
    error = np.nan_to_num(error) / len(batch)

    found: list[Float32] = []
    for layer in reversed(range(len(activations))):
        found = [activations[layer].T @ error, error.sum(axis=0), *found]
        if layer:
            error = error @ parameters[2 * layer].T * gates[layer - 1]
    return found


@kernel
def _adamw(
    parameter: Float32, gradient: Float32, moments: Float32, rate: float, decay: float, step: int
) -> None:
    speed = np.float32(rate * math.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    shrink = np.float32(1 - rate * decay)
    first, second = moments[0], moments[1]
    for at in range(len(parameter)):
        # The tiny terms keep the moments of a dead unit out of the slow subnormal range.
        first[at] += np.float32(0.1) * (gradient[at] + np.float32(1e-20) - first[at])
        second[at] += np.float32(0.01) * (gradient[at] * gradient[at] + np.float32(1e-16) - second[at])
        parameter[at] = shrink * parameter[at] - speed * first[at] / np.sqrt(second[at])
