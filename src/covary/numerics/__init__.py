"""Linear algebra, threads and vector maths."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

LOG_2PI = float(np.log(2 * np.pi))
