"""The one decorator for compiled kernels, and the array types that they take."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Sums may be reordered and fused, so that they vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: _Function) -> _Function:
    """Compile on first use, and cache on disk.

    Kernels are serial and release the GIL: threads go across sessions, because numba's own
    `parallel=True` can abort a threaded process.

    A kernel that another calls is inlined. Otherwise the call would go to whichever compiled copy was
    loaded first, and the copies round differently: results would depend on what was in the cache.
    """
    return _compile(function, nogil=True)


def brief_kernel(function: _Function) -> _Function:
    """A kernel that runs on every frame, for about ten microseconds. It keeps the GIL.

    Handing the GIL to another thread and getting it back takes longer than that.
    """
    return _compile(function, nogil=False)


def _compile(function: _Function, nogil: bool) -> _Function:
    compiler = numba.njit(cache=True, nogil=nogil, forceinline=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(_Function, compiler(function))


def inlined(function: _Function) -> _Function:
    """A piece of a kernel's inner loop: compiled into its callers, and not callable from Python.

    It cannot allocate. In return numba counts no references in it, which otherwise takes two atomic
    operations for each array that is passed on, and can cost ten times the arithmetic.
    """
    compiler = numba.njit(
        fastmath=_FAST_MATH,
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    return cast(_Function, compiler(function))
