"""Fine-tunes a network by growing a branch beside it, so that whatever isn't taught stays exactly as it was.

The branch reads the features and the network's hidden layers, and corrects some scores. It then becomes more
units of the same layers, which the old units never read, and so needs nothing new to run.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from mien_models.maths.arrays import Float32, Int64
from mien_models.maths.projection import Projection
from mien_models.measure.network import Network
from mien_models.training.fit.descent import best_device, import_torch, learning_rate_share
from mien_sensors.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

# Takes a batch's scores, then its targets.
Loss = Callable[["Tensor", "Tensor"], "Tensor"]

_WIDTH = 256
_BATCH = 128
_EPOCHS = 80
_FEWEST_STEPS, _MOST_STEPS = 200, 4000
_LEARNING_RATE = 2e-3
_WEIGHT_DECAY = 0.1
# In standard deviations. A thousand faces are soon learned by heart under less.
_FEATURE_NOISE, _HIDDEN_NOISE = 1.5, 2.0
_DROPOUT = 0.5
_NOISE_ROWS = 16 * _BATCH
# The old scores were learned on other faces, and are too sure of these.
_FIRST_GAIN = 0.3
# Corrections pass through rectifiers on their way, so they travel this far above zero.
_LIFT = 100.0


@dataclass(frozen=True)
class Branch:
    """A network that has grown a branch, and still has its old outputs."""

    network: Network
    columns: Int64  # the outputs that the scores started from
    scores: Projection  # of the network's embedding
    gains: Float32  # how much of those outputs is left in the scores

    def in_place(self) -> Network:
        """The network, with the scores in the place of the outputs that they started from."""
        *hidden, last = self.network.layers
        matrix, offset = last.matrix.copy(), last.offset.copy()
        matrix[:, self.columns], offset[self.columns] = self.scores.matrix, self.scores.offset
        kept, shortcut = np.ones(last.dimensions, np.float32), self.network.shortcut
        kept[self.columns] = self.gains
        shortcut = shortcut and Projection(shortcut.matrix * kept, shortcut.offset * kept)
        return replace(self.network, layers=(*hidden, Projection(matrix, offset)), shortcut=shortcut)


def grow_branch(
    network: Network, columns: Int64, features: Float32, targets: Float32, loss: Loss, seed: int
) -> Branch:
    """Train scores that start as these columns of the network's outputs."""
    head, *middle, last = network.layers
    start = Projection(last.matrix[:, columns], last.offset[columns])
    if network.mirror:
        features = np.vstack((features, network.mirror.of(features)), dtype=np.float32)
        targets = np.vstack((targets, targets))
    hidden = [features]
    for layer in network.layers[:-1]:
        hidden.append(np.maximum(layer.transform(hidden[-1]), 0, dtype=np.float32))
    old_scores = start.transform(hidden[-1])
    if network.shortcut:
        old_scores += network.shortcut.transform(features)[:, columns]
    first, onward, taps, gains = _train(hidden, old_scores, targets, loss, seed)

    layers = [Projection(np.hstack((head.matrix, first.matrix)), np.r_[head.offset, first.offset])]
    carried, lift = onward.matrix, 0.0
    for layer, tap in zip(middle, taps[:-1], strict=True):
        matrix = np.block([[layer.matrix, tap], [np.zeros((len(carried), layer.dimensions)), carried]])
        layers.append(_stored(matrix, np.r_[layer.offset, np.full(start.dimensions, _LIFT - lift)]))
        carried, lift = np.eye(start.dimensions, dtype=np.float32), _LIFT
    layers.append(Projection(np.pad(last.matrix, ((0, len(carried)), (0, 0))), last.offset))
    scores = _stored(
        np.vstack((gains * start.matrix + taps[-1], carried)), gains * start.offset + onward.offset - lift
    )
    try:
        return Branch(replace(network, layers=tuple(layers)), columns, scores, gains)
    except ValueError as error:
        problem = f"the base can't be fine-tuned once more: {error}"
        raise InputError(f"{problem}. Fine-tune the built-in model on all of the data at once") from error


def _stored(matrix: np.ndarray, offset: np.ndarray) -> Projection:
    return Projection(matrix.astype(np.float32), offset.astype(np.float32))


def _train(
    hidden: list[Float32], old_scores: Float32, targets: Float32, loss: Loss, seed: int
) -> tuple[Projection, Projection, list[Float32], Float32]:
    """Returns the branch's own two layers, its weights on each hidden layer, and the old scores' gains.

    Every random number comes from NumPy, so a seed means the same on any device.
    """
    torch, device, random = import_torch(), best_device(), np.random.default_rng(seed)

    def tensor(array: np.ndarray) -> "Tensor":
        return torch.tensor(array, dtype=torch.float32, device=device)

    inputs, widths, count = np.hstack(hidden), [layer.shape[1] for layer in hidden], old_scores.shape[1]
    own, others = slice(0, widths[0]), slice(widths[0], None)
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0)
    # Units that hardly ever fire must not be blown up, so each hidden layer has one scale.
    spread[others] = np.repeat([layer.std() + 1e-6 for layer in hidden[1:]], widths[1:])
    spread[own] = np.maximum(spread[own], 1e-3 * np.median(spread[own]) + 1e-6)
    inputs -= mean
    inputs /= spread
    noise = random.standard_normal((_NOISE_ROWS, len(mean)), np.float32)
    noise *= np.repeat((_FEATURE_NOISE, _HIDDEN_NOISE), (widths[0], sum(widths[1:])))
    kept = (random.random((_NOISE_ROWS, _WIDTH)) > _DROPOUT) / (1 - _DROPOUT)
    data, noises, masks = tensor(inputs), tensor(noise), tensor(kept)
    old, wanted = tensor(old_scores), tensor(targets)

    firsts = (
        random.normal(0, (3 * widths[0]) ** -0.5, (widths[0], _WIDTH)),
        np.zeros(_WIDTH),
        random.normal(0, (3 * _WIDTH) ** -0.5, (_WIDTH, count)),
        np.zeros(count),
        np.zeros((sum(widths[1:]), count)),
        np.full(count, _FIRST_GAIN),
    )
    weights = [tensor(values).requires_grad_() for values in firsts]
    into, into_offset, out, out_offset, taps, gains = weights
    # One number has to move as far as the many weights of a sum do together.
    groups = [
        {"params": [into, into_offset, out, taps], "weight_decay": _WEIGHT_DECAY, "pace": 1},
        {"params": [out_offset, gains], "weight_decay": 0.0, "pace": 20},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    steps = min(max(math.ceil(_EPOCHS * len(inputs) / _BATCH), _FEWEST_STEPS), _MOST_STEPS)
    for step in range(steps):
        rows = torch.from_numpy(random.integers(len(inputs), size=_BATCH)).to(device)
        window = slice(first := int(random.integers(_NOISE_ROWS - _BATCH)), first + _BATCH)
        batch = data[rows] + noises[window]
        units = torch.addmm(into_offset, batch[:, own], into).relu() * masks[window]
        scores = gains * old[rows] + torch.addmm(out_offset, units, out) + batch[:, others] @ taps
        optimiser.zero_grad()
        loss(scores, wanted[rows]).backward()
        for group in optimiser.param_groups:
            group["lr"] = group["pace"] * _LEARNING_RATE * learning_rate_share(step, steps)
        optimiser.step()

    # Training saw standardised inputs, and the stored network sees raw ones.
    into, into_offset, out, out_offset, taps, gains = (values.numpy(force=True) for values in weights)
    into, taps = into / spread[own, None], taps / spread[others, None]
    return (
        _stored(into, into_offset - mean[own] @ into),
        _stored(out, out_offset - mean[others] @ taps),
        np.split(taps, np.cumsum(widths[1:-1], dtype=int)),
        gains,
    )
