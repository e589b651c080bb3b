"""Runs a model on a `cirq.Sampler`. A processor's sampler can replace the simulator."""

from pathlib import Path

import cirq

import qkan_cirq

EXAMPLES_DIRECTORY = Path(__file__).parent

network = qkan_cirq.load_model(EXAMPLES_DIRECTORY / "model.json")
data = qkan_cirq.load_data(EXAMPLES_DIRECTORY / "data.csv", network)[:3]
result = qkan_cirq.run(network, data, qkan_cirq.CirqBackend(cirq.Simulator(seed=1)), shots=10_000)

for measured, stderr, ideal in zip(result.predictions, result.stderr, result.ideal, strict=True):
    print(f"{measured[0]:.1f} +- {stderr[0]:.1f} (ideal: {ideal[0]:.1f})")
