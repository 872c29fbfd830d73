import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import covary
from covary import progress
from covary.cli import activity, fitting, main, writing


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """In a folder with data.csv. Gives the exit status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(0, 6, 40).round(2), "lot": [1, 2] * 20, "v": 0.01})
    table["y"] = np.sin(table.x) + table.lot + rng.normal(0, 0.1, 40)
    table.to_csv("data.csv", index=False)

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def model(run):
    assert run("fit data.csv --target y --ignore v --category lot --out m")[0] == 0
    return covary.load("m")


def test_fit_prints_the_summary_and_saves_only_when_asked(run):
    status, out, err = run("fit data.csv --target Y --columns x,lot")
    table = covary.read_table("data.csv")
    assert out == f"{covary.GPRegressor().fit(table[['x', 'lot']], table.y).summary()}\n"
    assert status == 0 and "--out" in err and len(list(Path().iterdir())) == 1


def test_fit_options(run):
    options = "--kernel RBF --warp none --noise-column v --category lot --plot p.svg --json"
    facts = json.loads(run(f"fit data.csv --target y {options}")[1])
    assert facts["kernel"].startswith("RBF") and facts["noise_std"] == pytest.approx(0.1)
    kinds = {column["name"]: column["scales"][0]["quantity"] for column in facts["columns"]}
    assert kinds == {"x": "lengthscale", "lot": "correlation"}
    assert "<svg" in Path("p.svg").read_text()


def test_predict_echoes_the_input_and_flags_surprises_once(run, model, monkeypatch):
    monkeypatch.setattr(writing, "_ROWS_A_BLOCK", 2)
    text = 'mean;lot;x\n=1+1;2;1,50\n-3;7;-1\n"é, ""b""";1;99\n@a;7;\n'
    Path("new.csv").write_text(text, encoding="cp1252")
    status, out, err = run("predict m new.csv --level 0.8")
    header, *rows = csv.reader(io.StringIO(out))
    assert status == 0 and header == ["mean_2", "lot", "x", "mean", "std", "lower", "upper"]
    echoed = [["'=1+1", "2", "1.50"], ["-3", "7", "-1"], ['é, "b"', "1", "99"], ["'@a", "7", ""]]
    assert [row[:3] for row in rows] == echoed
    assert err.count("never saw") == err.count("lines 3, 5") == err.count("(line 4)") == 1
    with pytest.warns(covary.CovaryWarning):
        new = model.predict_dist({"x": [1.5, -1, 99, np.nan], "lot": ["2", "7", "1", "7"]})
    expected = np.column_stack([new.mean, new.std, *new.interval(0.8)])
    assert np.array([row[3:] for row in rows], dtype=float) == pytest.approx(expected)
    as_json = json.loads(run("predict m new.csv --json")[1])
    assert [row["mean"] for row in as_json] == pytest.approx(new.mean)
    assert as_json[0]["mean_2"] == "=1+1"


def test_predict_with_known_noise_or_none(run, model):
    run("predict m data.csv --latent --out latent.csv")
    run("predict m data.csv --noise-column v --out noisy.csv")
    latent, noisy = (pd.read_csv(name)["std"] ** 2 for name in ("latent.csv", "noisy.csv"))
    assert (noisy - latent).to_numpy() == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize("named", [True, False])
def test_predict_with_a_model_from_python(run, named):
    X = pd.DataFrame({"x": np.arange(8.0), "on": [True, False] * 4})
    X.to_csv("new.csv", index=False)
    model = covary.GPRegressor().fit(X if named else X.to_numpy(float), np.sin(X.x) + X.on)
    model.save("m")
    out = pd.read_csv(io.StringIO(run("predict m new.csv")[1]))
    assert out["mean"].to_numpy() == pytest.approx(model.predict(X))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv --target y", "absent.csv: No such file"),
        ("fit . --target y", "Error: ."),
        ("fit data.csv --target yy", "Did you mean 'y'?"),
        ("fit data.csv --target y --ignore x,lot,v", "No column is left"),
        ("fit data.csv --target y --out ./data.csv", "overwrite the data"),
        ("fit data.csv --target y --out absent/m", "cannot write in"),
        ("fit data.csv --target y --plot p.txt", "'.png'"),
        ("fit data.csv --target y --warp x", "--warp cannot be 'x'. Choose from 'auto', 'none'"),
        ("fit data.csv --target x --noise -1", "--noise must be"),
        ("fit data.csv --target y --noise 1 --noise-column v", "not both"),
        ("predict m data.csv --out m", "overwrite the model"),
        ("predict m data.csv --level 95", "--level must"),
        ("predict data.csv data.csv", "not a covary model"),
        ("predict m data.csv --header 0", "The model needs 'x', 'lot'"),
    ],
)
def test_a_mistake_is_one_message(run, model, command, message):
    status, out, err = run(command)
    assert (status, out, err.count("\n")) == (1, "", 1) and message in err


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
        (BrokenPipeError(), 141, ""),
        (MemoryError(), 1, "Error: Out of memory."),
        (covary.InputError("[red]\x1b[2J"), 1, "Error: [red]\\x1b[2J\n"),
        (covary.InputError("Pass --a b (a='(b)' in Python)."), 1, "Error: Pass --a b.\n"),
    ],
)
def test_accidents(run, monkeypatch, error, status, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(fitting, "run", fail)
    code, _, err = run("fit data.csv --target y")
    assert code == status and err.startswith(message)


@pytest.mark.parametrize("terminal", [False, True])
def test_compilation_is_said_once(capsys, monkeypatch, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with activity.shown("[/unmatched]"):
        for said in [progress.COMPILING, "step", progress.COMPILING]:
            progress.report(said)
    out, err = capsys.readouterr()
    assert (out, err.count(progress.COMPILING)) == ("", 1)


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "covary", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--target" in done.stdout and not imported & {"numpy", "pandas", "rich"}


def test_a_text_target_is_classes(run):
    table = pd.read_csv("data.csv")
    kinds = np.array(["=low", "mid", "high"])[pd.qcut(table.y, 3, labels=False)]
    table.assign(y=kinds).to_csv("data.csv", index=False)
    status, out, err = run("fit data.csv --target y --out m --plot p.png")
    assert status == 0 and "taken as classes" in err and "classification of y" in out
    result = pd.read_csv(io.StringIO(run("predict m data.csv")[1]))
    assert list(result)[4:] == ["label", "p_=low", "p_high", "p_mid"]
    assert (result.label == result.y).mean() > 0.8 and "'=low" in set(result.label)
    np.testing.assert_allclose(result.iloc[:, 5:], covary.load("m").predict_proba(table))


def test_a_target_of_two_values_is_classes_unless_told(run):
    assert "two values" in run("fit data.csv --target lot --out m")[2]
    assert {row["label"] for row in json.loads(run("predict m data.csv --json")[1])} == {"1", "2"}
    assert "regression of lot" in run("fit data.csv --target lot --likelihood gaussian")[1]


def test_classes_in_an_order(run):
    table = pd.read_csv("data.csv")
    grades = pd.qcut(table.y, 3, labels=["low", "mid", "high"])
    table.assign(y=grades).to_csv("data.csv", index=False)
    assert run("fit data.csv --target y --order low,mid,high --out m")[0] == 0
    X = table.drop(columns="y")
    expected = covary.GPClassifier(likelihood="ordinal").fit(X, grades).predict_proba(X)
    np.testing.assert_allclose(covary.load("m").predict_proba(X), expected, atol=1e-6)
    assert "Held-out scores" in run("check m data.csv")[1]
    assert "with --order" in run("fit data.csv --target y --likelihood ordinal")[2]
    assert "does not for 'mid'" in run("fit data.csv --target y --order low,high")[2]


def test_counts_with_an_exposure(run):
    table = pd.read_csv("data.csv")
    counts = np.random.default_rng(0).poisson(5 * table.lot * np.exp(np.sin(table.x)))
    table.assign(y=counts).to_csv("data.csv", index=False)
    assert run("fit data.csv --target y --exposure lot --out m")[0] == 0
    model = covary.load("m")
    result = pd.read_csv(io.StringIO(run("predict m data.csv --exposure lot")[1]))
    np.testing.assert_allclose(result["mean"], model.predict(table[["x", "v"]]) * table.lot)
    assert result.lower.dtype.kind == "i" and "exposure = 1" in run("predict m data.csv")[2]
    refusal = run("fit data.csv --target y --exposure lot --likelihood gaussian")[2]
    assert "--exposure has no meaning" in refusal


def test_one_model_for_each_group(run, cluster):
    table, options = covary.read_table("data.csv"), "--target y --columns x --by LOT"
    status, out, _ = run(f"fit data.csv {options} --out m --scheduler {cluster.scheduler_address}")
    model = covary.ByGroup(covary.GPRegressor(), "lot").fit(table[["lot", "x"]], table.y)
    assert (status, out) == (0, f"{model.summary()}\n")
    predicted = pd.read_csv(io.StringIO(run("predict m data.csv")[1]))
    np.testing.assert_allclose(predicted["upper"], model.predict_table(table)["upper"], rtol=1e-5)
    Path("new.csv").write_text("x,lot\n1,2\n1,3\n")
    assert "never saw group '3' of 'lot' (line 3)" in run("predict m new.csv")[2]
    assert "a model for each group" in run("check m")[2]
    assert "--by cannot be 'y'" in run("fit data.csv --target y --by y")[2]
    assert "not both" in run(f"fit data.csv {options} --jobs 2 --scheduler 127.0.0.1:1")[2]
