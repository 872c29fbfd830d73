import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import covary
from covary.cli import main


@pytest.fixture
def forecast(capsys, tmp_path, monkeypatch):
    """On 40 days of sales, and 3 more days of prices. Gives the status, output and errors."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-02-19", periods=43, tz="Europe/Paris")
    table = pd.DataFrame({"day": days.date, "zoned": days, "price": rng.normal(5, 1, 43).round(2)})
    table["sales"] = (50 - 4 * table.price + rng.normal(0, 0.3, 43)).round(2).head(40)
    table["code"] = days.strftime("%Y%m%d")
    table.to_csv("data.csv", index=False)

    def forecast(options, time="day"):
        with pytest.raises(SystemExit) as stop:
            main(f"forecast data.csv --time {time} --target sales {options}".split())
        return stop.value.code, *capsys.readouterr()

    return forecast


def test_the_table_alone_is_on_standard_output(forecast):
    status, out, err = forecast("--steps 2 --level 0.8")
    data = covary.read_table("data.csv").dropna()
    expected = covary.Forecaster().fit(data.day, data.sales).forecast(2, level=0.8)
    table = pd.read_csv(io.StringIO(out), index_col="day")
    assert status == 0 and "Verdict" in err and list(table.index) == ["2024-03-30", "2024-03-31"]
    np.testing.assert_allclose(table, expected)


def test_regressors_and_every_file(forecast):
    files = "--out f.json --save m --plot f.png --components c.csv"
    status, out, _ = forecast(f"--steps 3 --regressors price --season none --json {files}")
    assert status == 0
    assert json.loads(out)["regressors"]["price"]["effect"] == pytest.approx(-4, abs=0.2)
    means = [row["mean"] for row in json.loads(Path("f.json").read_text())]
    np.testing.assert_allclose(means, 50 - 4 * pd.read_csv("data.csv").price[40:], atol=0.5)
    assert len(pd.read_csv("c.csv")["price mean"]) == 43
    assert Path("f.png").stat().st_size and covary.load("m").seasons_ == []


def test_dates_written_as_numbers(forecast):
    out = forecast("--steps 3 --trend steady --regressors price", "code")[1]
    assert out.splitlines()[-1].startswith("2024-04-01,")


def test_a_zone_carries_the_steps_over_a_change_of_the_clocks(forecast):
    out = forecast("--steps 3 --timezone Europe/Paris --trend steady", "zoned")[1]
    assert out.splitlines()[-1].startswith("2024-04-01 00:00:00+02:00,")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--steps 0", "--steps must be"),
        ("--steps 4 --regressors price", "has 3 rows after the last 'sales'"),
        ("--steps 1 --regressors sales", "different columns"),
        ("--steps 1 --timezone Paris", "is no zone"),
        ("--steps 1 --season fortnightly", "A season cannot be"),
        ("--steps 1 --out data.csv", "would overwrite"),
    ],
)
def test_mistakes(forecast, options, message):
    status, out, err = forecast(options)
    assert status and not out and message in err


def command(capsys, text):
    with pytest.raises(SystemExit) as stop:
        main(text.split())
    return stop.value.code, *capsys.readouterr()


def test_a_saved_forecaster_predicts_and_is_checked(forecast, capsys):
    forecast("--steps 1 --regressors price --season none --trend steady --mode additive --save m")
    Path("new.csv").write_text("price,day\n5,2024-04-01\n6,2030-01-01\n")
    status, out, err = command(capsys, "predict m new.csv")
    assert (status, err) == (0, "")
    np.testing.assert_allclose(pd.read_csv(io.StringIO(out))["mean"], [30, 26], atol=0.5)
    checked = json.loads(command(capsys, "check m --folds 2 --json")[1])
    assert checked == covary.load("m").check(2).to_dict()
    for text in ("check m data.csv", "check m --time day", "explain m"):
        status, _, err = command(capsys, text)
        assert status == 1 and "Forecaster" in err
