"""Complete `simulate` calls with the paper's scheme, against Aer."""

import numpy as np

import qkan_cirq
from benchmarks.exact_engine import AER_SETTINGS, build_aer_job, convert_to_aer
from benchmarks.harness import measure_min_seconds, print_table
from noise_models import DeviceNoiseModel
from noise_models.parameter_table import AngleTable
from qkan_cirq.circuits.circuit_template import build_templates
from resource_estimator import load_device

AER_CIRCUIT_COUNT = 100
SCHEME = qkan_cirq.Scheme()


def time_aer_circuit(network, data, device) -> float:
    """Returns the seconds in Aer's fastest setting, excluding compilation, angles and decoding."""
    plan = qkan_cirq.plan_layers(network.shape, network.degree, SCHEME, device)[0]
    job = next(plan.jobs(plan.encoding.terms(network.coefficients[0], data)))
    noise = DeviceNoiseModel(device.calibration)
    circuit, expressions = convert_to_aer(job.template.compiled.circuit, noise)
    angles = AngleTable(expressions.values(), job.template.symbols).evaluate(job.angles)
    jobs = [
        build_aer_job(circuit, angles[:AER_CIRCUIT_COUNT], expressions, name)
        for name in AER_SETTINGS
    ]
    return min(measure_min_seconds(job, 1) for job in jobs) / AER_CIRCUIT_COUNT


def compare_with_aer(degree: int) -> dict[str, object]:
    willow = load_device("willow")
    network = qkan_cirq.Network.random([4, 4, 1], degree, bound=0.3, seed=degree)
    data = np.random.default_rng(degree).uniform(-1, 1, (2000, 4))
    aer_seconds = time_aer_circuit(network, data[:AER_CIRCUIT_COUNT], willow)
    row: dict[str, object] = {
        "Network": f"[4,4,1], d={degree}",
        "Aer, ms per circuit": 1e3 * aer_seconds,
    }
    for row_count in (200, 2000):

        def compile_and_simulate(row_count=row_count):
            build_templates.cache_clear()
            qkan_cirq.simulate(network, data[:row_count], device=willow, scheme=SCHEME, seed=0)

        seconds = measure_min_seconds(compile_and_simulate) / (5 * row_count)
        row[f"{5 * row_count:,} circuits: ms each"] = 1e3 * seconds
        row[f"{5 * row_count:,} circuits: speed-up"] = aer_seconds / seconds
    return row


def main() -> None:
    print_table(
        "Whole runs on Willow with 1000 shots (5 and 6 qubits): compiling, angles, decoding and "
        "error bars included",
        [compare_with_aer(degree) for degree in (3, 5)],
    )


if __name__ == "__main__":
    main()
