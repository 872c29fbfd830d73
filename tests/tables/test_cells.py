import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from covary.errors import CovaryWarning, InputError
from covary.tables.cells import convert_column
from covary.tables.names import match_names

pytestmark = pytest.mark.filterwarnings("error")


def convert(cells, kind=None, **options):
    column = convert_column(pd.Series(cells, dtype=object, name="x"), kind, **options)
    return [None if pd.isna(cell) else cell for cell in column]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([" 1 ", "+2.", "-.5", "1E3", "inf"], [1, 2, -0.5, 1000, np.inf]),
        (["1", "", "NA", "n/a", "***", "-", "#DIV/0!", "None", None], [1] + [None] * 8),
        (["1,5", "1.234", "1 234,5"], [1.5, 1234, 1234.5]),
        (["1,234", "0.5", "1'234.5", "12,34,567"], [1234, 0.5, 1234.5, 1234567]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["0,344", "1,234"], [0.344, 1.234]),
        (["−1.5", "(2.5)", "3.5-", "1e−3"], [-1.5, -2.5, -3.5, 0.001]),
        (["$1,200.50", "-$3", "4"], [1200.5, -3, 4]),
        (["12%", "1,5 %"], [12, 1.5]),
        ([Decimal("1.234"), 2, np.float32(0.5), "2,5", np.nan], [1.234, 2, 0.5, 2.5, None]),
        (["1.5D+03", "２．５", "#NV", "#¡VALOR!", ":", "-1.#IND"], [1500, 2.5] + [None] * 4),
        (["R$ 1,50", "R$ 2"], [1.5, 2]),
        (["1.2024", "10.2024"], [1.2024, 10.2024]),
        ([None, ""], [None, None]),
    ],
)
def test_numbers(cells, expected):
    assert convert(cells) == expected


def test_a_shared_unit_is_dropped_aloud():
    with pytest.warns(CovaryWarning, match="'kg'"):
        assert convert(["1.5 kg", "2kg", "NA"]) == [1.5, 2, None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-01-31", "2024-01-31"),
        ("2024/1/31", "2024-01-31"),
        ("31/01/2024", "2024-01-31"),
        ("1/31/24 12:05 AM", "2024-01-31 00:05"),
        ("1/31/99 1:05:09 pm", "1999-01-31 13:05:09"),
        ("01.02.2024", "2024-02-01"),
        ("31-Jan-24", "2024-01-31"),
        ("31JAN2024", "2024-01-31"),
        ("Wednesday, January 31st, 2024", "2024-01-31"),
        ("Sept 2024", "2024-09-01"),
        ("2024-03", "2024-03-01"),
        ("2024 Q3", "2024-07-01"),
        ("2024-01-31T10:00:00.25+01:00", "2024-01-31 09:00:00.25"),
        ("2024-01-31 10:00:00.123456789 -0530", "2024-01-31 15:30:00.123456"),
        ("2024-01-31 24:00 UTC", "2024-02-01"),
        ("1/31/2024 1 p.m.", "2024-01-31 13:00"),
        ("2024-01-31 10:00 EST", "2024-01-31 10:00"),
        ("31 Jan 2024 10:00 GMT+1", "2024-01-31 09:00"),
        ("Wed Jan  3 10:00:00 2024", "2024-01-03 10:00"),
        ("31JAN2024:10:00:00", "2024-01-31 10:00"),
        ("20240131T101500Z", "2024-01-31 10:15"),
        ("2024-01-31_10-15-00", "2024-01-31 10:15"),
        ("Jan-49", "1949-01-01"),
        ("31/01/65", "1965-01-31"),
        ("Q3 2024", "2024-07-01"),
        ("2021-W01", "2021-01-04"),
        ("2020-W01", "2019-12-30"),
        ("03.2024", "2024-03-01"),
        ("5. März 2024", "2024-03-05"),
        ("1er juil. 2024", "2024-07-01"),
        ("5 de enero de 2024", "2024-01-05"),
        ("2024年1月5日", "2024-01-05"),
        ("1500-01-31", "1500-01-31"),
        (datetime.date(2024, 1, 31), "2024-01-31"),
        (pd.Timestamp("2024-01-31", tz="Etc/GMT-2"), "2024-01-30 22:00"),
    ],
    ids=str,
)
def test_dates(text, expected):
    assert convert([text]) == [pd.Timestamp(expected)]
    assert convert([text, "NA"]) == [pd.Timestamp(expected), None]


def test_one_cell_settles_the_day_order():
    assert convert(["01/02/2024", "01/13/2024"])[0] == pd.Timestamp("2024-01-02")
    assert convert(["01/02/2024", "13/01/2024"])[0] == pd.Timestamp("2024-02-01")


def test_a_short_year_may_come_first():
    with pytest.raises(InputError, match="--date-order ymd"):
        convert(["24-01-30", "24-01-31"])
    assert convert(["24-01-31"], date_order="ymd") == [pd.Timestamp("2024-01-31")]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["None", "Low", "NA", "n/a", " "], ["None", "Low", None, None, None]),
        (["EU", "NA", "APAC"], ["EU", "NA", "APAC"]),
        (["YES", "NA", "NO"], ["YES", None, "NO"]),
        (["1a", "2b", "c", "4"], ["1a", "2b", "c", "4"]),
        (["-", "+", "-"], ["-", "+", "-"]),
        (["None", "None", "None", "Mild"], ["None", "None", "None", "Mild"]),
        (["a\u00a0b", "e\u0301"], ["a b", "é"]),
        (["2001/02", "2002/03"], ["2001/02", "2002/03"]),
        (["1. White", "2. Black", "3. < HS"], ["1. White", "2. Black", "3. < HS"]),
        (["1 Low", "2 High"], ["1 Low", "2 High"]),
        (["1:10", "1:20"], ["1:10", "1:20"]),
        (["Marathon 2020", "Marathon 2021"], ["Marathon 2020", "Marathon 2021"]),
        ([True, False], ["True", "False"]),
    ],
)
def test_labels(cells, expected):
    assert convert(cells) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "<0.5"], "'<0.5' on row 2"),
        (["1.5", "2.5", "3,5"], "'3,5' on row 2.*decimal mark"),
        (["1 kg", "500 g"], "'1 kg' on row 0"),
        (["$1", "€2"], "on row 0"),
        (["ND"] * 9 + ["1.2", "3.4"], "'ND' on row 0.*dtype 'category'"),
        (["12%", "0.15", "20%"], "all the others have %"),
        (["10:00", "11:00", "11:75"], "'11:75' on row 2, which is not a time"),
        (["Jan-01", "Jan-02", "Jan-03"], "a day or a year"),
        ([f"31/01/{year}" for year in range(40, 50)], "'31/01/44' on row 4, whose century"),
        (["2024-01-31 10:00 EST", "2024-01-31 10:00 PST"], "other zones"),
        (["1,234", "12"], "decimal=','"),
        (["1"] * 5000 + ["x"], "row 5000"),
        (["2024-01-31", "2024-02-30"], "'2024-02-30' on row 1"),
        (["2024-01-31", "soon"], "'soon' on row 1"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "'01/15/2024' on row 2"),
    ],
)
def test_one_bad_cell_stops_the_column(cells, message):
    with pytest.raises(InputError, match=message):
        convert(cells)


def test_times_and_durations_are_days():
    with pytest.warns(CovaryWarning, match="'06:00' is 0.25"):
        days = convert(["06:00", "6:00 PM", "36:00:00", datetime.timedelta(2.5), None])
    assert days == [0.25, 0.75, 1.5, 2.5, None]


def test_one_word_in_several_spellings_is_one_label():
    with pytest.warns(CovaryWarning, match="read as one label, and likewise 2 more"):
        labels = convert(["oslo", "Oslo", "Oslo.", "Oslo", "ＯＳＬＯ", "No", "no", "a b", "a  b"])
    assert labels == ["Oslo"] * 5 + ["No"] * 2 + ["a b"] * 2
    assert convert(["oslo", "Oslo"], "text") == ["oslo", "Oslo"]


@pytest.mark.parametrize("symbols", [["Co", "CO"], ["AABB", "aabb"], ["AaBbCc", "aabbcc"]])
def test_case_tells_symbols_apart(symbols):
    with pytest.warns(CovaryWarning, match="count as different"):
        assert convert(symbols) == symbols


def test_the_kind_can_be_forced():
    assert convert(["007", 28.0], "text") == ["007", "28"]
    assert convert(["None"], "text") == ["None"]
    assert convert([45322.75], "date") == [pd.Timestamp("2024-01-31 18:00")]
    assert convert([20240131], "date") == [pd.Timestamp("2024-01-31")]
    for kind, letter in [("number", "f"), ("date", "M"), ("text", "O")]:
        for empty in [pd.Series([np.nan]), pd.Series([], dtype=object)]:
            assert convert_column(empty, kind).dtype.kind == letter
    for kind in ["number", "date"]:
        with pytest.raises(InputError, match=f"not a {kind}"):
            convert(["soon"], kind)


@pytest.mark.parametrize("dtype", ["category", "string", "str", "Int64", "int64[pyarrow]"])
def test_any_dtype(dtype):
    series = pd.Series([1, 2], index=["a", "b"], name="x").astype(dtype)
    pd.testing.assert_series_equal(convert_column(series), series.astype(float))


def test_names_match_loosely_only_when_that_is_safe():
    assert match_names(["GRO\u0308SSE ", "a  b", 0], ["Größe", "A b", 0]) == ["Größe", "A b", 0]
    assert match_names(["ab"], ["Ab", "aB"]) == [None]
    assert match_names(["t", "T"], ["T"]) == [None, "T"]
