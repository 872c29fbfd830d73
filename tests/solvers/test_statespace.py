from solvers.conformance import Conformance

from covary.solvers import StateSpace


class TestStateSpace(Conformance):
    columns = 1
    kernels = (
        "Matern(0.5, lengthscale=1.3, variance=0.8)",
        "Matern(2.5, lengthscale=0.7) + Linear(0.2) + Constant(0.3)",
        "Constant(0.7) * (Matern(1.5, lengthscale=[2.0]) + DampedOscillator(1.9, 4, variance=0.5))",
        "Matern(1.5, lengthscale=2.0) * Periodic(1.7, lengthscale=1.2) + Periodic(2.9)"
        " + DampedOscillator(3.0, 0.3) * Linear(0.1) + Matern(2.5)",
    )

    def solver(self):
        return StateSpace(tolerance=1e-12)
