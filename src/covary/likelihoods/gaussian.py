"""Normal noise."""

from typing import Any

from covary.parameters import Guess, Parametrised, parameter


class Gaussian(Parametrised):
    """y = f + normal noise of variance `noise`."""

    noise: Any = parameter(zero_if_fixed=True)

    def guesses(self, variance: float) -> list[Guess]:
        """For a target of this variance."""
        rivals = (1e-3 * variance, 0.4 * variance)
        return [Guess(0.05 * variance, spread=3.0, lowest=1e-10 * variance, rivals=rivals)]
