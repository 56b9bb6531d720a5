"""How kernels are compiled.

Numba's cache notices an edit only in a kernel's own file, so after editing a kernel that is
called from another file, delete the ``__pycache__`` folders.

A call that passes arrays to a kernel with loops costs some 30 ns of reference counting, even
with ``inline="always"``: hand a helper a block of rows, not one row. An array that a kernel
returns to Python costs over a microsecond, so those that label single rows fill a given one.
"""

import warnings
from collections.abc import Callable
from typing import Any, cast

from numba import njit


def _can_cache() -> bool:
    """Numba tries the package's folder, then the user's cache, and raises if both are read-only."""
    try:
        njit(cache=True)(_can_cache)
    except RuntimeError:
        warnings.warn(
            "No folder can hold compiled code, so every run compiles anew; "
            "set NUMBA_CACHE_DIR to a writable folder.",
            stacklevel=2,
        )
        return False
    return True


_OPTIONS = {"cache": _can_cache(), "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with exact floating point, cached on disk, releasing the GIL."""
    return cast(Function, njit(**_OPTIONS)(function))


def fast_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. Infinity still works."""
    return cast(Function, njit(fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function))
