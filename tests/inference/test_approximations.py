"""Laplace, EP and variational inference, against exact answers and against each other."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_same, mixed, numeric_gradient, skewed, smooth
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process import kernels as theirs
from targets import LIKELIHOODS, PAIRS, held, table

from covary import GPClassifier, GPRegressor, InputError
from covary.inference import fixed_point, minibatches
from covary.inference.information import information
from covary.inference.site_solving import SiteSolver
from covary.kernels import RBF
from covary.solvers import Inducing

TEXTBOOK = {"mean": "zero", "hyperparameters": "fixed"}


@pytest.mark.parametrize("mean", ["zero", "constant", "linear"])
@pytest.mark.parametrize("method", ["laplace", "ep", "variational"])
def test_with_normal_noise_each_is_exact(method, mean):
    X, y = smooth()
    settings = {"mean": mean, "noise": 0.1, "hyperparameters": "fixed"}
    exact, model = (GPRegressor(RBF(), inference=m, **settings).fit(X, y) for m in ("auto", method))
    assert_same(model.predict_dist(X + 0.1), exact.predict_dist(X + 0.1), 1e-7)
    assert_same(model.loo(), exact.loo(), 1e-7)
    ours, true = (m.log_marginal_likelihood(eval_gradient=True) for m in (model, exact))
    assert_allclose(np.r_[ours], np.r_[true], atol=1e-6)


def assert_gradient(model, tolerance=2e-4):
    gradient = model.log_marginal_likelihood(eval_gradient=True)[1]
    numeric = numeric_gradient(model.log_marginal_likelihood, model.theta_, 1e-2)
    assert_allclose(gradient, numeric, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize(("name", "method"), PAIRS)
def test_the_gradient_of_the_evidence(name, method):
    assert_gradient(held(name, method)[0], 2e-3 if name == "softmax" else 2e-4)


@pytest.mark.parametrize(
    ("name", "method", "solver"),
    [
        ("negative_binomial", "laplace", "statespace"),
        ("probit", "ep", "statespace"),
        ("softmax", "ep", "statespace"),
        ("heteroscedastic", "variational", "statespace"),
        ("student_t", "variational", "inducing"),
        ("poisson", "variational", "inducing"),
        ("softmax", "variational", "inducing"),
    ],
)
@pytest.mark.parametrize("mean", ["constant", "linear"])
def test_other_solvers_give_the_dense_answer(name, method, solver, mean):
    dense, x, _, _ = held(name, method, mean=mean)
    other = held(
        name, method, mean=mean, solver=Inducing(points=x) if solver == "inducing" else solver
    )[0]
    assert other.solver_ == solver
    assert_same(other.predict_dist(x[:5] + 0.2), dense.predict_dist(x[:5] + 0.2), 1e-4)
    ours, true = (m.log_marginal_likelihood(eval_gradient=True) for m in (other, dense))
    assert_allclose(np.r_[ours], np.r_[true], atol=1e-3)


def test_the_gradient_with_few_inducing_points():
    assert_gradient(held("logit", solver=Inducing(points=np.linspace(0, 6, 5)))[0])


@pytest.mark.parametrize(("name", "method"), [p for p in PAIRS if LIKELIHOODS[p[0]].latents == 1])
def test_two_rows_against_quadrature(name, method):
    _, y, facts = table(name, 2, seed=3)
    x, kernel, likelihood = np.array([0.0, 1.0]), RBF(1.0, variance=0.5), LIKELIHOODS[name]
    model = GPRegressor(kernel, likelihood=likelihood, inference=method, **TEXTBOOK)
    latent = model.fit(x, y, **facts).predict_dist(x, latent=True)
    z = np.stack(np.meshgrid(*[np.linspace(-7, 7, 281)] * 2), -1).reshape(-1, 2)
    f, prior = z @ np.linalg.cholesky(kernel(x)).T, -0.5 * (z * z).sum(1)
    logs = prior + likelihood.on(next(iter(facts.values()), None)).log_density(y, f).sum(1)
    mean = softmax(logs) @ f
    std = np.sqrt(softmax(logs) @ (f - mean) ** 2)
    error = model.log_marginal_likelihood_value_ - (logsumexp(logs) - logsumexp(prior))
    slack = {"ep": 0.01, "variational": 0.1, "laplace": 0.2}[method]
    slack = 0.7 if name == "student_t" else slack  # its bound is a looser one
    assert -slack < error < (1e-4 if method == "variational" else slack)
    assert_allclose((latent.mean - mean) / std, 0, atol=slack)
    assert_allclose(latent.std, std, rtol=slack)


def test_laplace_is_scikit_learns():
    X, y = smooth()
    kernel = theirs.ConstantKernel(4.0) * theirs.RBF(1.3)
    peer = GaussianProcessClassifier(kernel, optimizer=None).fit(X, y > 4)
    settings = {"likelihood": "logit", "inference": "laplace"} | TEXTBOOK
    model = GPClassifier(RBF(1.3, variance=4.0), **settings).fit(X, y > 4)
    expected = peer.log_marginal_likelihood(peer.kernel_.theta, eval_gradient=True)
    value, gradient = model.log_marginal_likelihood(eval_gradient=True)
    assert_allclose([value, *gradient[::-1]], np.r_[expected], rtol=1e-5)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-3)


def test_the_hinge_mode_is_the_svm_without_a_bias():
    X, y = smooth(60)
    kernel, sign = RBF(1.0, variance=3.0), np.where(y + np.sin(40 * X[:, 0]) > 4, 1, -1)
    Q = kernel(X) * np.outer(sign, sign)
    dual = minimize(
        lambda a: (0.5 * a @ Q @ a - a.sum(), Q @ a - 1),
        np.zeros(60),
        jac=True,
        bounds=[(0, 1)] * 60,
        options={"ftol": 1e-16, "gtol": 1e-10, "maxcor": 60},
    ).x
    model = GPClassifier(kernel, likelihood="hinge", **TEXTBOOK).fit(X, sign)
    expected = kernel(X + 0.1, X) @ (dual * sign)
    assert_allclose(model.decision_function(X + 0.1), expected, atol=1e-4)
    assert not hasattr(model, "predict_proba")


def test_minibatches_come_near_the_fixed_point():
    model = held("logit", rows=3000, solver=Inducing(points=np.linspace(0, 6, 12)))[0]
    evidence, process = model._ensemble.evidence, model._ensemble.mode.process
    targets, rows = process.targets(evidence.rows), evidence.rows
    sites = minibatches.swept(process, rows, evidence.solver, targets.first_sites())
    solver = SiteSolver.of(process, rows, evidence.solver)
    before, after = (
        model.log_marginal_likelihood_value_
        - fixed_point.visit(solver, targets, each, "variational").log_evidence
        for each in (targets.first_sites(), sites)
    )
    assert 0 < after < 0.01 * before


@pytest.mark.parametrize("method", ["laplace", "ep", "variational"])
def test_failure_to_converge_is_an_error(method, monkeypatch):
    monkeypatch.setattr(fixed_point, "MOST_STEPS", 1)
    with pytest.raises(InputError, match="did not converge"):
        held("poisson", method)


@pytest.mark.parametrize("method", ["laplace", "ep", "variational"])
def test_a_huge_prior_variance_on_separable_rows(method):
    x = np.linspace(-1, 1, 80)
    model = GPClassifier(RBF(0.5, variance=1e4), inference=method, **TEXTBOOK).fit(x, x > 0)
    assert (model.predict(x) == (x > 0)).all()


def test_laplace_for_softmax_of_two_classes_is_that_for_the_logit():
    X, y = smooth()
    blocks, logit = (
        GPClassifier(RBF(variance=v), likelihood=name, inference="laplace", **TEXTBOOK).fit(
            X, y > 4
        )
        for name, v in [("softmax", 2.0), ("logit", 4.0)]
    )
    ours, true = (m.log_marginal_likelihood(eval_gradient=True) for m in (blocks, logit))
    assert_allclose(np.r_[ours], np.r_[true], atol=1e-5)
    assert_allclose(blocks.predict_proba(X), logit.predict_proba(X), atol=0.01)


@pytest.mark.parametrize("likelihood", ["gamma", "heteroscedastic"])
def test_the_gradient_through_a_warp_of_an_input(likelihood):
    model = GPRegressor(likelihood=likelihood).fit(*skewed(40))
    assert model.warp_.inputs
    assert_gradient(model, 2e-3)


def test_the_information_with_normal_noise_is_the_exact_solvers():
    X, y = mixed(40)
    settings = {"noise": 0.1, "hyperparameters": "fixed"}
    kernel = RBF([1.0, 2.0, 40.0, 1.5])
    ours, true = (
        information(model._ensemble.evidence, model.theta_)
        for model in (
            GPRegressor(kernel, inference=m, **settings).fit(X, y) for m in ("ep", "auto")
        )
    )
    assert_allclose(ours, true, atol=0.01 * true.max())
