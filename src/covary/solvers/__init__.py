"""Ways to do a GP's linear algebra, behind one contract."""

from covary.solvers.base import Solver
from covary.solvers.dense import Dense

CATALOGUE: dict[str, type[Solver]] = {solver.name: solver for solver in (Dense,)}

__all__ = ["Dense", "Solver"]
