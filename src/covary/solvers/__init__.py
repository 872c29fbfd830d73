"""Ways to do a GP's linear algebra, behind one contract."""

from covary.solvers.base import Solver
from covary.solvers.dense import Dense
from covary.solvers.inducing import Inducing
from covary.solvers.statespace import StateSpace
from covary.solvers.vecchia import Vecchia

CATALOGUE: dict[str, type[Solver]] = {
    solver.name: solver for solver in (Dense, StateSpace, Vecchia, Inducing)
}

__all__ = ["Dense", "Inducing", "Solver", "StateSpace", "Vecchia"]
