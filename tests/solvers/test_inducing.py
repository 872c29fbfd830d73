from solvers.conformance import Conformance

from covary.solvers import Inducing


class TestAtEveryInput(Conformance):
    def solver(self):
        return Inducing(100)
