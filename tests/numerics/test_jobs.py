"""Jobs give the same results on a real cluster as in this process."""

import os
from functools import partial

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose

import covary
from covary.errors import warn
from covary.inference import chains
from covary.inference.evidence import Evidence
from covary.inference.nuts import Chains
from covary.kernels import RBF
from covary.numerics import jobs

rng = np.random.default_rng(0)
X = rng.uniform(0, 6, 40)
Y = np.sin(2 * X) + rng.normal(0, 0.2, 40)
MONTHS = pd.date_range("2020-01-01", periods=24, freq="MS")


@pytest.fixture
def sent(client, monkeypatch):
    """The jobs that went to the cluster."""
    seen, on_dask = [], jobs._on_dask
    monkeypatch.setattr(jobs, "_on_dask", lambda *each: seen.extend(each[1]) or on_dask(*each))
    return seen


def on_cluster():
    return parallel_config(backend="dask", n_jobs=-1)


def fitted(**settings):
    return covary.GPRegressor(**settings).fit(X, Y)


WORK = {
    "restarts": lambda: fitted().predict([1.0, 7.0], return_std=True),
    "latent restarts": lambda: fitted(likelihood="student_t").predict([1.0, 7.0], return_std=True),
    "candidates": lambda: fitted(kernel=covary.kernels.Search(candidates=8)).theta_,
    "folds": lambda: covary.BayesianLinearRegression().check(X=X, y=Y).to_frame()["mean"],
    "origins": lambda: covary.Forecaster().fit(MONTHS, Y[:24]).check(2).to_frame()["rmse"],
    "chains": lambda: fitted(kernel=RBF(), hyperparameters=covary.NUTS(10, 20, 2)).draws_,
}


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@pytest.mark.parametrize("name", WORK)
def test_the_cluster_gives_the_same_result(name, sent, monkeypatch):
    monkeypatch.setattr(Chains, "mixed", True)
    alone = WORK[name]()
    assert not sent
    with on_cluster():
        assert_allclose(WORK[name](), alone, rtol=1e-9)
    assert len(sent) > 1
    if name == "chains":
        assert sum(job.args[0].func is chains.chain for job in sent) == 2
        assert not np.allclose(*np.split(alone.to_numpy(), 2))


def test_partitioned_evidence_stays_here(sent, monkeypatch):
    monkeypatch.setattr(Evidence, "partitioned", True, raising=False)
    with on_cluster():
        fitted(kernel=covary.kernels.Search(candidates=4))
    assert not sent


def test_trials_are_those_of_a_search_in_batches(sent):
    def bowl(x):
        return (x - 1) ** 2

    optimizer = covary.Optimizer({"x": (-5, 5)})
    for _ in range(5):
        for params in optimizer.ask(2)[::-1]:
            optimizer.tell(params, bowl(**params))
    with on_cluster():
        result = covary.minimize(bowl, {"x": (-5, 5)}, 10)
    assert len(sent) == 10
    assert_allclose(result.trials["x"], optimizer.result().trials["x"])


def test_warnings_and_errors_come_back_and_jobs_send_none_of_their_own(client):
    def job(number):
        warn(f"from job {number}")
        return os.getpid(), jobs.workers(2), 1 / number

    with on_cluster():
        with pytest.warns(covary.CovaryWarning, match="from job") as heard:
            results = jobs.run_jobs([partial(job, 1), partial(job, 2)])
        with pytest.raises(ZeroDivisionError):
            jobs.run_jobs([partial(job, 0)] * 2)
        assert [jobs.workers(n) for n in (None, -1, 1, 5)] == [2, 2, 0, 5]
    assert [result[1:] for result in results] == [(0, 1.0), (0, 0.5)] and len(heard) == 2
    assert os.getpid() not in [result[0] for result in results]


def test_a_job_that_dask_gives_up_is_an_error(client, cluster, monkeypatch):
    from distributed import KilledWorker

    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    with on_cluster(), pytest.raises(KilledWorker):
        jobs.run_jobs([partial(os._exit, 1), int])


def test_other_backends():
    assert jobs.workers() == 0
    with parallel_config(n_jobs=3):
        assert jobs.workers() == 3
    alone = WORK["latent restarts"]()
    with parallel_config(backend="threading", n_jobs=2):
        assert_allclose(WORK["latent restarts"](), alone, rtol=1e-9)
