from solvers.conformance import Conformance

from covary.solvers import Dense


class TestDense(Conformance):
    def solver(self):
        return Dense()
