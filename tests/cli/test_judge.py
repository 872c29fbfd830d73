import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import covary
from covary.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """In a folder with data.csv and two models of it, `line` and `cubic`."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(0, 6, 48), "site": np.arange(48) % 8})
    table["y"] = np.sin(table.x) + rng.normal(0, 0.1, 48)
    table.to_csv("data.csv", index=False)
    for name, degree in {"line": 1, "cubic": 3}.items():
        covary.BayesianLinearRegression(degree).fit(table[["x"]], table.y).save(name)

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        return stop.value.code, *capsys.readouterr()

    return run


def test_check_needs_only_the_model(run):
    status, out, _ = run("check cubic --json --plot check.png")
    assert status == 0 and json.loads(out) == covary.load("cubic").check().to_dict()
    assert Path("check.png").read_bytes().startswith(b"\x89PNG")


def test_groups_may_come_from_a_column_that_is_no_input(run):
    assert "4 folds of whole groups" in run("check cubic data.csv --groups site --folds 4")[1]
    assert "The model passes" in run("check data.csv --target y --groups site --cv 2")[1]


def test_only_strict_turns_a_failure_into_an_exit_status(run):
    status, out, _ = run("check line --time x")
    assert status == 0 and "THE MODEL FAILS" in out
    assert run("check line --time x --strict")[0] == 3


def test_compare_takes_models_or_a_table(run):
    assert json.loads(run("compare line cubic --json")[1])["best"] == "cubic"
    out = run("compare data.csv --target y --kernel RBF() --folds 2 --json")[1]
    assert set(json.loads(out)["models"]) == {"default", "linear", "RBF()"}


def test_explain_gives_importances_and_effects(run):
    result = json.loads(run("explain data.csv --target y --json")[1])
    assert result["importance"][0]["column"] == "x" and list(result["effects"]) == ["x"]
    assert "Averaged over" in run("explain cubic --effect x --plot x.svg")[1]


def test_a_table_of_classes_or_counts_gets_its_kind_of_model(run):
    table = pd.read_csv("data.csv").assign(hours=lambda t: 1 + t.site)
    table["side"] = np.where(table.y > 0, "up", "down")
    table["calls"] = np.random.default_rng(0).poisson(table.hours * np.exp(table.y))
    table.to_csv("more.csv", index=False)
    options = "more.csv --columns x --folds 2"
    assert "class frequencies" in run(f"check {options} --target side")[1]
    result = json.loads(run(f"compare {options} --target calls --exposure hours --json")[1])
    assert set(result["models"]) == {"default", "linear"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check data.csv", "--target"),
        ("check absent", "No such file"),
        ("check line cubic", "only one model"),
        ("check line --groups site", "no column 'site'"),
        ("check line --folds 1", "--folds must be"),
        ("check line --plot line", "would overwrite"),
        ("compare line", "two models or more"),
        ("explain line --effect z", "no column 'z'"),
    ],
)
def test_a_slip_is_one_message(run, command, message):
    status, out, err = run(command)
    assert (status, out) == (1, "") and message in err


def test_several_targets_are_fitted_predicted_and_checked(run):
    table = pd.read_csv("data.csv")
    table["z"] = (5 - 10 * table.y + np.random.default_rng(1).normal(size=48)).where(table.x < 4)
    table.to_csv("two.csv", index=False)
    assert run("fit two.csv --target y,z --columns x --hyperparameters map --out m")[0] == 0
    rows = pd.DataFrame(json.loads(run("predict m data.csv --json")[1]))
    assert list(rows)[3:8] == ["y_mean", "y_std", "y_lower", "y_upper", "z_mean"]
    np.testing.assert_allclose(rows[["y_mean", "z_mean"]], covary.load("m").predict(table[["x"]]))
    assert list(json.loads(run("check m two.csv --folds 2 --json")[1])["outputs"]) == ["y", "z"]
    assert "is for one target" in run("fit two.csv --target y,z --noise-column site")[2]


def test_a_model_without_a_target_is_refused(run):
    covary.GPLVM(1).fit(pd.read_csv("data.csv").head(10)).save("m")
    for command in ("predict m data.csv", "check m"):
        status, _, err = run(command)
        assert status == 1 and "GPLVM, which has no target" in err
