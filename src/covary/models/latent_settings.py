"""Checks on the arguments that the GPLVM and the deep GP share."""

from typing import Any

import numpy as np

from covary.errors import InputError
from covary.kernels import RBF, Kernel, parse_kernel
from covary.solvers.base import require_count

MOST_INDUCING = 2000


def as_kernel(kernel: Any) -> Kernel:
    kernel = parse_kernel(kernel) if isinstance(kernel, str) else kernel
    if not isinstance(kernel, Kernel | None):
        raise InputError(f"kernel must come from covary.kernels, or be text, not {kernel!r}.")
    return kernel or RBF()


def as_count(name: str, value: Any, most: int, default: int | None = None) -> int:
    """Where there is a `default`, None stands for it."""
    if value is None and default is not None:
        return default
    require_count(name, value, most)
    return int(value)


def as_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
