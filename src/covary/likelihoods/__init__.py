"""How observations scatter about the latent function."""

from covary.likelihoods.gaussian import Gaussian

__all__ = ["Gaussian"]
