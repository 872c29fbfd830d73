"""Ways to do a GP's linear algebra, behind one contract."""

from covary.solvers.base import Solver
from covary.solvers.dense import Dense
from covary.solvers.inducing import Inducing

CATALOGUE: dict[str, type[Solver]] = {solver.name: solver for solver in (Dense, Inducing)}

__all__ = ["Dense", "Inducing", "Solver"]
