"""A small convolutional network, run as one matrix product per layer."""

from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float32, require
from mien_models.maths.projection import Projection
from mien_sensors.jit import kernel

_MAX_LAYERS = 12
_MAX_WINDOW_PX = 7
_MAX_MULTIPLICATIONS = 50_000_000
# Keeps the sums of a network with wild weights finite.
_MAX_ACTIVATION = 1e4


@dataclass(frozen=True)
class Convolution:
    """One rectified layer, over a picture that is padded with zeros."""

    window_px: int
    stride_px: int
    weights: Projection  # from a window's rows, columns and channels, in that order

    def __post_init__(self) -> None:
        fits = 1 <= self.stride_px <= self.window_px <= _MAX_WINDOW_PX
        require(fits, f"a window is 1 to {_MAX_WINDOW_PX} pixels wide, and no narrower than its stride")

    @property
    def padding_px(self) -> int:
        return (self.window_px - 1) // 2

    def length_after(self, length_px: int) -> int:
        return (length_px + 2 * self.padding_px - self.window_px) // self.stride_px + 1


@dataclass(frozen=True)
class ConvNet:
    """Convolutions, then a rectified layer over all that is left, then a linear one."""

    shape: tuple[int, int, int]  # rows, columns and channels of a picture
    convolutions: tuple[Convolution, ...]
    hidden: Projection
    output: Projection

    def __post_init__(self) -> None:
        require(len(self.convolutions) <= _MAX_LAYERS, f"a network has at most {_MAX_LAYERS} convolutions")
        (rows, columns, channels), multiplications = self.shape, 0
        for layer in self.convolutions:
            fits = layer.weights.features == layer.window_px**2 * channels
            rows, columns = layer.length_after(rows), layer.length_after(columns)
            require(fits and rows > 0 and columns > 0, "a convolution's shape doesn't fit the layer before")
            channels = layer.weights.dimensions
            multiplications += rows * columns * layer.weights.matrix.size
        require(self.hidden.features == rows * columns * channels, "the hidden layer's shape doesn't fit")
        require(self.output.features == self.hidden.dimensions, "the output layer's shape doesn't fit")
        require(
            multiplications <= _MAX_MULTIPLICATIONS, "so large a convolutional network costs too much to run"
        )

    def run(self, pictures: Float32) -> tuple[Float32, Float32]:
        """Give the hidden layer and the outputs, a row for each of the (n, *shape) pictures."""
        require(pictures.shape[1:] == self.shape, f"the network takes pictures of shape {self.shape}")
        maps = np.ascontiguousarray(pictures, np.float32)
        for layer in self.convolutions:
            count, rows, columns, _ = maps.shape
            shape = count, layer.length_after(rows), layer.length_after(columns)
            windows = np.empty((*shape, layer.weights.features), np.float32)
            _unfold(maps, layer.window_px, layer.stride_px, layer.padding_px, windows)
            maps = _rectified(windows.reshape(-1, layer.weights.features), layer.weights).reshape(*shape, -1)
        hidden = _rectified(maps.reshape(len(maps), -1), self.hidden)
        return hidden, hidden @ self.output.matrix + self.output.offset


def _rectified(rows: Float32, weights: Projection) -> Float32:
    sums: Float32 = rows @ weights.matrix
    _offset_and_clip(sums, weights.offset)
    return sums


@kernel
def _offset_and_clip(sums: Float32, offset: Float32) -> None:
    for row in range(len(sums)):
        for at in range(len(offset)):
            sums[row, at] = min(max(sums[row, at] + offset[at], np.float32(0)), np.float32(_MAX_ACTIVATION))


@kernel
def _unfold(maps: Float32, window_px: int, stride_px: int, padding_px: int, windows: Float32) -> None:
    """Copy each window into a row of its own. One line of a window lies together in `maps`."""
    count, rows, columns, channels = maps.shape
    source, target = maps.reshape(-1), windows.reshape(-1)
    line, written = window_px * channels, 0
    for picture in range(count):
        for row in range(windows.shape[1]):
            for column in range(windows.shape[2]):
                left = column * stride_px - padding_px
                for down in range(window_px):
                    y = row * stride_px - padding_px + down
                    first, last = max(-left, 0) * channels, min(columns - left, window_px) * channels
                    if not 0 <= y < rows:
                        first = last = 0
                    start = ((picture * rows + y) * columns + left) * channels
                    # Unsigned, so that no check for negative indices stands in the way of vectorising.
                    for at in range(first):
                        target[np.uint64(written + at)] = 0
                    for at in range(first, last):
                        target[np.uint64(written + at)] = source[np.uint64(start + at)]
                    for at in range(last, line):
                        target[np.uint64(written + at)] = 0
                    written += line
