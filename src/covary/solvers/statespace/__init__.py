"""Inference in O(n) for one input column, by Kalman filtering and smoothing.

`model` turns a kernel into `processes` and their `features`, `sweep` runs the recursions of
`filter_loops` along a series, and `solver` and `posterior` put that behind the solver contract.
"""

from covary.solvers.statespace.solver import StateSpace

__all__ = ["StateSpace"]
