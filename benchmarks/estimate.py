"""The forecasts of `estimate` against simulation, and its time against transpiling."""

import numpy as np
import qiskit
from qiskit.circuit.library import StatePreparation
from qiskit_ibm_runtime.fake_provider import FakeFez

import qkan_cirq
from benchmarks.harness import measure_call, measure_command, print_table, run_sections
from qkan_cirq.estimation.candidates import Candidate

DEVICES = ("willow", "ibm_fez")
CONFIGURATIONS = ((2, 2), (3, 4), (4, 5))  # The width and degree of [n,n,1].
TEST_ROW_COUNT = 300
PRECISION = 0.35  # Of outputs whose standard deviation is 1.
# Device, shape, readout, mitigation, and the number of simulated rows.
WIDE_CASES = (
    ("ibm_fez", [28, 6], "hadamard", False, 12),
    ("willow", [50, 6], "hadamard", False, 6),
    ("willow", [100, 3], "hadamard", False, 4),
    ("ibm_boston", [100, 3], "hadamard", False, 4),
)


def simulate_rms_error(
    result: qkan_cirq.Estimate, candidate: Candidate, shots: int | list[int]
) -> float:
    """Samples shots on rows that the forecast has not used."""
    network, device = result.sample.network, candidate.device
    data = np.random.default_rng(1).uniform(-1, 1, (TEST_ROW_COUNT, network.shape[0]))
    return qkan_cirq.simulate(
        network, data, device=device, scheme=candidate.scheme, shots=shots, engine="exact", seed=2
    ).rms_error


def benchmark_accuracy() -> None:
    table = []
    for device in DEVICES:
        predicted, achieved = [], []
        for n, degree in CONFIGURATIONS:
            result = qkan_cirq.estimate(
                shape=[n, n, 1],
                degree=degree,
                device=device,
                prep="mottonen",
                precision=PRECISION,
                rows=TEST_ROW_COUNT,
            )
            for candidate in (each for each in result.rows if each.fits):
                predicted.append(
                    candidate.at_shots.error.total / simulate_rms_error(result, candidate, 1000)
                )
                if candidate.advised_shots and not candidate.scheme.readout.classical_sign:
                    achieved.append(
                        simulate_rms_error(result, candidate, candidate.advised_shots) / PRECISION
                    )
        table.append(
            {
                "device": device,
                "schemes": len(predicted),
                "predicted / simulated error": _format_range(predicted),
                "schemes with advice": len(achieved),
                "error with the advised shots / precision": _format_range(achieved),
            }
        )
    print_table("Forecasts for three of the paper's configurations, at 1000 shots", table)


def compare_wide_forecast(
    device: str, shape: list[int], readout: str, mitigate: bool, row_count: int
) -> dict[str, object]:
    """Compares the forecast bias with an exact simulation of rows that it has not used."""
    options = {"strategy": "merged", "readout": readout, "prep": "mottonen", "mitigate": mitigate}
    options |= {"group": max(shape[:-1]), "pack": 1}  # Nothing is left to search.
    result = qkan_cirq.estimate(shape=shape, degree=3, device=device, shots=0, seed=5, **options)
    (candidate,) = result.rows
    line = {
        "device": device,
        "network": str(shape),
        "readout": readout + ", mitigated" * mitigate,
        "qubits": candidate.qubits,
        "forecast": str(candidate.analysis.method),
    }
    if candidate.forecast is None:
        return line | {"simulated bias": "", "forecast / simulated": ""}
    bias = qkan_cirq.simulate(
        result.sample.network,
        np.random.default_rng(1).uniform(-1, 1, (row_count, shape[0])),
        device=candidate.device,
        scheme=candidate.scheme,
        mitigate=mitigate,
        shots=0,
        engine="exact",
    ).rms_error
    return line | {"simulated bias": bias, "forecast / simulated": candidate.forecast.bias / bias}


def benchmark_wide_registers() -> None:
    print_table(
        "Forecast bias of wide registers (d=3)", (compare_wide_forecast(*c) for c in WIDE_CASES)
    )


def time_qiskit_transpilation(width: int) -> float:
    """Returns the seconds to transpile one merged Hadamard test for Fez, by default options."""
    backend, state = FakeFez(), np.random.default_rng(0).normal(size=1 << width)
    circuit = qiskit.QuantumCircuit(width)
    circuit.append(StatePreparation(state / np.linalg.norm(state)), range(width))
    circuit.h(range(width))
    circuit.measure_all()
    manager = qiskit.generate_preset_pass_manager(backend=backend, seed_transpiler=0)
    return measure_call(manager.run, circuit)[0]


def benchmark_speed() -> None:
    peer_seconds = 64 * time_qiskit_transpilation(13) + 10 * time_qiskit_transpilation(9)
    command, rows = ("estimate", "--shape=784,64,10", "--degree=3", "--device=ibm_fez"), []
    for flags in [], ["--strategy=merged", "--readout=hadamard", "--group=784"], ["--details"]:
        seconds, megabytes = measure_command(*command, *flags)
        rows.append(
            {
                "flags": " ".join(flags),
                "seconds": seconds,
                "peak MB": megabytes,
                "Qiskit, 74 merged circuits (s)": peer_seconds,
                "speed-up": peer_seconds / seconds,
            }
        )
    print_table("The whole command for [784,64,10], d=3, on Fez, against transpiling", rows)


def _format_range(ratios: list[float]) -> str:
    return f"{min(ratios):.2f} to {max(ratios):.2f}"


def main() -> None:
    run_sections(benchmark_speed, benchmark_accuracy, benchmark_wide_registers)


if __name__ == "__main__":
    main()
