"""The qsim engine against plain `QSimSimulator.run`, on the same noisy circuits and one thread."""

import cirq
import numpy as np
import qsimcirq
import sympy

from benchmarks.harness import measure_min_seconds, print_table
from noise_models import Calibration, DeviceNoiseModel, QsimEngine

SHOTS = 1000
# About the medians of Google's Willow.
NOISE = DeviceNoiseModel(
    Calibration().overridden(
        error_1q=4e-4, error_2q=2.7e-3, readout_error=(0.004, 0.008), t1_ns=70e3, t2_ns=50e3
    )
)
# (qubit_count, cz_count, batch_size)
CASES = [(3, 4, 150), (6, 70, 50), (14, 100, 2)]


def build_template(qubit_count: int, cz_count: int) -> tuple[cirq.Circuit, list[sympy.Symbol]]:
    """Nearest-neighbor CZs on a line, each followed by a symbolic rotation of both its qubits."""
    qubits = cirq.LineQubit.range(qubit_count)
    symbols = list(sympy.symbols(f"a:{qubit_count + 2 * cz_count}"))
    rotations = (cirq.ry(symbol) for symbol in symbols)
    operations = [next(rotations).on(qubit) for qubit in qubits]
    starts = [*range(0, qubit_count - 1, 2), *range(1, qubit_count - 1, 2)]
    for index in range(cz_count):
        start = starts[index % len(starts)]
        pair = qubits[start : start + 2]
        operations += [cirq.CZ(*pair), *(next(rotations).on(qubit) for qubit in pair)]
    return cirq.Circuit(operations, cirq.Moment(cirq.measure(*qubits, key="m"))), symbols


def compare_with_plain_qsim(qubit_count: int, cz_count: int, batch_size: int) -> dict[str, object]:
    circuit, symbols = build_template(qubit_count, cz_count)
    rng = np.random.default_rng(0)
    values = rng.uniform(-np.pi, np.pi, (batch_size, len(symbols)))
    resolved = cirq.resolve_parameters(circuit, dict(zip(symbols, values[0], strict=True)))
    noisy = resolved.with_noise(NOISE)
    plain_seconds = measure_min_seconds(
        lambda: qsimcirq.QSimSimulator(seed=0).run(noisy, repetitions=SHOTS), 1
    )
    single_seconds = measure_min_seconds(lambda: QsimEngine(seed=0).run(noisy, repetitions=SHOTS))
    batch_seconds = measure_min_seconds(
        lambda: QsimEngine(NOISE).compile(circuit, symbols).counts(values, SHOTS, rng), 2
    )
    return {
        "Qubits": qubit_count,
        "CZs": cz_count,
        "Plain qsim, ms": plain_seconds * 1e3,
        "Engine, one circuit, ms": single_seconds * 1e3,
        "Speed-up": plain_seconds / single_seconds,
        "Batch": batch_size,
        "Engine in the batch, ms": batch_seconds / batch_size * 1e3,
        "Speed-up in the batch": plain_seconds * batch_size / batch_seconds,
    }


def main() -> None:
    print_table(
        f"The qsim engine: time per circuit of {SHOTS} shots, compilation included",
        [compare_with_plain_qsim(*case) for case in CASES],
    )


if __name__ == "__main__":
    main()
