"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise; NaN and infinity keep their meaning.
_RELAXED_ARITHMETIC = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile with Numba, cached on disk and free of the GIL, keeping the function's type."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=_RELAXED_ARITHMETIC, error_model="numpy")
    return cast(Function, compiler(function))
