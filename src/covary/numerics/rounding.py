"""How many digits of a number are worth showing."""

import numpy as np


def decimal_places(scale: float, digits: int) -> int:
    """The places that show a positive `scale` to this many significant digits.

    >>> decimal_places(0.0271, 2), decimal_places(321, 2)
    (3, -1)
    """
    return digits - 1 - int(np.floor(np.log10(scale)))
