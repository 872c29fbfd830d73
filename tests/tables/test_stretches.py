"""A long file, whose plain stretches Arrow parses, reads as if every row had had a close look."""

import warnings

import numpy as np
import pandas as pd
import pytest

from covary.errors import InputError
from covary.tables import delimited, reading

ROWS = 400
ODD = [
    "",
    " ",
    ",,,",
    " , ,, ",
    "# a note",
    "# 1,a,2.5,",
    "#7,a,2.5,",
    "1,a,2.5,late",
    "1,a,NA,",
    "1,a,oops,",
    "1,a",
    "1,a,2.5,,",
    " 1 , a , 2.5 , ",
    '1,"a, ""b""",2.5,',
    '1, "a",2.5,',
    '1,"a" ,2.5,',
    '1,"two\nlines",2.5,',
    '1,5" pipe,2.5,',
    '1,"open,2.5,',
    "1,Köln\u200b,2.5,",
    "1,a\0,2.5,",
    "1,a,2.5,\r",
    "n,label,x,",
]


def outcome(path):
    with warnings.catch_warnings(record=True, action="always") as heard:
        try:
            table = reading.read_table(path)
        except InputError as error:
            return str(error)
    return table.to_csv(), table.dtypes.tolist(), [str(each.message) for each in heard]


@pytest.fixture
def shorten(monkeypatch):
    def shorten():
        for name, value in {"_TOP": 30, "_BOTTOM": 60, "_SHORTEST": 100, "_STRETCH": 900}.items():
            monkeypatch.setattr(delimited, name, value)
        monkeypatch.setattr(reading, "_FEWEST_FOR_THREADS", 1)

    return shorten


@pytest.mark.parametrize(("seed", "odd"), list(enumerate(ODD)))
def test_an_odd_line_is_read_alike(tmp_path, shorten, seed, odd):
    rng = np.random.default_rng(seed)
    lines = [f"{k},{'abc'[k % 3]},{rng.normal()}," for k in range(ROWS)]
    for at in rng.integers(40, ROWS - 70, 2):
        lines.insert(at, odd)
    path = tmp_path / "table"
    path.write_text(
        "\n".join(["Title", "n,label,x,", *lines, ""]), newline=["\n", "\r\n"][seed % 2]
    )
    expected = outcome(path)
    shorten()
    assert outcome(path) == expected


@pytest.mark.parametrize(
    "options", [{}, {"sep": ";", "decimal": ","}, {"quoting": 1}, {"sep": " "}]
)
def test_plain_rows_skip_the_grid(tmp_path, shorten, options):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 2)), columns=["x", "y"])
    frame.to_csv(path := tmp_path / "table", index=False, **options)
    shorten()
    assert len(delimited.read_delimited(path.read_text(), None, None)[0].lines) < ROWS / 3
    table = reading.read_table(path)
    np.testing.assert_array_equal(table, frame)
    assert list(table.index) == list(range(2, ROWS + 2))
