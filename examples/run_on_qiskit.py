"""Runs a model on Qiskit Aer: once through exported files, and once through a sampler.

Requires `pip install qiskit-aer`.
"""

import tempfile
from pathlib import Path

import qiskit.qasm2
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2

import qkan_cirq

EXAMPLES_DIRECTORY = Path(__file__).parent
SHOTS = 10_000

network = qkan_cirq.load_model(EXAMPLES_DIRECTORY / "model.json")
data = qkan_cirq.load_data(EXAMPLES_DIRECTORY / "data.csv", network)[:3]

with tempfile.TemporaryDirectory() as directory:
    status = qkan_cirq.export_circuits(network, data, directory)
    while status.result is None:  # One round for each layer.
        circuits = [qiskit.qasm2.load(status.folder / entry.file) for entry in status.pending]
        aer_result = AerSimulator(seed_simulator=1).run(circuits, shots=SHOTS).result()
        counts = {entry.id: aer_result.get_counts(i) for i, entry in enumerate(status.pending)}
        status = qkan_cirq.decode_counts(directory, counts, counts_from="qiskit")

sampler_result = qkan_cirq.run(
    network, data, qkan_cirq.QiskitBackend(SamplerV2(seed=1)), shots=SHOTS
)

for method, result in [("files", status.result), ("sampler", sampler_result)]:
    for value, stderr, ideal in zip(result.predictions, result.stderr, result.ideal, strict=True):
        print(f"{method:8}{value[0]:7.1f} +- {stderr[0]:.1f}   ideal {ideal[0]:.1f}")
