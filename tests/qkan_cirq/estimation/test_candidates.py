import collections
import json

import numpy as np
import pytest
import qiskit.qasm2

import qkan_cirq
from tests.helpers.estimation import MERGED, estimate_records
from tests.helpers.networks import sample_rows


@pytest.mark.parametrize(
    ("device", "options"),
    [
        ("willow", {}),
        ("ibm_sherbrooke", {"strategy": "sequential", "readout": "swap"}),
        ("grid:4x4", {"group": 2, "pack": 3}),
        ("line:8", {"prep": "compact"}),
        (None, {"strategy": "parallel"}),
    ],
)
def test_counts_match_exported_files(device, options, tmp_path):
    network, data = qkan_cirq.Network.random([3, 2, 1], 3, bound=0.3, seed=0), sample_rows(2, 3)
    scheme = qkan_cirq.Scheme(**options)
    (record,) = estimate_records(network, data, device=device, **scheme.to_record())
    qkan_cirq.export_circuits(
        network, data, tmp_path, device=device, scheme=scheme, dialect="qasm2", all_layers=True
    )
    counts = []
    for entry in json.loads((tmp_path / "manifest.json").read_text())["circuits"]:
        circuit = qiskit.qasm2.loads((tmp_path / entry["file"]).read_text())
        sizes = collections.Counter(len(i.qubits) for i in circuit.data if i.name != "measure")
        qubits = {qubit for instruction in circuit.data for qubit in instruction.qubits}
        counts.append((len(qubits), sizes[2], circuit.depth(), sizes[1]))
    keys = "qubits", "two_qubit_gates", "depth", "one_qubit_gates"
    assert max(counts) == tuple(record[key] for key in keys)
    assert len(counts) == 2 * record["executions"]
    assert sum(c[1] for c in counts) == 2 * record["at_shots"]["forward_pass"]["two_qubit_gates"]


def test_oversized_candidate_keeps_its_counts_and_reason():
    records = estimate_records(
        shape=[3, 3, 1], degree=3, device="line:8", readout="hadamard", prep="mottonen"
    )
    (record,) = (record for record in records if record["strategy"] == "parallel")
    assert (record["fits"], record["depth"], record["error"]) == (False, None, None)
    assert (record["qubits"], record["executions"], record["paper_qubits"]) == (27, 2, 24)
    assert "requires 27" in record["reason"]


@pytest.mark.parametrize("shots", [{"shots": [200, 300]}, {"shots_per_row": 1001}])
@pytest.mark.parametrize("options", [MERGED, MERGED | {"group": 2, "pack": 4}])
def test_mitigated_usage_matches_simulation(options, shots):
    network, data = qkan_cirq.Network.random([3, 2, 1], 2, seed=0), np.zeros((5, 3))
    (record,) = estimate_records(network, data, mitigate=True, **shots, **options)
    scheme = qkan_cirq.Scheme(**options)
    run = qkan_cirq.simulate(network, data, scheme=scheme, mitigate=True, seed=0, **shots)
    data_set = record["at_shots"]["data_set"]
    assert record["calibration_executions"] == run.calibration_executions > 0
    assert record["calibration_shots"] == run.calibration_shots
    assert (data_set["executions"], data_set["shots"]) == (run.executions, run.total_shots)
