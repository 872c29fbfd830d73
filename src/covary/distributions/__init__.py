"""Predictive distributions."""

from covary.distributions.base import Distribution
from covary.distributions.empirical import Empirical
from covary.distributions.mixture import Mixture
from covary.distributions.normal import Normal

__all__ = ["Distribution", "Empirical", "Mixture", "Normal"]
