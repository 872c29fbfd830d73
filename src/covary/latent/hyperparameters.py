"""A kernel's and a noise's parameters as one vector, with the regressor's priors and bounds."""

import copy

import numpy as np

from covary.inference.beliefs import Beliefs
from covary.inference.evidence import Evidence
from covary.inference.objective import Objective
from covary.inference.process import Process, Rows
from covary.inference.search import find_mode
from covary.inference.space import Space
from covary.kernels import Kernel
from covary.kernels.base import ColumnKernel
from covary.likelihoods import Gaussian
from covary.numerics import Array, Mask
from covary.parameters import Param
from covary.solvers import Dense

_MOST_ROWS, _PILOT_ROWS = 2000, 500


class Hyperparameters:
    """For a function of the points X, which is observed with about this variance.

    Only the shape of y counts: it suggests any periods.
    """

    def __init__(
        self, kernel: Kernel, noise: Param | None, X: Array, y: Array, variance: float
    ) -> None:
        X, y = X[:, :_MOST_ROWS], y[:_MOST_ROWS]
        y = np.sqrt(variance) * ((y - y.mean()) / y.std() if np.ptp(y) else np.ones(len(y)))
        self.space = Space(Process(kernel, Gaussian(noise)))
        self.rows = Rows(X, y, np.zeros((len(y), 0)), 0 * y)
        self.beliefs = Beliefs(self.space, self.rows, "map")
        self.spans = np.ptp(X, axis=1)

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

    def piloted(self) -> Array:
        """θ at the mode of an exact GP on the first rows.

        Its noise is kept up. A noise-free fit has a huge variance, and is wild between the rows.
        """
        first, beliefs = np.arange(min(len(self.rows), _PILOT_ROWS)), copy.copy(self.beliefs)
        beliefs.lower = np.where(self.entries("noise"), self.start(noise=0.2), beliefs.lower)
        objective = Objective(Evidence(self.space, self.rows.take(first), Dense()), beliefs)
        return find_mode(objective, first, [len(first)], restarts=2).theta

    def strides(self, theta: Array) -> Array:
        """Steps in θ of like effect. A change of period counts once for each cycle in the rows."""
        strides = np.ones(len(theta))
        for slot in self.space.slots:
            if slot.name == "period" and isinstance(slot.owner, ColumnKernel):
                spans = self.spans[slot.owner.inputs]
                spans = spans if len(spans) == len(slot.entries) else spans.max(keepdims=True)
                strides[slot.entries] /= np.maximum(spans / np.exp(theta[slot.entries]), 1)
        return strides

    def at(self, theta: Array) -> tuple[Kernel, float]:
        process = self.space.process(theta)
        return process.kernel, process.likelihood.noise

    def with_prior(self, theta: Array, by_kernel: Array, by_noise: float) -> tuple[float, Array]:
        """The log prior, and the gradient for θ of its sum with a function of kernel and noise."""
        value, gradient = self.beliefs.log_prior(theta)
        return value, gradient + self.space.chain(theta, np.append(by_kernel, by_noise))
