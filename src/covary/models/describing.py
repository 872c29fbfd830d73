"""A fitted GP's summary: gather the facts here, and leave their form to `report`."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from covary.diagnose import relevance
from covary.diagnose.residuals import symptom
from covary.diagnose.validation import validate
from covary.distributions import Distribution
from covary.inference.nuts import Chains
from covary.inference.process import Rows
from covary.models.structure import structure_facts
from covary.numerics import Array, Mask
from covary.numerics.threads import own_threads
from covary.report import hyperparameters
from covary.report.rows import table_facts
from covary.report.summary import Fact, Listing, Summary
from covary.report.text import figure
from covary.report.verdict import advice, censoring, verdict

if TYPE_CHECKING:
    from covary.models.gp import GPModel
    from covary.models.regressor import GPRegressor

_MOST_ROWS = 5000  # for medians and spreads
_MOST_SUSPECTS = 20  # inputs that the noise might change with


class Outline(NamedTuple):
    """What the summary of any GP holds."""

    facts: list[Fact]
    scales: Listing
    reach: Array  # of each input
    optimism: float


def outline(model: GPModel) -> Outline:
    ensemble, fitted, schema = model._ensemble, model._fitted, model.schema_
    rows, process = ensemble.evidence.rows, ensemble.mode.process
    kernel, warps, method = process.kernel, process.warps, fitted.specification.method
    some = rows.take(np.random.default_rng(0).choice(len(rows), min(len(rows), _MOST_ROWS), False))
    used, copies, gaps = fitted.tally
    with own_threads:
        signal = float(np.sqrt(kernel.diagonal(warps.points(some.X)).mean()))
        reach, matters, spreads = (_exact if model.inference_ == "exact" else _latent)(
            model, some, signal
        )
        tuned = 0 if method == "fixed" else len(model.theta_)
        optimism = relevance.optimism(reach, tuned, used - copies, priors=method != "ml")
        evidence = model.log_marginal_likelihood_value_

    jitter, solver = model.jitter_, fitted.solver_report
    added = f"{jitter:.2g} was added to the noise variance, to factor a singular matrix"
    facts = [
        *table_facts(schema, used, model.n_dropped_, copies, gaps),
        hyperparameters.kernel_fact(model.kernel_),
        *structure_facts(model),
        hyperparameters.warp_fact(warps, schema.columns.names, model.target_name_),
        *spreads,
        Fact("Jitter", added if jitter else "", {"jitter": jitter}),
        *([_sampling(fitted.chains, model.theta_names_)] if fitted.chains else []),
        Fact("Solver", str(solver), {"solver": solver.to_dict()}),
        Fact(
            "Log evidence",
            "" if np.isnan(evidence) else f"{evidence:,.2f}",
            {"log_evidence": evidence},
        ),
    ]
    medians = np.median(some.X, axis=1)
    scales = hyperparameters.length_scales(kernel, warps, schema, medians, reach, matters)
    return Outline(facts, scales, reach, optimism)


def _sampling(chains: Chains, names: list[str]) -> Fact:
    each = zip(names, chains.r_hat, chains.effective, strict=True)
    values = {name: {"r_hat": r_hat, "effective_size": size} for name, r_hat, size in each}
    facts = {"divergences": chains.diverging.sum(), "parameters": values}
    return Fact("Sampling", str(chains), {"sampling": facts})


def _reach(model: GPModel, X: Array) -> Array:
    """Of the latent function or, if each class has one, of that which it moves most."""
    mode, mean = model._ensemble.mode, model._fitted.mean
    seen: dict[bytes, Array] = {}

    def latent(k: int, X: Array) -> Array:
        if (key := X.tobytes()) not in seen:
            H = mean.basis(X)
            seen[key] = np.atleast_2d(mode.latent_means(X, H) + H @ mean.coefficients)
        return seen[key][k]

    likelihood = mode.process.likelihood
    functions = range(likelihood.latents if likelihood.shift_free else 1)
    return np.stack([relevance.reach(partial(latent, k), X) for k in functions]).max(axis=0)


def _exact(model: Any, some: Rows, signal: float) -> tuple[Array, Mask, list[Fact]]:
    target, noise = model._ensemble.mode.process.warps.target, np.sqrt(model.noise_)
    stretch = hyperparameters.slope(target, float(np.median(some.y)))
    if some.known_noise is not None:  # those are in the user's units already
        noise *= stretch
    reach = _reach(model, some.X)
    matters = relevance.matters(reach, target.forward(some.y).std(), noise)
    return reach, matters, _spreads(model, signal / stretch, noise / stretch)


def _latent(model: GPModel, some: Rows, signal: float) -> tuple[Array, Mask, list[Fact]]:
    likelihood, reach = model.likelihood_, _reach(model, some.X)
    y = model._ensemble.mode.process.warps.target.forward(some.y)
    centres, variances = np.atleast_2d(*likelihood.on(some.given).start(y))
    matters = relevance.matters(reach, centres[0].std(), np.sqrt(np.median(variances[0])))
    text = f"standard deviation {figure(signal)}, of the latent function"
    facts = [Fact("Signal", text, {"signal_std": signal})]
    return reach, matters, [hyperparameters.likelihood_fact(likelihood, model.inference_), *facts]


def summarise(model: GPRegressor) -> Summary:
    rows, parts = model._ensemble.evidence.rows, outline(model)
    with own_threads:
        positions, left_out = model._fitted.validation()
        censored = 0
        if model.likelihood_.fact == "censored":
            rows, censored = completed(rows.take(positions), left_out)
            positions = np.arange(len(rows))
        categorical = ~model.schema_.numeric
        validation = validate(
            rows.X, categorical, rows.y, positions, left_out, parts.optimism, rows.given
        )
        findings = verdict(validation) + (censoring(censored) if validation else [])
        if (
            validation
            and model.inference_ == "exact"
            and model._fitted.specification.noise is None
            and rows.known_noise is None
        ):
            X = rows.X[np.ix_(np.argsort(-parts.reach)[:_MOST_SUSPECTS], positions)]
            findings += advice(symptom(X, rows.y[positions], left_out))
    title = "Gaussian process regression"
    return Summary(title, model.target_name_, parts.facts, [parts.scales], validation, findings)


def completed(rows: Rows, left_out: Distribution) -> tuple[Rows, int]:
    """The rows with a draw from beyond each limit in its place, and how many limits there were.

    Scoring only the other rows would select them by their errors, and blame a model that is right.
    """
    side = np.zeros(len(rows)) if rows.given is None else rows.given
    below, share = left_out.cdf(rows.y), np.random.default_rng(0).random(len(rows))
    chance = np.where(side > 0, below + share * (1 - below), share * below)
    drawn = left_out.quantile(np.clip(chance, 1e-12, 1 - 1e-12))
    y = np.where(side * (drawn - rows.y) > 0, drawn, rows.y)
    return replace(rows, y=y, given=None), int(np.count_nonzero(side))


def _spreads(model: GPRegressor, signal: float, noise: float) -> list[Fact]:
    where = ", at the target's median" if model.warp_ and model.warp_.target else ""
    source = where if model._fitted.rows.known_noise is None else ", the median of those given"
    return [
        Fact("Signal", f"standard deviation {figure(signal)}{where}", {"signal_std": signal}),
        Fact("Noise", f"standard deviation {figure(noise)}{source}", {"noise_std": noise}),
    ]
