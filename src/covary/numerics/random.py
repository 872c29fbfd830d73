"""Seeds."""

from typing import Any

import numpy as np

from covary.errors import InputError


def generator(random_state: Any) -> np.random.Generator:
    """From whatever scikit-learn or NumPy accept as a seed."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    try:
        return np.random.default_rng(random_state)
    except TypeError, ValueError:
        raise InputError(
            f"random_state must be a whole number, a generator or None, not {random_state!r}."
        ) from None
