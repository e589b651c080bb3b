"""Validation and conversion of counts."""

import re

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest

from qkan_cirq import decode_counts, export_circuits
from qkan_cirq.jobs.choices import Framework
from qkan_cirq.jobs.counts_parser import parse_counts
from tests.helpers.export import DATA, NETWORK, compute_exact_counts, read_files


@pytest.mark.parametrize(
    ("framework", "key"),
    [
        *(("qiskit", key) for key in ["110", "0x6", 6]),
        *(("cirq", key) for key in ["011", 3, (0, 1, 1), "[0 1 1]"]),
        *(("pytket", key) for key in ["011", "(0, 1, 1)", str(tuple(np.uint8([0, 1, 1])))]),
        ("braket", "011"),
        ("pennylane", np.str_("011")),
    ],
)
def test_outcome_formats_of_each_framework(framework, key):
    assert parse_counts({"a": {key: np.int64(7)}}, {"a": 3}, Framework(framework)) == {"a": "011:7"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"other": {"0000": 1}}', "Unknown circuit id 'other'"),
        ('{"ID": {"000": 1}}', "Circuit ID: outcome '000' has 3 bits, but .* measures 4"),
        ('{"ID": {"0x10": 1}}', "has 5 bits"),
        ('{"ID": {"12": 1}}', "'12' is not a bitstring"),
        ('{"ID": {"00 00": 1}}', "is not a bitstring"),
        ('{"ID": {"(0, 0, 1, 1)": 1}}', "is not a bitstring"),
        *(
            (f'{{"ID": {{"0000": {count}}}}}', "Circuit ID: the count of outcome '0000' must")
            for count in ["-1", "0.5", "true", '"3"', "null", "NaN", "1e400", "1" + "0" * 400]
        ),
        ('{"ID": {"0000": 0}}', "Circuit ID: counts contain no shots"),
        ('{"ID": [1]}', "Circuit ID: counts must be"),
        ('{"ID": {"0000": 1, "0000": 2}}', "counts file.*'0000'"),
        ('{"ID": {"0001": 1, "0x1": 2}}', "duplicate outcome '0x1'"),
        ('{"ID": {"0000": 1}, "ID": {"0000": 1}}', "counts file.*'ID'"),
        ('{"ID": {"0000": 1}, "OLD": {"0000": 2}}', "Circuit OLD already has different counts"),
        ("[]", "must have the form"),
        ('{"ID": {"0000": 1', "not a valid counts file"),
        pytest.param("[" * 100_000, "not a valid counts file", id="nested"),
    ],
)
def test_invalid_counts_raise_and_change_no_file(status, tmp_path, text, message):
    def substitute_ids(text):
        return text.replace("ID", status.pending[1].id).replace("OLD", status.pending[0].id)

    decode_counts(status.folder, {status.pending[0].id: {"0000": 1}}, counts_from="qiskit")
    before, file = read_files(status.folder), tmp_path / "counts.json"
    file.write_text(substitute_ids(text), encoding="utf-8-sig")
    with pytest.raises(ValueError, match=substitute_ids(message)):
        decode_counts(status.folder, file, counts_from="qiskit")
    assert read_files(status.folder) == before


@hypothesis.settings(max_examples=150, derandomize=True, deadline=None, database=None)
@hypothesis.given(
    st.dictionaries(
        st.text("01x(), 2", max_size=7) | st.sampled_from(["00", "01", "10", "0x3", "(1, 0)"]),
        st.integers(-1, 5) | st.floats() | st.none(),
        max_size=2,
    ),
    st.sampled_from(Framework),
)
def test_parser_raises_or_preserves_the_shot_count(outcomes, framework):
    try:
        counts = parse_counts({"a": outcomes}, {"a": 2}, framework)["a"]
    except ValueError as error:
        assert str(error).startswith("Circuit a: ")
    else:
        entries = [re.fullmatch("[01]{2}:([1-9][0-9]*)", entry) for entry in counts.split()]
        assert sum(int(entry[1]) for entry in entries) == sum(outcomes.values())


@pytest.mark.parametrize(("data", "mitigate"), [(np.negative(DATA), False), (DATA, True)])
def test_counts_of_another_export_are_rejected(status, tmp_path, data, mitigate):
    other = export_circuits(NETWORK, data, tmp_path / "other", mitigate=mitigate)
    with pytest.raises(ValueError, match="Unknown circuit id"):
        decode_counts(other.folder, compute_exact_counts(status), counts_from="qiskit")
