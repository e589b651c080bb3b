"""Exporting 10,000 circuits, against `cirq.Circuit.to_qasm` on the same compiled circuits.

The export time spans the data to the finished directory: angles, text, files and the manifest.
Cirq's is `to_qasm` alone, on a sample of circuits that are already bound, and it writes no file.
Both exclude compiling the template, which happens once.
"""

import functools
import itertools
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import measure_min_seconds, print_table
from qkan_cirq import Network, Scheme, export_circuits
from qkan_cirq.execution.planning import plan_layers
from resource_estimator.devices.registry import load_device

CIRCUIT_COUNT = 10_000
PEER_CIRCUIT_COUNT = 40
# Device, inputs of a node, degree.
CASES = [("willow", 2, 3), ("ibm_torino", 4, 5), ("willow", 16, 7)]


def measure_case(device_name: str, fan_in: int, degree: int) -> dict[str, object]:
    device, network = load_device(device_name), Network.random([fan_in, 4], degree, seed=0)
    data = np.random.default_rng(0).uniform(-1, 1, (CIRCUIT_COUNT // 4, fan_in))
    (plan,) = plan_layers(network.shape, degree, Scheme(), device)
    (job,) = plan.jobs(
        plan.encoding.terms(network.coefficients[0], data[: PEER_CIRCUIT_COUNT // 4])
    )
    bound_circuits = [job.template.bind(angles) for angles in job.angles]
    cirq_seconds = measure_min_seconds(
        lambda: [circuit.to_qasm() for circuit in bound_circuits]
    ) / len(bound_circuits)

    def time_export(parameterized: bool) -> float:
        export = functools.partial(
            export_circuits, device=device, scheme=Scheme(), parameterized=parameterized
        )
        with tempfile.TemporaryDirectory() as root:
            directories = (Path(root, str(number)) for number in itertools.count())
            return (
                measure_min_seconds(lambda: export(network, data, next(directories)))
                / CIRCUIT_COUNT
            )

    bound_seconds, parameterized_seconds = (
        time_export(parameterized=False),
        time_export(parameterized=True),
    )
    resources = job.template.resources
    return {
        "device": device.name,
        "node": f"{fan_in} inputs, d={degree}",
        "gates": resources.one_qubit_gates + resources.two_qubit_gates,
        "to_qasm, us": cirq_seconds * 1e6,
        "a file each, us": bound_seconds * 1e6,
        "speed-up": cirq_seconds / bound_seconds,
        "--parameterized, us": parameterized_seconds * 1e6,
    }


def main() -> None:
    print_table(
        f"Export of {CIRCUIT_COUNT:,} circuits, per circuit",
        [measure_case(*case) for case in CASES],
    )


if __name__ == "__main__":
    main()
