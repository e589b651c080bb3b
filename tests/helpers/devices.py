"""Shared helpers for tests of device loading."""

import copy
import json
import tempfile
from pathlib import Path

import cirq
from hypothesis import settings
from hypothesis import strategies as st

from resource_estimator import load_device
from resource_estimator.devices.assembly import CouplerRecord, assemble_device
from resource_estimator.devices.registry import build_registry_entry
from resource_estimator.gates import NativeGates
from resource_estimator.reporting.device_list import build_device_record

FIXTURES = Path(__file__).parents[1] / "resource_estimator" / "devices" / "fixtures"
HYPOTHESIS_SETTINGS = settings(max_examples=150, deadline=None, derandomize=True, database=None)
QUBITS = cirq.LineQubit.range(12)
EDGE_VALUES = [None, True, 0, -1, 1, 0.5, 1e-300, 1e300, 10**30, "", "x", [], {}, [0, 0], [[]]]


def load_content(content, name="chip.json", encoding="utf-8"):
    text = content if isinstance(content, str) else json.dumps(content)
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, name)).write_bytes(text.encode(encoding))
        return load_device(str(path))


def get_record(device):
    return build_device_record(build_registry_entry(device))


def get_pairs(device):
    return {(a.x, b.x) for a, b in device.couplers}


def assemble_line(qubits, couplers=None):
    couplers = couplers or {(i, i + 1): CouplerRecord() for i in range(len(qubits) - 1)}
    return assemble_device("chip", NativeGates(), dict(enumerate(qubits)), couplers)


def find_notes(text, device):
    return [note for note in device.notes if text in note]


def assert_valid_or_rejected(*arguments):
    try:
        device = load_content(*arguments)
    except ValueError as error:
        assert "chip" in str(error) or "my_device" in str(error)
        return
    assert len(set(device.notes)) == len(device.notes)
    assert all(a in device.indices and b in device.indices for a, b in device.couplers or ())
    for qubit in map(device.calibration.qubit, device.indices):
        assert 0 <= qubit.gate_error <= 0.75
        assert 0 < qubit.t2_ns <= 2 * qubit.t1_ns
        assert 0 <= sum(qubit.readout_error) < 1


def iterate_entries(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from iterate_entries(node[key])


def mutate_entry(content, data):
    content = copy.deepcopy(content)
    entries = list(iterate_entries(content))
    node, key = entries[data.draw(st.integers(0, len(entries) - 1))]
    node[key] = data.draw(st.sampled_from(EDGE_VALUES))
    return content
