import csv
import io
import json
import subprocess

import attrs
import pytest

from resource_estimator.reporting.document import Document, Listing, Table
from resource_estimator.reporting.renderers import render_document, render_html_fragment

NAMES = ["<script>x</script>", "=1+1", "two\nlines", "a|b *c* [d](e)", "ibm_torino"]
DOCUMENT = Document(
    title="<b>Title</b>",
    lead=["word " * 50],
    tables=[Table("", ["name", "value"], [(name, -1 / 3) for name in NAMES])],
    notes=["<i>note</i>"],
    data={"names": NAMES, "value": -1 / 3, "unknown": float("nan")},
)


def test_html_escapes_user_text():
    page = render_document(DOCUMENT, "html")
    assert "&lt;script&gt;x" in page
    assert not any(tag in page for tag in ("<script", "<b>", "<i>"))


def test_markdown_escapes_user_text():
    rows = [line for line in render_document(DOCUMENT, "md").splitlines() if line.startswith("|")]
    assert [row.removesuffix(" | -0.33333 |") for row in rows[2:]] == [
        r"| \<script\>x\</script\>",
        "| =1+1",
        "| two lines",
        r"| a\|b \*c\* \[d\](e)",
        "| ibm_torino",
    ]


def test_csv_escapes_formulas_and_preserves_precision():
    _, *rows = csv.reader(io.StringIO(render_document(DOCUMENT, "csv")))
    assert [name for name, _ in rows] == [NAMES[0], "'=1+1", *NAMES[2:]]
    assert float(rows[0][1]) == -1 / 3


def test_csv_escapes_formulas_but_not_signed_numbers():
    literals, formulas = (
        ["-1", "+1", "-0.5", "-1e-3", "-", "+"],
        ["-1+1", "-A1", "=1", " @x", "--1"],
    )
    table = Table("", ["-1"], [[label] for label in literals + formulas])
    lines = render_document(Document(title="", tables=[table]), "csv").splitlines()
    assert lines == ["-1", *literals, *(f"'{formula}" for formula in formulas)]


def test_json_is_strict_and_exact():
    assert json.loads(render_document(DOCUMENT, "json")) == {**DOCUMENT.data, "unknown": None}


def test_text_is_aligned_within_terminal_width():
    lines = render_document(DOCUMENT).splitlines()
    assert max(map(len, lines)) <= 100
    assert len({len(line) for line in lines if line.endswith("-0.33333")}) == 1


def test_latex_escapes_user_text():
    names = [r"\input{x}", "50% of $a_1 & #2", "[1] ~^", "--flag <a|b>", "two\nlines"]
    table = Table("", ["a_b"], [[name] for name in names])
    document = Document(title="t\n\\bye", lead=["a\r\\bye"], tables=[table], notes=["100%"])
    lines = render_document(document, "latex").splitlines()
    assert lines[lines.index(r"\toprule") + 1 : lines.index(r"\bottomrule")] == [
        r"a\_b \\",
        r"\midrule",
        r"\textbackslash{}input\{x\} \\",
        r"50\% of \$a\_1 \& \#2 \\",
        r"{[}1{]} \textasciitilde{}\textasciicircum{} \\",
        r"-{}-flag \textless{}a\textbar{}b\textgreater{} \\",
        r"two lines \\",
    ]
    assert r"100\%\par" in lines
    assert [line[0] for line in lines if r"\bye" in line] == ["%", "%"]


def test_long_table_spans_latex_pages_and_is_truncated_in_a_notebook():
    document = Document(title="t", tables=[Table("", ["n"], [[n] for n in range(100)])])
    assert r"\begin{longtable}" in render_document(document, "latex")
    assert render_document(document, "html").count("<td") == 100
    assert render_html_fragment(document).count("<td") == 24
    assert "of 100 rows" in render_html_fragment(document)


@pytest.mark.parametrize(
    ("format", "plain", "marked"),
    [
        ("table", "\n  a\n", "\n> b\n"),
        ("md", "| a |", "| **b** |"),
        ("latex", "\na \\\\", r"\textbf{b}"),
        ("html", '<tr><td class="short">a', '<tr class="marked"><td class="short">b'),
        ("csv", "\na\n", "\nb\n"),
    ],
)
def test_marked_row_is_emphasized(format, plain, marked):
    table = Table("", ["name"], [["a"], ["b"]], marked_indices={1})
    text = render_document(Document(title="t", tables=[table]), format)
    assert plain in text
    assert marked in text


def test_listing_is_not_wrapped():
    line = "a < b " * 30
    document = Document(title="t", listings=[Listing([line], latex="$a < b$")])
    assert line in render_document(document).splitlines()
    assert f"    {line}" in render_document(document, "md").splitlines()
    assert line.replace("<", "&lt;") in render_document(document, "html")
    assert "$a < b$" in render_document(document, "latex").splitlines()


def test_wrapped_command_passes_its_arguments_through_a_shell():
    shots = ":".join(map(str, range(10_000, 10_040)))
    arguments = ["my model's $HOME.json", "two\nlines", "--shots", shots, *["--flag", "a b"] * 9]
    document = Document(title="", command=["printf", "%s|", *arguments])
    text = render_document(document)
    assert max(map(len, text.splitlines())) <= 100
    assert subprocess.check_output(["bash", "-c", text], text=True).split("|")[:-1] == arguments
    page = render_document(attrs.evolve(DOCUMENT, command=["run", "<script>"]), "html")
    assert "<script" not in page
