"""The Numba decorators of the fitter's kernels."""

from typing import Any

import numba
from numba.extending import register_jitable

# Sums may be reordered for vectorization, but NaN semantics are kept: NaN fails every comparison.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}
kernel = numba.njit(cache=True, nogil=True, **_OPTIONS)
# These two are compiled only into their callers, which shortens the first compilation.
subroutine = register_jitable(**_OPTIONS)
inlined = numba.njit(inline="always", **_OPTIONS)
