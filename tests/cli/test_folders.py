"""A folder of Parquet files, on a cluster of worker processes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import covary
from covary.cli import main
from covary.models.on_dask import survey


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Also saved as the folder `data`, one of whose files is empty."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(survey, "SAMPLE", 3200)
    rng, n = np.random.default_rng(0), 4400
    table = pd.DataFrame({"x": rng.uniform(0, 6, n), "Lot": rng.integers(1, 4, n), "v": 0.04})
    table["y"] = np.sin(table["x"]) + (table["Lot"] == 2) + rng.normal(0, 0.2, n)
    table["grade"] = np.array(["poor", "fair", "good"])[np.digitize(table["y"], [0, 1])]
    Path("data").mkdir()
    for k, rows in enumerate([table[:0], table[:1000], table[1000:]]):
        rows.to_parquet(f"data/part{k}.parquet")
    return table


@pytest.fixture
def run(capsys, cluster):
    def run(command):
        with pytest.raises(SystemExit) as stop:
            main([*command.split(), "--scheduler", cluster.scheduler_address])
        return stop.value.code, *capsys.readouterr()

    return run


FIXED = "--kernel Matern --hyperparameters fixed --category lot --columns x,lot --out m --json"


def test_fit_and_predict_to_a_folder(run, table):
    status, out, _ = run(f"fit data --target Y {FIXED} --noise-column v --solver inducing")
    assert status == 0 and json.loads(out)["rows"]["used"] == len(table)
    assert run("predict m data --out new --level 0.8") == (
        0,
        "",
        "Wrote 4,400 predictions to new\n",
    )
    model = covary.load("m")
    assert model.schema_.inputs[1].levels == ("1", "2", "3")
    expected = pd.concat([table, model.predict_table(table, 0.8)], axis=1)
    pd.testing.assert_frame_equal(pd.read_parquet("new"), expected, check_dtype=False)

    for options, message in [
        ("--out new", "new exists"),
        ("--out data/inside", "part of data"),
        ("", "Give --out FOLDER"),
        ("--out other --rows data", "Leave --rows out"),
        ("--out other --noise-column y", "In partition"),
    ]:
        status, _, err = run(f"predict m data {options}")
        assert status == 1 and message in err
    assert sorted(path.name for path in Path().iterdir()) == ["data", "m", "new"]


def test_a_model_of_neighbours_finds_its_rows_again(run, table):
    assert run(f"fit data --target y {FIXED} --noise-column v --solver vecchia")[0] == 0
    table[:50].to_csv("few.csv", index=False)
    assert run("predict m data --out new")[0] == 0
    Path("data").rename("moved")
    assert "no longer in" in run("predict m few.csv")[2]
    assert run("predict m few.csv --rows moved --out few.out")[0] == 0
    means = pd.read_parquet("new")["mean"]
    assert_allclose(pd.read_csv("few.out")["mean"], means[:50])
    assert np.std(means - table["y"]) < 0.21


def test_ordered_classes(run, table):
    out = run(f"fit data --target grade --order poor,fair,good {FIXED}")[1]
    assert json.loads(out)["classes"] == table["grade"].value_counts().to_dict()
    assert run("predict m data --out new")[0] == 0
    model = covary.load("m")
    assert model._coding.names == ["poor", "fair", "good"]
    assert pd.read_parquet("new")["label"].tolist() == model.predict(table).tolist()


def test_a_folder_without_parquet_files(run, tmp_path):
    (tmp_path / "notes.txt").write_text("a,b")
    status, _, err = run(f"fit {tmp_path} --target y")
    assert status == 1 and "Parquet files" in err
