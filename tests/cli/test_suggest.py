import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from covary.cli import main


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"run": range(1, 25), "day": pd.date_range("2024-01-01", periods=24)})
    table["temp (C)"], table["ph"] = rng.integers(20, 91, 24), rng.uniform(4, 9, 24).round(1)
    table["solvent"] = ["water", "=ethanol"] * 12
    loss = (
        ((table["temp (C)"] - 60) / 10) ** 2 + (table.ph - 7) ** 2 + 4 * (table.solvent != "water")
    )
    table["yield"] = (90 - loss + rng.normal(0, 0.3, 24)).round(2)
    return table


@pytest.fixture
def suggest(capsys):
    """Gives the suggestions, or None after a refusal, and standard error."""

    def suggest(table, options, *more):
        table.to_csv("runs.csv", index=False)
        with pytest.raises(SystemExit) as stop:
            main(["suggest", "runs.csv", *options.split(), *more])
        out, err = capsys.readouterr()
        assert not (stop.value.code and out)
        return pd.read_csv(io.StringIO(out)) if out else None, err

    return suggest


def test_suggestions_are_near_the_peak_and_as_coarse_as_the_runs(runs, suggest):
    batch, err = suggest(runs, "--maximize Yield")
    assert list(batch)[:7] == ["temp (C)", "ph", "solvent", "mean", "std", "lower", "upper"]
    first = batch.iloc[0]
    assert abs(first["temp (C)"] - 60) < 8 and abs(first.ph - 7) < 0.8 and first.solvent == "water"
    assert len(batch) == 3 and batch["temp (C)"].dtype == int and batch.ph.equals(batch.ph.round(1))
    chance = norm.sf(runs["yield"].max(), batch["mean"], batch["std"])
    np.testing.assert_allclose(batch.chance_of_improvement, chance, atol=0.06)
    assert "'run', which numbers the runs" in err and "'day', which holds dates" in err


def test_minimizing_mirrors_maximizing(runs, suggest):
    up = suggest(runs, "--maximize yield")[0]
    down = suggest(runs.assign(**{"yield": -runs["yield"]}), "--minimize yield")[0]
    assert up.iloc[:, :3].equals(down.iloc[:, :3])
    np.testing.assert_allclose(up.chance_of_improvement, down.chance_of_improvement, atol=0.03)


def test_ranges_and_constraints(runs, suggest):
    options = "--maximize yield -n 4 --range ph=5:6:0.25 --range solvent=oil,water"
    batch = suggest(runs, options, "--constraint", "temp (C) + 10*ph <= 100")[0]
    assert set(batch.ph) <= {5, 5.25, 5.5, 5.75, 6} and set(batch.solvent) <= {"oil", "water"}
    assert len(batch) == 4 and (batch["temp (C)"] + 10 * batch.ph <= 100).all()


def test_a_mixture_is_noticed(runs, suggest):
    parts = np.random.default_rng(1).multinomial(100, [0.2, 0.3, 0.5], 24)
    batch, err = suggest(runs.assign(**dict(zip("abc", parts.T, strict=True))), "--maximize yield")
    assert "a + b + c = 100" in err and (batch.a + batch.b + batch.c == 100).all()


def test_runs_under_way_and_failed(runs, suggest):
    first = suggest(runs, "--maximize yield -n 1")[0].iloc[:, :3]
    runs["yield"] = runs["yield"].astype(object).mask(runs.run == 3, "Failed")
    batch, err = suggest(pd.concat([runs, first]), "--maximize yield")
    assert "25 trials, 1 failed, 1 pending" in err and "line 26" in err
    assert batch.merge(first).empty


def test_a_column_that_waits_for_the_result_is_no_setting(runs, suggest):
    runs["purity"] = 10 * runs.ph + np.cos(runs.run)
    runs.loc[23, ["yield", "purity"]] = np.nan
    batch, err = suggest(runs, "--maximize yield")
    assert "purity" not in batch and "'purity', which is empty only" in err and "1 pending" in err
    assert batch["mean"].equals(batch["mean"].round(4))
    assert "purity" in suggest(runs, "--maximize yield --range purity=40:90")[0]
    runs.loc[23, ["ph", "solvent"]] = np.nan
    assert {"ph", "solvent"} <= set(suggest(runs, "--maximize yield --ignore purity")[0])


def test_two_objectives_and_a_limit(runs, suggest):
    table = runs.assign(
        cost=runs["temp (C)"] + np.sin(runs.run), purity=10 * runs.ph + np.cos(runs.run)
    )
    batch, err = suggest(table, "--maximize yield --minimize cost --limit purity<=60")
    assert {"yield_mean", "cost_upper", "purity_lower"} <= set(batch) and "Pareto" in err
    assert batch.ph.max() <= 6.1 and batch.chance_of_improvement.between(0.3, 1).all()


def test_candidates_files_and_labels_that_look_like_formulas(runs, suggest):
    Path("pool.csv").write_text("solvent;PH;temp (C);note\n=ethanol;7,0;60;x\nwater;4,5;95;y\n")
    batch, err = suggest(runs, "--maximize yield --candidates pool.csv")
    assert sorted(batch.solvent) == ["'=ethanol", "water"] and "only 2 of 3" in err
    suggest(runs, "--maximize yield --json --out o.json --plot p.svg --plot-acquisition a.svg")
    assert len(json.loads(Path("o.json").read_text())) == 3
    assert "<svg" in Path("p.svg").read_text() and "<svg" in Path("a.svg").read_text()


def test_too_few_runs_for_a_model(runs, suggest):
    batch, err = suggest(runs[:2], "--maximize yield --ignore run")
    assert len(batch) == 3 and batch["mean"].isna().all() and "only spread out" in err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "--maximize COLUMN"),
        ("--maximize yeild", "Did you mean 'yield'"),
        ("--maximize solvent", "line 2"),
        ("--maximize yield --minimize yield", "different results"),
        ("--maximize yield --range ph", "must read like"),
        ("--maximize yield --range ph=a:b", "must read like"),
        ("--maximize yield --range ph=9:4", "below its high"),
        ("--maximize yield --range yield=1:2", "not a setting"),
        ("--maximize yield --constraint ph>20", "Loosen"),
        ("--maximize yield -n 0", "--count"),
        ("--maximize yield --level 95", "--level"),
        ("--maximize yield --out runs.csv", "would overwrite"),
        ("--maximize yield --plot p.txt", ".png"),
    ],
)
def test_slips(runs, suggest, options, words):
    batch, err = suggest(runs, options)
    assert batch is None and words in err.splitlines()[-1]


@pytest.mark.parametrize("column", ["ph", "yield"])
def test_an_infinite_cell_is_named(runs, suggest, column):
    runs.loc[3, column] = np.inf
    batch, err = suggest(runs, "--maximize yield")
    assert batch is None and repr(column) in err and "line 5" in err


def test_labels_that_differ_only_in_case_are_one(runs, suggest):
    runs.loc[2, "solvent"] = "Water"
    assert "'water', 'Water', which are read as one label" in suggest(runs, "--maximize yield")[1]
