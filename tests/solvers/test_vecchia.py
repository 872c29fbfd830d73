from solvers.conformance import Conformance

from covary.solvers import Vecchia


class TestVecchiaWithAllNeighbours(Conformance):
    def solver(self):
        return Vecchia(50)
