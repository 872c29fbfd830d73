import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_same, mixed, skewed, smooth, textbook

import covary
from covary import Fixed, GPRegressor, InputError, Param, priors, solvers
from covary.kernels import RBF, Categorical, ChangePoint, GammaExponential, Periodic

X, Y = smooth(20)


def with_gaps():
    frame, y = mixed()
    frame.loc[:7, "dose"], frame.loc[9, "site"], frame.loc[10, "day"] = np.nan, None, None
    return frame.assign(label=[f"row {i}" for i in frame.index]), y


def copied():
    return np.tile(X, (2, 1)), np.tile(Y, 2)


@pytest.fixture
def path(tmp_path):
    textbook(mean="linear").fit(X, Y).save(tmp_path / "model.covary")
    return tmp_path / "model.covary"


def rewrite(path, edit):
    """Let `edit` change the document and the other members, of a file that has no seal."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members.pop("model.json"))
    del document["sealed"], members["seal.json"]
    edit(document, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(document)}).items():
            archive.writestr(name, content)


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@pytest.mark.parametrize(
    ("table", "settings"),
    [
        *[(table, {}) for table in (smooth, skewed, mixed, with_gaps, copied)],
        (lambda: (X[:1], Y[:1]), {}),
        (skewed, {"warp": "log", "mean": "linear"}),
        (smooth, {"noise": 0, "mean": "zero", "hyperparameters": "fixed"}),
        (smooth, {"noise": np.float32(0.5), "random_state": np.int64(3)}),
        (smooth, {"noise": Param(0.1, priors.HalfNormal(1), (0.05, None))}),
        (smooth, {"kernel": "rbf(2) + linear", "solver": solvers.Dense()}),
        (smooth, {"kernel": GammaExponential(), "hyperparameters": "ml"}),
        (smooth, {"kernel": RBF(Fixed(1), variance=Fixed(1)), "noise": 0.1}),
        (mixed, {"kernel": RBF() + Periodic(Fixed(7), columns="day") * Categorical()}),
    ],
)
@pytest.mark.parametrize("updated", [False, True])
def test_round_trip(tmp_path, table, settings, updated):
    X, y = table()
    model = GPRegressor(**settings).fit(X, y)
    if updated:
        model.update(X[-2:], y[-2:], noise=0.1)
    model.save(tmp_path / "model")
    loaded = covary.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert (loaded.kernel_, loaded.warp_) == (model.kernel_, model.warp_)
    assert_array_equal(loaded.theta_, model.theta_)
    assert_same(loaded.predict_dist(X), model.predict_dist(X), 1e-5 if updated else 1e-10)
    assert_same(loaded.update(X[:1], y[:1]).loo(), model.update(X[:1], y[:1]).loo(), 1e-2)


def test_known_noise_is_kept(path):
    model = GPRegressor(random_state=np.random.default_rng(0)).fit(X, Y, noise=Y / 100)
    model.save(path)
    assert_same(covary.load(path).predict_dist(X), model.predict_dist(X))


@pytest.mark.parametrize(
    "settings",
    [
        {"prior_mean": np.array([1, 2], dtype=np.uint8)},
        {"prior_mean": np.array([1, 2.5], dtype=object)},
        {"prior_mean": pd.Series([1.0, 2.0])},
        {"random_state": np.random.SeedSequence(1)},
    ],
)
def test_any_setting_that_fits_can_be_opened_again(path, settings):
    model = covary.BayesianLinearRegression(**settings).fit(X, Y)
    model.save(path)
    assert_same(covary.load(path).predict_dist(X), model.predict_dist(X))


def test_a_kernel_that_could_not_be_read_back_is_not_saved(path):
    kernel, before = RBF(), path.read_bytes()
    for _ in range(60):
        kernel = ChangePoint(kernel + RBF(), RBF(), columns=[0])
    with pytest.raises(InputError, match=r"could not be opened again.*nest"):
        textbook(kernel).fit(X, Y).save(path)
    assert path.read_bytes() == before


def test_a_mean_function_is_given_again(path):
    def line(X):
        return X[:, 0]

    model = textbook(mean=line).fit(X, Y)
    model.save(path)
    assert_allclose(covary.load(path, mean=line).predict(X), model.predict(X))
    with pytest.raises(InputError, match=r"'line'.*covary.load\(path, mean="):
        covary.load(path)


def test_a_function_that_the_model_has_no_use_for_is_refused(path):
    with pytest.raises(InputError, match="no function for 'mean'"):
        covary.load(path, mean=np.sin)


def test_settings_changed_after_the_fit_do_not_change_the_file(path):
    model = GPRegressor(warp="log").fit(X, Y)
    model.set_params(mean=np.sin, warp=None).save(path)
    assert_same(covary.load(path).predict_dist(X), model.predict_dist(X))


def test_the_same_model_gives_the_same_bytes(path):
    before = path.read_bytes()
    covary.load(path).save(path)
    assert path.read_bytes() == before


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    before, model = path.read_bytes(), covary.load(path)
    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_newer_file(path):
    rewrite(path, lambda document, _: document.update(version=99))
    with pytest.raises(InputError, match=r"version 99.*Upgrade covary"):
        covary.load(path)


def test_a_kind_of_model_that_this_version_lacks(path):
    rewrite(path, lambda document, _: document.update(model="Future"))
    with pytest.raises(InputError, match=r"'Future'.*Upgrade covary"):
        covary.load(path)


def test_a_truncated_or_foreign_file(path):
    whole = path.read_bytes()
    for content in [b"a,b\n1,2\n", *(whole[:size] for size in range(0, len(whole), 97))]:
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            covary.load(path)


def test_a_changed_byte_is_noticed_or_harmless(path):
    whole, expected = path.read_bytes(), covary.load(path).predict(X)
    for at in range(0, len(whole), 13):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            model = covary.load(path)
        except InputError:
            continue
        assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize(
    "spoil",
    [lambda a: a[1:], lambda a: a[None], lambda a: a * np.nan, lambda a: a.astype(object)],
    ids=["short", "deep", "nan", "pickled"],
)
def test_a_wrong_array_is_refused_at_once(path, spoil):
    def edit(_, members):
        np.save(content := io.BytesIO(), spoil(np.load(io.BytesIO(members[name]))))
        members[name] = content.getvalue()

    whole = path.read_bytes()
    for name in zipfile.ZipFile(io.BytesIO(whole)).namelist()[1:-1]:
        assert name.endswith(".npy")
        path.write_bytes(whole)
        rewrite(path, edit)
        with pytest.raises(InputError, match=path.name):
            covary.load(path)


@pytest.mark.parametrize(
    "edit",
    [
        lambda document, _: document.pop("schema"),
        lambda document, _: document.update(format="other"),
        lambda document, _: document["schema"]["inputs"].pop(),
        lambda document, _: document["schema"]["inputs"][0].update(kind="colour"),
        lambda document, _: document["state"].update(kernel="print(1)"),
        lambda _, members: members.popitem(),
    ],
)
def test_a_wrong_document(path, edit):
    rewrite(path, edit)
    with pytest.raises(InputError, match=path.name):
        covary.load(path)
