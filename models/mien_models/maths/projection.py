"""Context expansion, and PCA followed by LDA as one affine map."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float32, Float64, Floats, Int64, require, require_shape

# Rows that are made on demand, a block at a time, so that they are never all in memory.
Blocks = Callable[[], Iterable[Floats]]

_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Projection:
    """An affine map from features to fewer dimensions."""

    matrix: Float32  # (features, dimensions)
    offset: Float32  # (dimensions,)

    def __post_init__(self) -> None:
        require_shape("projection matrix", self.matrix, None, None)
        require_shape("projection offset", self.offset, self.dimensions)

    @property
    def features(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def dimensions(self) -> int:
        return int(self.matrix.shape[1])

    def transform(self, features: Floats) -> Floats:
        """Project one vector, or one in each row."""
        return np.asarray(features @ self.matrix + self.offset)


def expand_context(features: Floats, shifts: Sequence[int] = (-1, 0, 1)) -> Floats:
    """Put the rows at these distances side by side, repeating the first and the last beyond the ends."""
    rows = np.clip(np.arange(len(features))[:, None] + shifts, 0, len(features) - 1)
    return np.reshape(features[rows], (len(features), -1))


def principal_axes(
    features: Floats | Blocks, count: int, *, standardise: bool = False
) -> tuple[Float64, Float64]:
    """Find the mean and the (features, at most `count`) axes of most variance, leaving out flat ones."""
    from scipy.linalg import eigh  # slow to import, and serving never fits

    rows = sum(len(block) for block in _blocks(features))
    mean = np.sum([block.sum(axis=0, dtype=np.float64) for block in _blocks(features)], axis=0) / rows
    scatter = np.zeros((len(mean), len(mean)))
    for block in _blocks(features):
        centred = block - mean.astype(block.dtype)
        scatter += centred.T @ centred
    spread = np.sqrt(scatter.diagonal()) if standardise else np.ones(len(mean))
    spread = np.where(spread > 1e-6 * spread.max(), spread, np.inf)
    largest = (max(len(mean) - count, 0), len(mean) - 1)
    variances, axes = eigh(scatter / np.outer(spread, spread), subset_by_index=largest)
    require(variances[-1] > 0, "the features never change")
    scale = np.sqrt(rows) if standardise else 1.0
    return mean, (scale * axes / spread[:, None])[:, variances > 1e-7 * variances[-1]][:, ::-1]


def discriminant_axes(points: Floats, labels: Int64, count: int, shrinkage: float = 0.0) -> Float64:
    """Find Fisher's axes, best first and at most classes − 1, with unit variance within a class.

    `shrinkage` moves the within-class covariance that share of the way to a sphere.
    """
    _, members, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    require(len(sizes) > 1, "LDA needs at least two classes")
    centres = np.array([points[members == c].mean(axis=0, dtype=np.float64) for c in range(len(sizes))])
    residuals = points - centres[members]
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(points))
    variances = (1 - shrinkage) * variances + shrinkage * variances.mean()
    whiten = axes / np.sqrt(np.maximum(variances, 1e-9 * points.var(axis=0).max()))
    shares = sizes / sizes.sum()
    between = np.sqrt(shares)[:, None] * (centres - shares @ centres) @ whiten
    directions = np.linalg.svd(between, full_matrices=False)[2]
    return np.asarray(whiten @ directions[: min(count, len(sizes) - 1)].T, np.float64)


def fit_projection(
    features: Floats | Blocks,
    labels: Int64,
    *,
    principal: int,
    dimensions: int,
    shrinkage: float = 0.0,
    standardise: bool = False,
) -> Projection:
    """Fit PCA to `principal` axes, then LDA. `standardise` first brings mixed units to one scale."""
    mean, axes = principal_axes(features, principal, standardise=standardise)
    points = np.concatenate([block @ axes.astype(block.dtype) for block in _blocks(features)]) - mean @ axes
    matrix = axes @ discriminant_axes(points, labels, dimensions, shrinkage)
    return Projection(np.ascontiguousarray(matrix, np.float32), (-mean @ matrix).astype(np.float32))


def _blocks(features: Floats | Blocks) -> Iterable[Floats]:
    blocks = features() if callable(features) else np.array_split(features, 1 + len(features) // _BLOCK_ROWS)
    return (block.astype(np.result_type(block, np.float32), copy=False) for block in blocks)
