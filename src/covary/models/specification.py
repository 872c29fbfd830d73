"""GPRegressor's arguments, checked and turned into objects."""

from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from covary import solvers
from covary.errors import InputError, choices
from covary.inference.beliefs import Method
from covary.inference.latent_process import LatentProcess
from covary.inference.nuts import NUTS
from covary.inference.process import Process, Rows
from covary.kernels import Kernel, Matern, parse_kernel
from covary.kernels.text import parse
from covary.likelihoods import Censored, Gaussian, Heteroscedastic, Likelihood, StudentT
from covary.likelihoods.labels import Labels
from covary.likelihoods.names import name_of, named
from covary.means import Mean
from covary.models.base import Labelled
from covary.numerics import Array, Mask
from covary.parameters import Fixed, Param
from covary.selection import latent_choice, warping
from covary.selection.recipe import Recipe
from covary.tables.frames import row_names
from covary.tables.schema import Schema, Table
from covary.warps import Log, Warp, Warps

_INFERENCES = ("auto", "exact", "ep", "laplace", "variational", "mcmc")
_MOST_TO_WARP = 1500  # rows, where the likelihood is not exact
_WHO_TAKES = {
    "exposure": "likelihood='count'",
    "trials": "likelihood='binomial'",
    "censored": "likelihood='censored'",
}


def _numbers(schema: Schema) -> Mask:
    return np.array([column.kind == "number" for column in schema.inputs])


def _one_of(name: str, value: Any, known: tuple[Any, ...]) -> Any:
    if not (isinstance(value, str | None) and value in known):
        raise InputError(f"{name} cannot be {value!r}. {choices(value, known)}")
    return value


def _likelihood(given: Any, noise: Param | None) -> Likelihood:
    likelihood = named(given, parse) if isinstance(given, str) else given
    if not isinstance(likelihood, Likelihood):
        raise InputError(
            f"likelihood must be a name, or come from covary.likelihoods, not {given!r}."
        )
    if noise is None:
        return likelihood
    if likelihood.params.get("noise") != Param():
        raise InputError(f"{likelihood!r} takes no noise= besides. Leave noise as None.")
    params: dict[str, Any] = likelihood.params | {"noise": noise}
    return replace(likelihood, **params)


def _method(given: Any, likelihood: Likelihood) -> tuple[Method, NUTS | None]:
    if not isinstance(given, NUTS):
        if _one_of("hyperparameters", given, (*get_args(Method), "mcmc")) != "mcmc":
            return given, None
        given = NUTS()
    if "mode" in likelihood.methods:
        raise InputError("The hinge loss has no posterior to sample. Use hyperparameters='map'.")
    return "average", given


@dataclass(frozen=True)
class Specification:
    kernel: Kernel | None
    mean: Any
    noise: Param | None
    method: Method
    solver: solvers.Solver | str
    warp: str | None
    likelihood: Likelihood = field(default_factory=Gaussian)
    inference: str = "auto"
    or_poisson: bool = False  # whether the evidence may drop a negative binomial's dispersion
    sampler: NUTS | None = None  # which then gives the draws to average over

    @classmethod
    def of(cls, model: Any, likelihood: Likelihood | None = None) -> Specification:
        kernel, noise, solver = model.kernel, getattr(model, "noise", None), model.solver
        kernel = parse_kernel(kernel) if isinstance(kernel, str) else kernel
        if not isinstance(kernel, Kernel | None):
            raise InputError(f"kernel must come from covary.kernels, or be text, not {kernel!r}.")
        if not callable(model.mean):
            _one_of("mean", model.mean, ("constant", "zero", "linear"))
        if not isinstance(noise, Param | None):
            if not isinstance(noise, int | float | np.number) or not 0 <= noise < np.inf:
                raise InputError(
                    f"noise must be None, a variance of 0 or more, or a Param, not {noise!r}. "
                    "Variances for each row go to fit(X, y, noise=...)."
                )
            noise = Fixed(noise)
        likelihood = likelihood or _likelihood(model.likelihood, noise)
        inference = _one_of("inference", getattr(model, "inference", "auto"), _INFERENCES)
        latent_choice.check_inference(inference, likelihood)
        if not isinstance(solver, solvers.Solver):
            _one_of("solver", solver, ("auto", *solvers.CATALOGUE))
        method, sampler = _method(model.hyperparameters, likelihood)
        warp = _one_of("warp", getattr(model, "warp", None), ("auto", None, "log"))
        if isinstance(stated := likelihood.params.get("noise"), Param) and stated != Param():
            noise = stated
        or_poisson = isinstance(model.likelihood, str) and model.likelihood.lower() == "count"
        return cls(
            kernel,
            model.mean,
            noise,
            method,
            solver,
            warp,
            likelihood,
            inference,
            or_poisson,
            sampler,
        )

    @property
    def is_exact(self) -> bool:
        return type(self.likelihood) is Gaussian and self.inference in ("auto", "exact")

    def for_rows(self, labelled: Labelled) -> Specification:
        """With the likelihood ready for this target."""
        likelihood = self.likelihood.bind(labelled.y)
        if "censored" in labelled.facts and type(likelihood) is Gaussian:
            likelihood = Censored(likelihood.params["noise"])
            latent_choice.check_inference(self.inference, likelihood)
        sides = set(np.unique(labelled.facts.get("censored", 0)))
        if sides in ({1}, {-1}) and self.mean in ("constant", "linear"):
            raise InputError(
                f"Every row is censored on the {'right' if 1 in sides else 'left'}, so nothing "
                "tells the target's level. Give censored=0 for the rows whose value was seen."
            )
        bound = replace(self, likelihood=likelihood)
        if not bound.is_exact:
            if self.warp == "log":
                raise InputError("warp='log' is for normal noise. Try likelihood='gamma' alone.")
            if self.noise == Fixed(0):
                raise InputError("noise=0 needs likelihood='gaussian' and inference='auto'.")
            if likelihood.shift_free and self.mean == "linear" and self.inference == "laplace":
                raise InputError("Softmax with mean='linear' needs inference='ep'.")
            if likelihood.shift_free and callable(self.mean):
                raise InputError("Softmax has a function for each class, so mean cannot be one.")
        return bound

    def given(self, facts: dict[str, Array], noise: Array | None = None) -> Array | None:
        """What the likelihood is told of each row. Other facts would be lost, so are refused."""
        if noise is not None and not self.is_exact:
            raise InputError(
                "Known variances for each row need likelihood='gaussian' and inference='auto', "
                "and no censoring."
            )
        for name in facts.keys() - {self.likelihood.fact}:
            raise InputError(
                f"{name}= has no meaning for the {name_of(type(self.likelihood))} likelihood. "
                f"Use {_WHO_TAKES[name]}."
            )
        return facts.get(self.likelihood.fact or "")

    def given_with(self, labelled: Labelled) -> Array | None:
        """The same for rows with a target, which must be one that the likelihood allows."""
        given, y, likelihood = (
            self.given(labelled.facts, labelled.noise),
            labelled.y,
            self.likelihood,
        )
        if given is None and likelihood.fact:
            given = np.full(len(y), likelihood.usual)
        if len(wrong := np.flatnonzero(~likelihood.on(given).allows(y))):
            raise InputError(
                f"The target {labelled.target!r} is {y[wrong[0]]:g} in "
                f"{row_names(labelled.table, wrong)}, and the {name_of(type(likelihood))} "
                f"likelihood takes {likelihood.domain}. Correct the rows, or use another."
            )
        return given

    @property
    def starting_kernel(self) -> Kernel:
        return self.kernel or Matern(nu=2.5)

    @property
    def given_warp(self) -> Warp:
        return Log() if self.warp == "log" else Warp()

    @property
    def is_automatic(self) -> bool:
        """Whether the evidence chooses the kernel's structure."""
        return self.kernel is None and self.method != "fixed"

    @property
    def may_rescale(self) -> bool:
        """Whether left-out rows may correct the scale that an approximate evidence gave."""
        return self.is_automatic and self.method == "average"

    def counts_copies_once(self, rows: Rows) -> bool:
        return self.method == "average" and self.noise is None and rows.known_noise is None

    def recipe(self, rng: np.random.Generator) -> Recipe:
        return Recipe(self.method, self.is_automatic, rng, self.solver == "auto", self.or_poisson)

    def check_target(self, y: Array, table: Table, what: str = "The target") -> None:
        if self.warp == "log" and len(wrong := np.flatnonzero(y <= 0)):
            raise InputError(
                f"{what} is {y[wrong[0]]:g} in {row_names(table, wrong)}, and warp='log' needs "
                "values above 0. warp='auto' takes any."
            )

    def fit_mean(self, X: Array, y: Array, schema: Schema, given: Array | None = None) -> Mean:
        return self.mean_of(X, self.latent_target(y, given), schema)

    def latent_target(self, y: Array, given: Array | None) -> Array:
        """Roughly f at each row."""
        if self.is_exact:
            return self.given_warp.forward(y)
        likelihood = self.likelihood.on(given)
        return 0 * y if likelihood.shift_free else np.atleast_2d(likelihood.start(y)[0])[0]

    def mean_of(self, X: Array, f: Array, schema: Schema) -> Mean:
        if self.mean == "constant":
            return Mean.constant(X, f)
        if self.mean == "linear":
            return Mean.linear(X, f, schema.numeric)
        return Mean.known(X)

    def known_mean(self, table: Table) -> Array:
        """The user's mean function at each row, on the warped scale."""
        if not callable(self.mean):
            return np.zeros(len(table))
        argument = table.copy() if isinstance(table, pd.DataFrame) else table.astype(float)
        values = np.asarray(self.mean(argument), dtype=float)
        if values.size not in (1, len(table)):
            raise InputError(
                f"The mean function must give one number for each of the {len(table)} rows. "
                f"It gave the shape {values.shape}."
            )
        values = np.broadcast_to(values.ravel(), len(table))
        if len(wrong := np.flatnonzero(~np.isfinite(values))):
            raise InputError(
                f"The mean function gave {values[wrong[0]]} for {row_names(table, wrong)}. "
                "It must give a finite number, even for a row with empty cells."
            )
        self.check_target(values, table, "The mean function")
        return self.given_warp.forward(values)

    def process(self, rows: Rows, schema: Schema) -> Process:
        """The model before it is fitted."""
        if not self.is_exact:
            return self._latent_process(rows, schema)
        noise = self.noise
        if rows.known_noise is not None:
            noise = Fixed(float(np.median(rows.known_noise)))
        warps = Warps(self.given_warp)
        if self.warp == "auto" and self.is_automatic:
            target = self._may_warp_target and noise is None
            warps = warping.candidates(rows, _numbers(schema), target)
        return Process(self.starting_kernel.bind(schema.columns), Gaussian(noise), warps)

    @property
    def _may_warp_target(self) -> bool:
        """A mean or a noise that the user stated is about the target as it is."""
        return self.mean == "constant" and self.noise is None

    def _latent_process(self, rows: Rows, schema: Schema) -> LatentProcess:
        warps, telling = Warps(), not isinstance(self.likelihood, Labels)
        if self.warp == "auto" and self.is_automatic and telling and len(rows) <= _MOST_TO_WARP:
            target = self._may_warp_target and isinstance(self.likelihood, StudentT)
            warps = warping.candidates(rows, _numbers(schema), target, outliers=True)
        varying = isinstance(self.likelihood, Heteroscedastic)
        return LatentProcess(
            self.starting_kernel.bind(schema.columns),
            self.likelihood,
            warps,
            noise_kernel=Matern(nu=2.5).bind(schema.columns) if varying else None,
            has_level=bool(rows.H.shape[1]),
        )
