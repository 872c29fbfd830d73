"""Scalar functions that a compiled loop can vectorise. Calls into libm would stop that."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic, register_jitable


@intrinsic
def _float_from_bits(typing_context: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(numba.float64))

    return numba.float64(numba.int64), emit


# No "reassoc" here: it would merge the two halves of ln 2 and lose their extra digits.
@register_jitable(error_model="numpy", fastmath={"contract"}, forceinline=True)
def decay(x: float) -> float:
    """exp(-x) for x >= 0, to about one part in 1e15, and 0 past the range of normal floats."""
    bounded = min(x, 700.0)
    halvings = np.floor(bounded * 1.4426950408889634 + 0.5)
    r = halvings * 0.6931471803691238 - bounded + halvings * 1.9082149292705877e-10
    # Estrin's scheme: Horner's is one long chain, in which each step waits for the last.
    r2 = r * r
    r4 = r2 * r2
    low = (1 + r) + r2 * (1 / 2 + r * (1 / 6))
    middle = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040))
    high = (1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800 + r * (1 / 39916800))
    series = (low + r4 * middle) + r4 * r4 * (high + r4 * (1 / 479001600))
    scale = _float_from_bits((1023 - np.int64(np.int32(halvings))) << 52)
    return series * scale if x < 700.0 else 0.0
