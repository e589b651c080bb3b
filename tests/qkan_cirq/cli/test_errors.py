import ast
import re
from pathlib import Path

import pytest

from qkan_cirq.cli.errors import translate_document, translate_parameters
from resource_estimator.reporting.document import Document, Table

ROOT = Path(__file__).parents[3]
FLAGS = {"--prep", "--group", "--mitigate", "--t1", "--out", "--check-bit-order"}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Set `prep='compact'` or `group`.", "Set --prep compact or --group."),
        ("`mitigate=True`, `check_bit_order=False`", "--mitigate, --no-check-bit-order"),
        ("`t1_ns`, `output_directory`", "--t1, --out"),
        ("`coefficients` is not an option.", "`coefficients` is not an option."),
        ("Column 'a `group`' has no `group`.", "Column 'a `group`' has no --group."),
        ("A node's `group` and the rows' `prep`.", "A node's --group and the rows' --prep."),
    ],
)
def test_parameters_are_translated_to_flags(message, expected):
    assert translate_parameters(message, FLAGS) == expected


def test_document_messages_are_translated_and_labels_are_not():
    def build_document(message):
        table = Table("", ["class", "reason"], [["`group`", message]])
        data = {"classes": ["`group`"], "notes": [message], "schemes": [{"reason": message}]}
        return Document(
            title="",
            lead=[message],
            notes=[message],
            tables=[table],
            appendix=[table],
            records=table,
            data=data,
        )

    assert translate_document(build_document("`group`"), FLAGS) == build_document("--group")


@pytest.mark.parametrize("format", ["table", "json", "csv"])
def test_estimate_prints_reason_with_flags(command, format):
    options = "--shape 8,1 --degree 3 --device line:3 --strategy merged --prep mottonen"
    _, out, err = command("estimate", *options.split(), "--readout", "hadamard", "--format", format)
    assert "--group" in out + err
    assert "`" not in out + err


def test_library_messages_contain_no_flags():
    # Reports print options to copy, and are assembled from fragments such as " --mitigate".
    violations = [
        (path.name, node.value)
        for package in ("qkan_cirq", "resource_estimator", "noise_models")
        for path in (ROOT / package).rglob("*.py")
        if not {"cli", "reports"} & set(path.relative_to(ROOT).parts)
        for statement in ast.walk(ast.parse(path.read_bytes()))
        if not isinstance(statement, ast.Expr)  # Docstrings may describe the command line.
        for node in ast.iter_child_nodes(statement)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if re.search(r"\w.* --[a-z]|--[a-z-]+ [a-z]+ [a-z]", node.value)
    ]
    assert violations == []
