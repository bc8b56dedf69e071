"""Array types, and the checks that a model's parts run on themselves when they are made or loaded."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bool = NDArray[np.bool_]
UInt8 = NDArray[np.uint8]
Int32 = NDArray[np.int32]
Int64 = NDArray[np.int64]
Float32 = NDArray[np.float32]
Float64 = NDArray[np.float64]
Floats = NDArray[np.floating[Any]]


def require(condition: object, problem: str) -> None:
    """Raise a ValueError that states `problem` unless the condition holds."""
    if not condition:
        raise ValueError(problem)


def require_shape(name: str, array: NDArray[Any], *shape: int | None) -> None:
    """Check an array's shape. None stands for any length but zero."""
    fits = array.ndim == len(shape) and all(
        length > 0 if wanted is None else length == wanted
        for length, wanted in zip(array.shape, shape, strict=True)
    )
    expected = ", ".join("n" if wanted is None else str(wanted) for wanted in shape)
    require(fits, f"{name} has shape {array.shape}, not ({expected})")


def require_distributions(name: str, array: Floats) -> None:
    """Check that an array holds probability distributions along its last axis."""
    sums_to_one = np.allclose(array.sum(axis=-1), 1.0, atol=1e-4)
    require(sums_to_one and (array >= 0).all(), f"{name} must be non-negative and sum to one")


def require_indices(name: str, array: NDArray[np.integer[Any]], count: int) -> None:
    """Check that indices lie below `count`. Kernels don't, so every stored index is checked here."""
    require(((array >= 0) & (array < count)).all(), f"{name} must lie between 0 and {count - 1}")
