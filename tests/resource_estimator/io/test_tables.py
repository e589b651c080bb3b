import csv
import gzip
import io
import itertools
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resource_estimator.io import tables
from resource_estimator.io.tables import parse_csv, read_table

HYPOTHESIS_SETTINGS = settings(max_examples=40, deadline=None, derandomize=True, database=None)


@pytest.fixture
def read_csv(tmp_path):
    def read_csv(content, expected_columns=()):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, expected_columns)

    return read_csv


@pytest.mark.parametrize("expected_columns", [(), ("a", "b")])
@pytest.mark.parametrize(
    "content",
    [
        "a,b,c\n0.5,-2,x\n1.234,3e2,y\n",
        "\ufeffa,b,c\r\n0.5,-2,x\r\n1.234,3e2,y",
        "a,b,c\r0.5,-2,x\r1.234,3e2,y\r",
        "a;b;c\n0,5;-2;x\n1,234;3e2;y\n",
        "a;b;c\n0.5;-2;x\n1.234;3e2;y\n",
        "a\tb\tc\n0,5\t-2\tx\n1,234\t300\ty\n",
        "a|b|c\n0.5|-2|x\n1.234|300|y\n",
        "a b c\n0.5 -2 x\n1.234 300 y\n",
        'My results\n\n    a     b  c \n  0,5    -2 "x"\n1,234  +300 "y" \n',
        "a,b,c\n.5,-2.,x\n+1.234,3E+2,y\n",
        "a\tb\tc\r\n0.5\t-2\tx\r\n1.234\t300\ty\r\n".encode("utf-16"),
        "sep=:\na:b:c\n0.5:-2:x\n1.234:300:y\n",
        '"a","b","c"\n"0,5","-2","x"\n"1,234","300","y"\n',
        ' A , "b" , c\n 0.5 , "-2" , x \n1.234,300,y\n',
        "\n,,\na,b,c,,\n0.5,-2,x,,\n\n,,,,\n1.234,300,y,,\n\n",
        "a,b,c\n0.5,-2,x,\n1.234,300,y,\n",
        'Run 7, "final" version\n\na,b,c\n0.5,-2,x\n1.234,300,y\n',
        "Results, 2025;;\n;;\na;b;c\n0,5;-2;x\n1,234;300;y\n",
        "# one, two, three\na,b,c\n0.5,-2,x\n1.234,300,y\n",
        "```csv\na,b,c\n0.5,-2,x\n1.234,300,y\n```\n",
        "\uff41,b,c\n\uff10\uff0e\uff15,\uff0d2,x\n1.234,300,y\n",
        "sep=\r\na,b,c\r\n0.5,-2,x\r\n1.234,300,y\r\n",
        "'a','b','c'\n0.5,-2,x\n1.234,300,y\n",
        "# a,b,c\n0.5,-2,x\n1.234,300,y\n",
        ",a,b,c\n0,0.5,\N{MINUS SIGN}2,x\n1,1.234,300,y\n",
    ],
)
def test_dialects_give_the_same_values(read_csv, content, expected_columns):
    table = read_csv(content, expected_columns)
    assert table.read_numbers(["b", "a"]).tolist() == [[-2, 0.5], [300, 1.234]]
    assert table.read_texts("c") == ["x", "y"]
    assert (len(table), len(table.columns)) == (2, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n\n3,\n", "line 4, column 'b' is empty"),
        ("a,b\n1,NaN\n", "line 2, column 'b': 'NaN'"),
        ("a,b\n1,1e999\n", "line 2, column 'b': '1e999'"),
        ("a,b\n1,2\n1_0,2\n", "line 3, column 'a': '1_0'"),
        ('a,b,c\n1,2,"two\nlines"\nn/a,2,x\n', "line 4, column 'a': 'n/a'"),
        ("a,b\n1,2\n3\n4,5\n", "line 3 has 1 cell"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2 has 4 cell"),
        ("a,b,\n1,5,2\n", "line 2 has 3 cell"),
        ("a,b,note\n1,2,\n1,5,2,\n3,4,\n", "line 3 has 4 cell"),
        ("a,b,a\n1,2,3\n", "2 columns named 'a'"),
        ("a,c\n1,2\n", "no column 'b'. Its columns, on line 1, are 'a', 'c'"),
        ('a,b\n"1,234",2\n', "line 2, column 'a': '1,234' is ambiguous"),
        ("a;b\n1.234;2\n17;3\n", "'1.234' is ambiguous"),
        ('a,b,c,d\n"1,234",2,"1,2",0.5\n', "'1,234' is ambiguous"),
        ("a;b\n0,5;1.234\n", "one decimal mark"),
        ('a,b\n"1,234.5",2\n', "thousands separator"),
        ('a,b,c\n1,2,"open\n3,4,x\n', "line 2: .* unclosed quote"),
        ("c,a,b\nx,1,2\ny,3,4\nTotal,4,6\n", "line 4 looks like a summary"),
        ("a,b\n1,2\u00b2\n", "line 2, column 'b': '2\u00b2'"),
        ("a b\n1 2\n3\n4 5\n", "line 3 has 1 cell"),
        (b"PK\x03\x04\x14\x00", "not a readable Excel workbook"),
        (b"PAR1\x00\x15", "not a readable Parquet file"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0), "extract it"),
        ("a,b\n\n", "no data rows"),
        ("\n\n", "is empty"),
        ("0.5,2\n3,4\n", "Add a header"),
        ('9.5  4  120.0\t"big car"\n12.0  6  98.0\t"van"\n9.0  4  130.0\t"bus"\n', "Add a header"),
        ('a,b,c\n1,2,"x\ny"\n1,2,"open\n3,4,x\n5,6,"z\n', "line 4: .* unclosed quote"),
        ("a,b\n1,2\né,3\n".encode("cp1252"), "line 3, column 'a': 'é'"),
    ],
)
def test_invalid_table_raises_with_line_and_cause(read_csv, content, message):
    with pytest.raises(ValueError, match=message):
        read_csv(content, ["a", "b"]).read_numbers(["a", "b"])


def test_exact_name_precedes_case_insensitive_match(read_csv):
    table = read_csv("mass,Mass, Age \n1,2,3\n")
    assert [table[name].name for name in ("Mass", "mass", "AGE")] == ["Mass", "mass", "Age"]
    with pytest.raises(ValueError, match="2 columns named 'MASS'"):
        table["MASS"]


def test_spaces_mixed_with_tabs(read_csv):
    table = read_csv('a b c\n18.0   8\t"big car"\n9.5    4\t"van"\n', ["a"])
    assert (table.read_texts("b"), table.read_texts("c")) == (["8", "4"], ["big car", "van"])


def test_one_column_with_decimal_commas(read_csv):
    assert read_csv("x\n0,5\n1,25\n").read_numbers(["x"]).tolist() == [[0.5], [1.25]]


def test_another_column_disambiguates_the_decimal_mark(read_csv):
    assert read_csv("a;b\n1,234;0,5\n").read_numbers(["a"]).tolist() == [[1.234]]


def test_data_is_never_skipped_as_a_title(read_csv):
    table = read_csv("p,q\n1,2\n3,x\n4,5\n", ["x"])
    assert (table.columns, len(table)) == (("p", "q"), 3)


def test_is_numeric_tolerates_a_typo(read_csv):
    table = read_csv("a,b,day,void\n1,x,01.02.2024,\noops,y,02.02.2024,\n12%,3,03.02.2024,\n")
    assert [table[name].is_numeric for name in table.columns] == [True, False, False, False]


def test_names_and_cells_are_normalized_to_nfc(read_csv):
    assert (
        read_csv("a,e\u0301\n1,caf\u00e9\n2,cafe\u0301\n").read_texts("\u00e9") == ["caf\u00e9"] * 2
    )


def test_allow_empty(read_csv):
    table = read_csv("a,b\n1,\n")
    np.testing.assert_equal(table.read_numbers(["a", "b"], allow_empty=True), [[1, np.nan]])
    assert table.read_texts("b", allow_empty=True) == [""]


@pytest.mark.parametrize(
    "limit", ["MAX_FILE_BYTES", "MAX_LINES", "MAX_LINE_CHARACTERS", "MAX_CELLS"]
)
def test_size_limits(read_csv, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 3)
    with pytest.raises(ValueError, match="Split the file"):
        read_csv("a,b\n1,2\n3,4\n5,6\n")


FLOATS = st.floats(allow_nan=False, allow_infinity=False)
LABELS = st.text('abc ,;|"\n<=', max_size=6).map(lambda text: f"k{text}k")


@HYPOTHESIS_SETTINGS
@given(
    rows=st.lists(st.tuples(FLOATS, FLOATS, LABELS), max_size=5),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "My data\n", "Lab, room; 4\n\n"]),
)
def test_csv_writer_output_round_trips(rows, separator, mark, quoting, title):
    rows = [*rows, (0.5, 1e308, "k")]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerow(["a", "b", "label"])
    writer.writerows(
        [repr(a).replace(".", mark), repr(b).replace(".", mark), c] for a, b, c in rows
    )
    table = parse_csv("data", (title + text.getvalue()).splitlines(keepends=True), ["a"])
    assert table.read_numbers(["a", "b"]).tolist() == [[a, b] for a, b, _ in rows]
    assert table.read_texts("label") == [label for *_, label in rows]


@HYPOTHESIS_SETTINGS
@given(st.text('ab01.,;\t"\n #-e', max_size=40), st.sampled_from(["", "a,b\n", 'sep="\n']))
def test_any_text_gives_finite_numbers_or_a_message(text, start):
    try:
        table = parse_csv("data", (start + text).splitlines(keepends=True))
        values = table.read_numbers([name for name in table.columns if table[name].is_numeric])
    except ValueError as error:
        assert str(error).startswith("data")
    else:
        assert np.isfinite(values).all()


def test_cirq_is_not_imported():
    code = "import sys, resource_estimator.io.tables; sys.exit('cirq' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("row_count", [1, 300])
@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *itertools.product(
            ["é", "größe", "São Paulo", "prix €", "°C"], ["cp1252", "utf-8", "utf-16"]
        ),
        *itertools.product(["温度", "りんご", "Łódź"], ["utf-8", "utf-8-sig", "utf-16"]),
    ],
)
def test_short_files_are_decoded(read_csv, word, encoding, row_count):
    table = read_csv(("a,b\r\n" + "1,x\r\n" * row_count + f"2,{word}\r\n").encode(encoding))
    assert table.read_texts("b")[-1] == word


def write_workbook(path, **rows_by_sheet):
    workbook = openpyxl.Workbook()
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def test_workbook_cell_is_located_by_sheet_and_row(tmp_path):
    rows = [
        [],
        ["Title"],
        ["a", "b", "c"],
        [0.1 + 0.7, 1, "two\nlines"],
        [2, "#DIV/0!", "x"],
        [3, "4x"],
    ]
    path = write_workbook(tmp_path / "book.xlsx", notes=[["About"]], data=rows)
    table = read_table(path, ["a"])
    assert table.read_numbers(["a"])[:, 0].tolist() == [0.1 + 0.7, 2, 3]
    with pytest.raises(ValueError, match="sheet 'data', line 6, column 'b': '4x'"):
        table.read_numbers(["b"], allow_empty=True)


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"one": [["a"], [1]], "two": [["a"], [2]]}, "several sheets .* 'one', 'two'"),
        ({"one": [["c", "a"], ["x", 1], ["y", 5], ["Total", 6]]}, "line 4 looks like a summary"),
        ({"one": [{"A": "a"}, *[{}] * 9000, {"XFD": 1}]}, "147,488,768 cells"),
        ({}, "is empty"),
    ],
)
def test_ambiguous_or_huge_workbook_is_rejected(tmp_path, sheets, message):
    with pytest.raises(ValueError, match=message):
        read_table(write_workbook(tmp_path / "book.xlsx", **sheets), ["a"])


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_LINES", "MAX_CELLS"])
@pytest.mark.parametrize("format", ["excel", "parquet"])
def test_compressed_size_limits_precede_parsing(tmp_path, monkeypatch, format, limit):
    path = tmp_path / "data.xlsx"
    getattr(pd.DataFrame({"a": [f"{i}" + "x" * 999 for i in range(200)]}), f"to_{format}")(path)
    monkeypatch.setattr(tables, limit, path.stat().st_size if "BYTES" in limit else 199)
    monkeypatch.delattr(pd, f"read_{format}")
    with pytest.raises(ValueError, match="Split the file"):
        read_table(path)
