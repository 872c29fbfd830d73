import bz2
import datetime
import gzip
import io
import lzma
import sys
import warnings
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from covary.errors import CovaryWarning, InputError
from covary.tables import limits
from covary.tables.reading import read_cells, read_table

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "day,site,depth\n2024-01-05,Köln,1.5\n2024-01-15,Oslo,-2.25\n2024-02-20,Köln,1200.0\n"
DAYS = [datetime.datetime(2024, *day) for day in [(1, 5), (1, 15), (2, 20)]]
TABLE = {"day": DAYS, "site": ["Köln", "Oslo", "Köln"], "depth": [1.5, -2.25, 1200.0]}


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def values(frame):
    return {name: [None if pd.isna(cell) else cell for cell in frame[name]] for name in frame}


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def archive(*names):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as zipped:
        for name in names:
            zipped.writestr(name, CLEAN)
    return stream.getvalue()


SAME = {
    "clean": CLEAN,
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": archive("data.csv", "__MACOSX/._data.csv"),
    "invisible marks": "\ufeff\ufeff" + CLEAN.replace(",", "\u200b,\u200e"),
    "percent comments": "% Depths\n% " + CLEAN.replace(",", " "),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed": CLEAN.replace("ö", "o\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "pipes": CLEAN.replace(",", "|"),
    "german": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "aligned": CLEAN.replace(",", "   "),
    "aligned with commas": CLEAN.replace(",", " ").replace(".", ","),
    "padded": "My data here\n" + CLEAN.replace(",", " , "),
    "quoted": "\n".join('"' + line.replace(",", '", "') + '" ' for line in CLEAN.splitlines()),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "title": "Depths, by site\n\n" + CLEAN,
    "padded title": "Depths,,\n,,\n" + CLEAN,
    "details": "Exported,2024-03-01,\nRows,,3\nBy,Ann,\n" + CLEAN,
    "groups": "where,where,what\n" + CLEAN,
    "comments": '# one, two, three\n# a,"quote\n' + CLEAN.replace("1.5\n", "1.5\n# later\n"),
    "commented header": "# Depths\n# " + CLEAN,
    "commented aligned header": "# " + CLEAN.replace(",", " "),
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "blank rows": CLEAN.replace("\n", "\n \n") + ",,\n,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "trailing separator in header": CLEAN.replace("\n", ",\n", 1),
    "leading separators": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "workbook": workbook(data=[["Depths"], [], list(TABLE), *zip(*TABLE.values(), strict=True)]),
    "parquet": pd.DataFrame(TABLE, index=[7, 3, 9]).to_parquet(),
    "parquet with an index": pd.DataFrame(TABLE).set_index("depth").to_parquet(),
}


@pytest.mark.parametrize("name", SAME)
def test_every_spelling_gives_the_same_table(save, name):
    frame = read_table(save(SAME[name]))
    assert values(frame) == TABLE
    assert [dtype.kind for dtype in frame.dtypes] == ["M", "O", "f"]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (CLEAN + "Total,,1199.25\n", 5),
        (CLEAN + "Source: a survey\n", 5),
        (CLEAN + ",,1199.25\n", 5),
        (CLEAN + "Mean,,399.75\nSD,,693\n", "5, 6"),
        (CLEAN + ",Average,400\n", 5),
        (CLEAN.replace("\n", "\nTotal,,1199.25\n", 1), 2),
        (CLEAN.replace("1.5\n", "1.5\nJanuary Total,,1.5\n") + "Grand Total,,1199.25\n", "3, 6"),
        (CLEAN.replace("1.5\n", "1.5\nday,site,depth\n"), 3),
        (CLEAN.replace("\n", "\nTS,,m\nSmp,,Avg\n", 1), "[23]"),
        (CLEAN + "# 2024-03-01,Oslo,7\n", 5),
        (CLEAN + ",,\nSource: a survey,,\nDraft,,\n", 6),
        (CLEAN.replace("\n", "\n,,m\n", 1), 2),
        (CLEAN.replace("\n", "\n---,----,-----\n", 1), 2),
        (CLEAN.replace("\n", "\nUTC,name,metres\n", 1), 2),
    ],
)
def test_rows_that_are_left_out_are_reported(save, text, line):
    with pytest.warns(CovaryWarning, match=f"ine {line} "):
        assert values(read_table(save(text))) == TABLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1;2,5\n3;4,5\n", {"column_1": [1, 3], "column_2": [2.5, 4.5]}),
        ("# a note\n#\n 1  2.5\n10  4.5\n", {"column_1": [1, 10], "column_2": [2.5, 4.5]}),
        ("a,1\nb,2\n", {"column_1": ["a", "b"], "column_2": [1, 2]}),
        ("1, 2.5\n3, 4\n", {"column_1": [1, 3], "column_2": [2.5, 4]}),
        ("1,5 2,5\n3,5 4,5\n", {"column_1": [1.5, 3.5], "column_2": [2.5, 4.5]}),
        ("1.5\n2.5\n", {"column_1": [1.5, 2.5]}),
        ("air temp\n1.5\n", {"air temp": [1.5]}),
        ("when\n2024-01-05 00:00\n2024-01-15 00:00\n", {"when": DAYS[:2]}),
        (
            "city\nNew York\nSan Jose\nLos Angeles\n",
            {"city": ["New York", "San Jose", "Los Angeles"]},
        ),
        (
            "city      size\nNew York  8\nOslo      1\n",
            {"city": ["New York", "Oslo"], "size": [8, 1]},
        ),
        ('"a b" "c"\n"x y" 1\n', {"a b": ["x y"], "c": [1]}),
        ("a,b\nx,y\n", {"a": ["x"], "b": ["y"]}),
        ("x,x,\n1,2,3\n", {"x": [1], "x_2": [2], "column_3": [3]}),
        (",x\n0,2.5\n1,3.5\n", {"column_1": [0, 1], "x": [2.5, 3.5]}),
        ("x,y,z\n1,2,\n3,4,\n", {"x": [1, 3], "y": [2, 4], "z": [None, None]}),
        ("x,y\n1,\n,\n,4\n", {"x": [1, None], "y": [None, 4]}),
        ("x,y\nNA,NA\n1,2\n", {"x": [None, 1], "y": [None, 2]}),
        ("NA,NA\n1,2\n", {"column_1": [None, 1], "column_2": [None, 2]}),
        ("site,y\na,\nb,2\nc,\n", {"site": ["a", "b", "c"], "y": [None, 2, None]}),
        ("id,2019,2020\n1,5.5,6\n2,7,8\n", {"id": [1, 2], "2019": [5.5, 7], "2020": [6, 8]}),
        ("c,y\n#f00,1\n#N/A,2\n#3,3\n", {"c": ["#f00", None, "#3"], "y": [1, 2, 3]}),
        ("#,y\n1,2\n", {"#": [1], "y": [2]}),
        ("# of rooms,y\n1,2\n", {"# of rooms": [1], "y": [2]}),
        ("x\n1\n#N/A\n3\n", {"x": [1, None, 3]}),
        ("tags,y\na;b,1\nc;d,2\n", {"tags": ["a;b", "c;d"], "y": [1, 2]}),
        ('size,y\n5" pipe,1\n"a, ""b""",2\n', {"size": ['5" pipe', 'a, "b"'], "y": [1, 2]}),
        ("a\tb\tc\n1\t\t3\n4\t5\t6\n", {"a": [1, 4], "b": [None, 5], "c": [3, 6]}),
        ("Made,2024-01-05\nBy,Ann\n\nx,y\n1,2\n3,4\n5,6\n", {"x": [1, 3, 5], "y": [2, 4, 6]}),
        ('x,y\n"1,234",0.5\n', {"x": [1234], "y": [0.5]}),
        ("x;y\n1.234;0,5\n", {"x": [1234], "y": [0.5]}),
        ("x,y\n1.234,5\n", {"x": [1.234], "y": [5]}),
        ("c,2019,2020\na,1.5,2\n", {"c": ["a"], "2019": [1.5], "2020": [2]}),
        (",2020-01,2020-02\na,1,2\n", {"column_1": ["a"], "2020-01": [1], "2020-02": [2]}),
        (
            "a,2019,2020\nb,2001,2005\n",
            {"column_1": ["a", "b"], "column_2": [2019, 2001], "column_3": [2020, 2005]},
        ),
        (
            ",a,,b,\nk,x,y,x,y\n1,2,3,4,5\n",
            {"k": [1], "a x": [2], "a y": [3], "b x": [4], "b y": [5]},
        ),
        ("k,a,\n,x,y\n1,2,3\n", {"k": [1], "a x": [2], "a y": [3]}),
        (
            "g,y\nlow,1\nhigh,9\nlow,2\naverage,5\n",
            {"g": ["low", "high", "low", "average"], "y": [1, 9, 2, 5]},
        ),
        ("g,y\na,1\nb,2\nc,4\n,3\n", {"g": ["a", "b", "c", None], "y": [1, 2, 4, 3]}),
        ("x\n-999\n-800\n500\n", {"x": [-999, -800, 500]}),
        ("PAR1,y\n1,5\n", {"PAR1": [1], "y": [5]}),
    ],
)
def test_small_tables(save, text, expected):
    with warnings.catch_warnings(action="ignore" if text.startswith("Made") else "error"):
        assert values(read_table(save(text))) == expected


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("x;y\n1,234;5\n", "'1,234' on line 2.*--decimal", {"decimal": ","}, [1.234]),
        ("x;y\n1.234;5\n", "'1.234' on line 2.*--decimal", {"decimal": ","}, [1234]),
        ("x\n1/5/2024\n", "'1/5/2024' on line 2.*--date-order", {"date_order": "mdy"}, DAYS[:1]),
        ("x\n1\n\noops\n3\n", "'oops' on line 4.*--missing", {"missing": ["oops"]}, [1, None, 3]),
        ("x\n1\n2\n3+\n", "line 4.*--category x", {"categories": ["X"]}, ["1", "2", "3+"]),
        ("x,y\n1,2,3\n4,5,6\n", "Line 1 has 2 names.*--header 1", {"header": 1}, [1, 4]),
        ("x\n1,5\n2,5\n", "Line 2.*--separator", {"separator": ";"}, [1.5, 2.5]),
        ("x\n1,5\n2\n3,5\n", "Line 2.*--separator", {"separator": ";"}, [1.5, 2, 3.5]),
        ("0,1,2\n.5,.1,.2\n", "Line 1.*--header 1", {"header": 1}, [0.5]),
        ("0,1,2\n.5,.1,.2\n", "Line 1.*--header 0", {"header": 0}, [0, 0.5]),
    ],
)
def test_doubt_names_the_option_that_settles_it(save, text, message, options, expected):
    with pytest.raises(InputError, match=message):
        read_table(save(text))
    assert next(iter(values(read_table(save(text), **options)).values())) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n ,\n", "empty"),
        ("# only\n# this\n", "comments"),
        ("x,y\n", "no rows"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells"),
        ("x,y,z\n1,2,3\n4,5,6\n7", "Line 4 has 1 cell"),
        ("x,y,z\n1,2\n4,5,6\n7,8,9\n", "Line 2 has 2 cells"),
        ("1,2\n4,5,6\n7,8,1\n", "Line 1 has 2 cells"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        ("x,y\n1,2,3\n", "Line [12] has"),
        ("x y z\n1 2 3\n4   6\n7 8 9\n", "Line 3 has 2 cells"),
        ('x,y\n1,"a\n2,b\n3,c\n', "quote on line 2"),
        ('x,y\n1,"a\n2,"b"\n3,c\n', "quote on line 2"),
        ('x,y,z\n1,a,1\n2,",2\n3,",3\n', "quote on line 3"),
        ("x,y\n1,2\n3,4\nu,v\n5,6\n", "'u' on line 4"),
        ("x,y\n1,2,5\n1,3,5\n", "Line 1 has 2 names"),
        ("name,y\nLee, Ann,1.5\nKim, Bo,2.5\n", "Line 1 has 2 names"),
        (archive("a.csv", "b.csv"), "holds 'a.csv', 'b.csv'"),
        ("<html><table>\n<tr><td>1</td></tr>\n</table></html>", "HTML"),
        ('{"x": 1, "y": 2}\n{"x": 3, "y": 4}\n', "JSON"),
        ("site,y\na,1\nb,oops\nc,3\n", "'oops' on line 3"),
        ("site,y\na,oops\nb,2\nc,3\n", "'oops' on line 2"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged"),
        (SAME["parquet"][:-9], "damaged"),
        (SAME["workbook"][:-99], "damaged"),
        (bytes(range(8)) * 99, "not a table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files_are_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(content))


@pytest.mark.parametrize("title", ["Depths", "Depths,,"])
def test_a_title_is_no_header(save, title):
    with pytest.warns(CovaryWarning, match="before line 2"):
        assert read_table(save(f"{title}\n1,2,4\n4,5,7\n")).shape == (2, 3)


@pytest.mark.parametrize(
    ("text", "message", "expected"),
    [
        (
            '"x" "y"\n"1" 2.5 0\n"2" 3.5 0\n',
            "as R writes",
            {"column_1": [1, 2], "x": [2.5, 3.5], "y": [0, 0]},
        ),
        (
            "x\ty\na\t1\t2\nb\t3\t4\n",
            "as R writes",
            {"column_1": ["a", "b"], "x": [1, 3], "y": [2, 4]},
        ),
        (
            "x,y\n7,0.5,1\n7,1.5,2\n",
            "first columns",
            {"x": [7, 7], "y": [0.5, 1.5], "column_3": [1, 2]},
        ),
        (
            "x\n1\n-999\n5000\n-9999.0\n",
            "-999+ in line [35].*empty cell",
            {"x": [1, None, 5000, None]},
        ),
        ("x\n-30\n-99.9\n40\n", "-99.9 in line 3.*empty cell", {"x": [-30, None, 40]}),
        ("x\n1\n999\n5\n", "--missing 999", {"x": [1, 999, 5]}),
        ("Start date\n45296\n45306\n45342\n", "45296 is 2024-01-05", {"Start date": DAYS}),
        ("DATE\n20240105\n20240115\n20240220\n", "as dates", {"DATE": DAYS}),
    ],
)
def test_a_reading_that_could_be_wrong_is_announced(save, text, message, expected):
    with pytest.warns(CovaryWarning, match=message):
        assert values(read_table(save(text))) == expected


def test_encodings(save):
    with pytest.warns(CovaryWarning, match="cp1252.*'Köln'.*--encoding"):
        assert values(read_table(save(CLEAN.encode("cp1252")))) == TABLE
    for encoding, word in [("cp1251", "Киев"), ("shift_jis", "東京"), ("utf-16be", "Łódź")]:
        path = save(f"site,y\n{word},1\n".encode(encoding))
        assert values(read_table(path, encoding=encoding)) == {"site": [word], "y": [1]}
    with pytest.warns(CovaryWarning, match="is read as"):
        read_table(save(CLEAN.encode("cp1252")), encoding="utf-8")


def test_a_merged_cell_holds_for_each_of_its_rows(save):
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(s=[["g", "y"], ["a", 1], [None, 2], [None, 3]]))
    )
    book.active.merge_cells("A2:A3")
    book.save(stream := io.BytesIO())
    assert values(read_table(save(stream.getvalue()))) == {"g": ["a", "a", None], "y": [1, 2, 3]}


def test_a_far_cell_counts_only_if_it_holds_something(save):
    book = openpyxl.load_workbook(io.BytesIO(workbook(s=[["x", "y"], [1, 2]])))
    book.active["XFD99999"].number_format = "0.0"
    book.save(stream := io.BytesIO())
    assert values(read_table(save(stream.getvalue()))) == {"x": [1], "y": [2]}
    book.active["XFD99999"] = 1
    book.save(stream := io.BytesIO())
    with pytest.raises(InputError, match="limit"):
        read_table(save(stream.getvalue()))


def test_dates_that_a_spreadsheet_half_converted_are_refused(save):
    days = [datetime.date(2024, month, 1) for month in (10, 11, 12)] + ["13/01/2024"]
    with pytest.raises(InputError, match=r"'13/01/2024' on line 5.*swapped"):
        read_table(save(workbook(s=[["day", "y"], *([day, 1] for day in days)])))


def test_parquet_keeps_what_pandas_noted(save):
    columns = {"a": pd.Categorical([7, 9]), "b": pd.Categorical(["01", "02"])}
    frame = pd.DataFrame(columns, pd.RangeIndex(2000, 2002, name="year"))
    expected = {"a": ["7", "9"], "b": ["01", "02"], "year": [2000, 2001]}
    assert values(read_table(save(frame.to_parquet()))) == expected


def test_the_index_is_the_line(save):
    frame = read_table(save('Title\n\nx,y\n1,"a\nb"\n\n2,c\n'))
    assert (frame.index.name, list(frame.index), list(frame.y)) == ("line", [4, 7], ["a\nb", "c"])
    assert list(read_table(save(SAME["workbook"])).index) == [4, 5, 6]
    assert list(read_table(save(SAME["parquet"])).index) == [1, 2, 3]


def test_floats_come_back_exactly(save):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 2)) * 10.0 ** rng.integers(-300, 300, (2000, 2)))
    for options in [{}, {"sep": ";", "decimal": ","}, {"quoting": 1}]:
        text = frame.to_csv(index=False, header=["x", "y"], **options)
        np.testing.assert_array_equal(read_table(save(text)), frame)


@pytest.mark.parametrize("name", ["clean", "workbook", "parquet"])
def test_the_table_is_the_callers_own(save, name):
    cells = read_cells(save(SAME[name]))
    frame = cells.convert()
    frame.iloc[0] = frame.iloc[1]
    assert values(cells.convert()) == TABLE


def test_only_the_chosen_columns_are_converted(save):
    path = save("a,b,c\n1,oops,-99.90\n2,3,4\n")
    frame = read_table(path, columns=["C ", "a"], missing=["-99.9"])
    assert values(frame) == {"c": [None, 4], "a": [1, 2]}
    with pytest.raises(InputError, match="no column 'd'"):
        read_table(path, columns=["d"])
    with pytest.raises(InputError, match="'Köln' on line 2"):
        read_table(save(CLEAN), numbers=["site"])


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert values(read_table("-")) == TABLE


def test_echo_keeps_cells_but_for_their_decimal_marks(save):
    text = "id;big;x;note;day\n007;12345678901234567891;1.200,50;a,b;1/2/2024\n08;2;NA;;2/2/2024\n"
    assert values(read_cells(save(text)).echo()) == {
        "id": ["007", "08"],
        "big": ["12345678901234567891", "2"],
        "x": ["1200.50", "NA"],
        "note": ["a,b", ""],
        "day": ["1/2/2024", "2/2/2024"],
    }
    assert values(read_cells(save("x;y\n1,234;5\n")).echo()) == {"x": ["1,234"], "y": ["5"]}
    assert values(read_cells(save("x;y\n1,5 kg;5,5%\n")).echo()) == {"x": ["1,5 kg"], "y": ["5,5%"]}


def test_stored_numbers_ignore_the_decimal_mark(save):
    cells = read_cells(save(workbook(data=[["x"], [1.234], ["2,5"], [28.0]])), decimal=",")
    assert values(cells.convert()) == {"x": [1.234, 2.5, 28]}
    assert values(cells.echo()) == {"x": ["1.234", "2.5", "28"]}


def test_only_typed_cells_of_a_sheet_prove_its_decimal_mark(save):
    path = save(workbook(data=[["x", "y", "z"], ["1.500", "2,5", 0.25]]))
    assert values(read_table(path)) == {"x": [1500], "y": [2.5], "z": [0.25]}


def test_labels_are_the_same_in_every_format(save):
    frame = pd.DataFrame({"age": [28.0, None, 3.5], "day": DAYS, "y": [Decimal("1.234")] * 3})
    rows = [list(frame), *zip(*values(frame).values(), strict=True)]
    for content in [frame.to_parquet(), workbook(data=rows)]:
        assert values(read_table(save(content), categories=["age", "day"])) == {
            "age": ["28", None, "3.5"],
            "day": ["2024-01-05", "2024-01-15", "2024-02-20"],
            "y": [1.234] * 3,
        }


def test_sheets(save):
    path = save(workbook(notes=[["Read me"]], one=[["x", "y"], [1, 0]], two=[["x", "y"], [2, 0]]))
    with pytest.warns(CovaryWarning, match="--sheet two"):
        assert values(read_table(path)) == {"x": [1], "y": [0]}
    for sheet in ["Two", 3, "3"]:
        assert values(read_table(path, sheet=sheet)) == {"x": [2], "y": [0]}
    with pytest.raises(InputError, match="no sheet 'three'"):
        read_table(path, sheet="three")


@pytest.mark.parametrize(
    "options",
    [
        {"decimal": ";"},
        {"date_order": "x"},
        {"header": -1},
        {"header": 9},
        {"separator": "ab"},
        {"encoding": "zip"},
    ],
)
def test_bad_options(save, options):
    with pytest.raises(InputError):
        read_table(save(CLEAN), **options)


@pytest.mark.parametrize("name", ["clean", "gzip", "workbook", "parquet"])
@pytest.mark.parametrize("unit", limits.LIMITS)
def test_limits(save, monkeypatch, name, unit):
    monkeypatch.setitem(limits.LIMITS, unit, 2)
    with pytest.raises(InputError, match=f"more than 2 {unit}"):
        read_table(save(SAME[name]))


def test_the_limit_applies_to_what_a_file_expands_to(save, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "bytes", 10_000)
    for content in [gzip.compress(b"1\n" * 9000), workbook(data=[[1]] * 300)]:
        assert len(content) < 10_000
        with pytest.raises(InputError, match="limit"):
            read_table(save(content))
