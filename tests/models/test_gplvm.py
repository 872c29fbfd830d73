import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks

import covary
from covary import GPLVM, InputError
from covary.latent import gplvm_fit


def spiral(rows, seed=0, noise=0.03):
    """A curve in five columns, which no straight line follows."""
    rng = np.random.default_rng(seed)
    t = rng.uniform(0, 1, rows)
    Y = np.column_stack(
        [np.sin(5 * t), np.cos(5 * t), np.sin(7 * t), np.cos(7 * t), 2 * t * (1 - t)]
    )
    return t, Y + noise * rng.normal(size=Y.shape)


def table(rows=60):
    t, Y = spiral(rows)
    frame = pd.DataFrame(Y, columns=list("abcde"), index=np.arange(rows) + 100)
    frame["side"] = pd.Categorical(np.where(t < 0.5, 1, 2))
    frame["when"] = pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(400 * t, "D")
    return frame.assign(same=7.0)


@pytest.fixture(scope="module", params=[False, True])
def model(request):
    return GPLVM(1, bayesian=request.param, n_inducing=20).fit(spiral(150)[1])


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@parametrize_with_checks(
    [GPLVM(max_iter=3, n_inducing=8)],
    expected_failed_checks=lambda _: {"check_fit1d": "A 1-D X is one column"},
)
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("bayesian", [False, True])
@pytest.mark.parametrize(("rows", "standardize"), [(30, True), (150, False)])
def test_the_linear_kernel_spans_the_principal_subspace(bayesian, rows, standardize):
    rng = np.random.default_rng(0)
    Y = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, 6)) + 0.3 * rng.normal(size=(rows, 6)) + 5
    model = GPLVM(bayesian=bayesian, kernel="Linear()", standardize=standardize).fit(Y)
    scores = PCA(2).fit_transform(Y / Y.std(axis=0) if standardize else Y)
    assert subspace_angles(model.embedding_, scores).max() < 2e-3


def test_it_unrolls_a_curve_and_places_new_rows_on_it(model):
    assert abs(spearmanr(spiral(150)[0], model.embedding_[:, 0])[0]) > 0.995
    t, Y = spiral(200, seed=1)
    places, std = model.transform(Y, return_std=True)
    assert abs(spearmanr(t, places[:, 0])[0]) > 0.995 and (std < 0.1).all()
    mean, spread = model.inverse_transform(places, return_std=True)
    assert np.sqrt(np.mean((mean - Y) ** 2)) < 0.04 and 0.02 < np.median(spread) < 0.05
    assert_allclose(model.transform(Y[7:8]), places[7:8], atol=1e-7)
    assert_array_equal(model.transform(spiral(150)[1]), model.embedding_)


def test_filled_cells_are_close_and_their_spreads_honest(model):
    Y = spiral(600, seed=2)[1]
    empty = np.random.default_rng(0).random(Y.shape) < 0.4
    filled, std = model.fill(np.where(empty, np.nan, Y), return_std=True)
    assert_array_equal(filled[~empty], Y[~empty])
    assert not std[~empty].any() and np.median(np.abs(filled - Y)[empty]) < 0.05
    assert 0.92 < np.mean(np.abs(filled - Y)[empty] < 1.96 * std[empty]) < 0.98


def test_an_empty_row_gets_the_columns_own_moments(model):
    Y = spiral(150)[1]
    filled, std = model.fill(np.full((1, 5), np.nan), return_std=True)
    assert_allclose(filled[0], Y.mean(axis=0), atol=0.02)
    assert_allclose(std[0], Y.std(axis=0), rtol=0.1)


def test_it_learns_from_a_table_with_gaps():
    Y = spiral(150)[1]
    empty = np.random.default_rng(0).random(Y.shape) < 0.15
    gappy = np.where(empty, np.nan, Y)
    filled = GPLVM(1, bayesian=True, n_inducing=20).fit(gappy).fill(gappy)
    assert np.median(np.abs(filled - Y)[empty]) < 0.05


def test_spare_coordinates_are_switched_off():
    rng = np.random.default_rng(0)
    Y = np.sin(rng.normal(size=(100, 2)) @ rng.normal(size=(2, 12)) * 0.6 + rng.normal(size=12))
    Y = Y / Y.std(axis=0) + 0.15 * rng.normal(size=Y.shape)  # the same noise in every column
    model = GPLVM(5, bayesian=True, n_inducing=30).fit(Y)
    assert (model.relevance_ > 0.01).tolist() == [True, True, False, False, False]
    assert_allclose(model.embedding_std_[:, 2:], 1, atol=0.05)
    assert str(model.summary()).count("switched off") == 3


def test_relevance_is_traced_back_through_a_rotation():
    model = GPLVM(kernel="Rotated(RBF())", n_inducing=15, max_iter=10).fit(spiral(50)[1])
    kernel = model.kernel_
    turn = np.radians(kernel.angle)
    squares = np.array([np.cos(turn), np.sin(turn)]) ** 2
    weights = [squares, squares[::-1]] @ kernel.kernel.lengthscale**-2.0
    weights *= model.embedding_.var(axis=0)
    assert_allclose(model.relevance_, weights / weights.max(), rtol=0.05)


def test_pruning_ends_when_a_dropped_coordinate_grows_back():
    rng = np.random.default_rng(0)
    Y = rng.normal(size=(50, 2)) @ rng.normal(size=(2, 6)) + 0.1 * rng.normal(size=(50, 6))
    model = GPLVM(kernel="Linear(origin=[1, 2])", bayesian=True, n_inducing=15).fit(Y)
    main = np.linalg.svd((Y - Y.mean(axis=0)) / Y.std(axis=0))[0][:, 0]
    assert abs(np.corrcoef(model.embedding_[:, 0], main)[0, 1]) > 0.95


def test_rows_beyond_the_sample_are_placed(monkeypatch):
    monkeypatch.setattr(gplvm_fit, "_TRIAL_ROWS", 100)
    monkeypatch.setattr(gplvm_fit, "_MOST_ROWS", 200)
    t, Y = spiral(700)
    assert abs(spearmanr(t, GPLVM(1, n_inducing=20).fit_transform(Y)[:, 0])[0]) > 0.995


def test_units_and_origins_change_nothing(model):
    Y = spiral(150)[1] * [1e8, 1e-8, 1, 1, 1] + [0, 0, 1e4, 0, 0]
    assert_allclose(GPLVM(**model.get_params()).fit_transform(Y), model.embedding_, atol=1e-3)


def test_labels_dates_and_constants_come_back_as_they_were():
    frame = table()
    model = GPLVM(1, bayesian=True, n_inducing=20).fit(frame)
    gappy = frame[frame.columns[::-1]].assign(note="kept")
    gappy.loc[100:104, ["side", "when", "same"]] = None
    filled, std = model.fill(gappy, return_std=True)
    assert_array_equal(filled[["side", "same"]], frame[["side", "same"]])
    assert (filled.when - frame.when).abs().max() < pd.Timedelta(days=30)
    assert filled.dtypes["side"] == frame.dtypes["side"] and (filled.note == "kept").all()
    assert (std.when[:5] > 0).all() and std.side[:5].isna().all() and gappy.side.isna().sum() == 5
    rebuilt = model.inverse_transform(model.embedding_)
    assert list(rebuilt) == list(frame) and (rebuilt.side == frame.side.astype(str).values).all()


def test_save_summary_and_plot(model, tmp_path):
    model.save(tmp_path / "m")
    copy, Y = covary.load(tmp_path / "m"), spiral(20, seed=3)[1]
    Y[::2, 1] = np.nan
    assert_allclose(copy.transform(Y), model.transform(Y), atol=1e-7)
    assert_allclose(copy.fill(Y), model.fill(Y))
    facts = copy.summary().to_dict()
    assert facts["explained"] > 0.98 > 0.6 > facts["explained_by_pca"]
    legend = copy.plot(color=["$a", "_b"] * 75).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["$a", "_b"]


@pytest.mark.parametrize("bayesian", [False, True])
@pytest.mark.parametrize(
    "Y", [np.eye(3), spiral(10)[1], np.arange(8.0), np.tile(np.eye(2), (6, 1))]
)
def test_tiny_and_degenerate_tables(Y, bayesian):
    model = GPLVM(bayesian=bayesian, max_iter=20).fit(Y)
    assert np.isfinite(model.inverse_transform(model.embedding_, return_std=True)).all()
    assert np.isfinite(model.plot().axes[0].get_xlim()).all() and str(model.summary())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: GPLVM(0).fit(np.eye(4)), "n_components"),
        (lambda m: GPLVM(bayesian="yes").fit(np.eye(4)), "bayesian"),
        (lambda m: GPLVM(kernel=3).fit(np.eye(4)), "kernel"),
        (lambda m: GPLVM(kernel="Constant()").fit(np.eye(4)), "cannot place rows"),
        (lambda m: GPLVM().fit(np.ones((5, 2))), "No column of X varies"),
        (lambda m: m.inverse_transform([[0, 1]]), "1 finite coordinate"),
        (lambda m: m.plot(color=[1, 2]), "each of the 150 rows"),
    ],
)
def test_mistakes(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model)
