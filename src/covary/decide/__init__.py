"""Choosing the next experiment: Bayesian optimisation and active learning."""

from covary.decide.active import most_informative
from covary.decide.dimensions import Choice, Integer, Real
from covary.decide.optimizer import Optimizer
from covary.decide.region import Exhausted
from covary.decide.result import Result
from covary.decide.searching import maximize, minimize

__all__ = [
    "Choice",
    "Exhausted",
    "Integer",
    "Optimizer",
    "Real",
    "Result",
    "maximize",
    "minimize",
    "most_informative",
]
