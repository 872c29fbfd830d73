"""Vecchia's approximation: each row is conditioned on a few near neighbours."""

from covary.solvers.vecchia.solver import Vecchia

__all__ = ["Vecchia"]
