"""An export directory in version 1 of the format. Every later release must decode it, unchanged."""

import json
import math
import shutil
import sys
from pathlib import Path

import pytest

import resource_estimator
from qkan_cirq import decode_counts
from tests.helpers.export import decode_all_layers

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture
def directory(tmp_path):
    """Two layers, packed and mitigated. The first has its counts and the second is pending."""
    return shutil.copytree(FIXTURES / "export-v1", tmp_path / "export")


def test_counts_decode_without_compiling(directory, monkeypatch):
    compile_for = resource_estimator.compile_for
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get("compile_for") is compile_for:
            monkeypatch.setattr(module, "compile_for", None)
    assert {circuit.layer for circuit in decode_counts(directory).pending} == {1}
    result = decode_counts(
        directory, FIXTURES / "export-v1-counts.json", counts_from="qiskit"
    ).result
    assert result.predictions.ravel() == pytest.approx([1.595533, 1.191939], abs=1e-6)
    assert result.ideal.ravel() == pytest.approx([1.600491, 1.198285], abs=1e-6)
    assert result.stderr.ravel() == pytest.approx([0.0072, 0.0106], rel=0.1)


def test_second_layer_can_be_rewritten(directory):
    path = directory / "manifest.json"
    manifest = json.loads(path.read_text())
    second = [c for c in manifest["circuits"] if c["layer"] == 1 and c["row"] is not None]
    manifest["circuits"] = [c for c in manifest["circuits"] if c["layer"] == 0]
    del manifest["layouts"][second[0]["layout"]]
    path.write_text(json.dumps(manifest))
    factors = [c.factors[0] for c in decode_counts(directory).pending if c.row is not None]
    assert factors == pytest.approx([c["factors"][0] for c in second])


def test_zero_coefficients_keep_their_circuits(tmp_path):
    """Version 1 measures a zero edge and a node on which the output does not depend."""
    directory = shutil.copytree(FIXTURES / "export-v1-zeros", tmp_path / "export")
    shutil.rmtree(directory / "layer0")
    status = decode_counts(directory)
    assert [circuit.terms for circuit in status.pending] == [(0, 1), (2, 3)]
    expected = 0.1 - 0.7 * math.tanh(0.4 * 0.3 + 0.3 - 0.6 * 0.8)
    assert decode_all_layers(status).predictions.item() == pytest.approx(expected, abs=1e-7)
