"""How observations scatter about the latent function."""

from covary.likelihoods.base import Likelihood
from covary.likelihoods.counts import Binomial, NegativeBinomial, Poisson
from covary.likelihoods.gaussian import Censored, Gaussian
from covary.likelihoods.labels import Bernoulli, Hinge, Ordinal
from covary.likelihoods.noisy import Heteroscedastic, Laplace, StudentT
from covary.likelihoods.positive import Beta, Gamma
from covary.likelihoods.softmax import Softmax

__all__ = [
    "Bernoulli",
    "Beta",
    "Binomial",
    "Censored",
    "Gamma",
    "Gaussian",
    "Heteroscedastic",
    "Hinge",
    "Laplace",
    "Likelihood",
    "NegativeBinomial",
    "Ordinal",
    "Poisson",
    "Softmax",
    "StudentT",
]
