"""Gaussian processes that are right by default.

Names are imported on first use, so that ``import covary`` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from covary import decide as decide
    from covary import distributions as distributions
    from covary import kernels as kernels
    from covary import likelihoods as likelihoods
    from covary import means as means
    from covary import nonparametric as nonparametric
    from covary import priors as priors
    from covary import solvers as solvers
    from covary import tables as tables
    from covary import warps as warps
    from covary.decide import Integer as Integer
    from covary.decide import Optimizer as Optimizer
    from covary.decide import Real as Real
    from covary.decide import maximize as maximize
    from covary.decide import minimize as minimize
    from covary.decide import most_informative as most_informative
    from covary.errors import CovaryWarning as CovaryWarning
    from covary.errors import InputError as InputError
    from covary.inference.nuts import NUTS as NUTS
    from covary.models.buffet import IndianBuffet as IndianBuffet
    from covary.models.by_group import ByGroup as ByGroup
    from covary.models.classifier import GPClassifier as GPClassifier
    from covary.models.deep import DeepGPRegressor as DeepGPRegressor
    from covary.models.dirichlet_mixture import DirichletProcessMixture as DirichletProcessMixture
    from covary.models.explaining import compare as compare
    from covary.models.forecaster import Forecaster as Forecaster
    from covary.models.gplvm import GPLVM as GPLVM
    from covary.models.linear import BayesianLinearRegression as BayesianLinearRegression
    from covary.models.loading import load as load
    from covary.models.regressor import GPRegressor as GPRegressor
    from covary.parameters import Fixed as Fixed
    from covary.parameters import Param as Param
    from covary.tables.reading import read_table as read_table

__version__ = "0.2.0"

_HOMES = {
    "BayesianLinearRegression": "models.linear",
    "ByGroup": "models.by_group",
    "CovaryWarning": "errors",
    "DeepGPRegressor": "models.deep",
    "DirichletProcessMixture": "models.dirichlet_mixture",
    "Fixed": "parameters",
    "Forecaster": "models.forecaster",
    "GPClassifier": "models.classifier",
    "GPLVM": "models.gplvm",
    "GPRegressor": "models.regressor",
    "IndianBuffet": "models.buffet",
    "InputError": "errors",
    "Integer": "decide",
    "NUTS": "inference.nuts",
    "Optimizer": "decide",
    "Param": "parameters",
    "Real": "decide",
    "compare": "models.explaining",
    "load": "models.loading",
    "maximize": "decide",
    "minimize": "decide",
    "most_informative": "decide",
    "read_table": "tables.reading",
}
_SUBMODULES = (
    "decide",
    "distributions",
    "kernels",
    "likelihoods",
    "means",
    "nonparametric",
    "priors",
    "solvers",
    "tables",
    "warps",
)
__all__ = [*_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"covary.{name}")
    if name in _HOMES:
        return getattr(import_module(f"covary.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'covary' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
