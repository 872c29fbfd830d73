"""Inference in O(n) for one input column, by Kalman filtering and smoothing.

`terms` splits a kernel into `processes` and their `features`, and `model` joins those in one
state. `sweep` runs the recursions of `filter_loops` along a series, `filtered` keeps the evidence
and its gradient, and `posterior` and `solver` put all that behind the solver contract.
"""

from covary.solvers.statespace.solver import StateSpace

__all__ = ["StateSpace"]
