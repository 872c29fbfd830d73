"""A kernel's and a noise's parameters as one vector, with the regressor's priors and bounds."""

import numpy as np

from covary.inference.beliefs import Beliefs
from covary.inference.process import Process, Rows
from covary.inference.space import Space
from covary.kernels import Kernel
from covary.likelihoods import Gaussian
from covary.numerics import Array, Mask
from covary.parameters import Param


class Hyperparameters:
    """For a function of the points X, which is observed with about this variance."""

    def __init__(self, kernel: Kernel, noise: Param | None, X: Array, variance: float) -> None:
        X = np.hstack([X[:, :2000]] * 2)
        y = np.sqrt(variance) * np.resize([1.0, -1.0], X.shape[1])
        self.space = Space(Process(kernel, Gaussian(noise)))
        self.beliefs = Beliefs(self.space, Rows(X, y, np.zeros((len(y), 0)), 0 * y), "map")

    def entries(self, name: str) -> Mask:
        """Where θ holds a parameter of this name."""
        marks = np.zeros(len(self.space), dtype=bool)
        for slot in self.space.slots:
            marks[slot.entries] = slot.name == name
        return marks

    def start(self, **factors: float) -> Array:
        """θ as the user gave it. What was left out is the typical value, times any factor."""
        theta = self.beliefs.start.copy()
        for slot in self.space.slots:
            if slot.param.value is None:
                theta[slot.entries] += np.log(factors.get(slot.name, 1.0))
        return self.beliefs.clip(theta)

    def at(self, theta: Array) -> tuple[Kernel, float]:
        process = self.space.process(theta)
        return process.kernel, process.likelihood.noise

    def with_prior(self, theta: Array, by_kernel: Array, by_noise: float) -> tuple[float, Array]:
        """The log prior, and the gradient for θ of its sum with a function of kernel and noise."""
        value, gradient = self.beliefs.log_prior(theta)
        return value, gradient + self.space.chain(theta, np.append(by_kernel, by_noise))
