"""The paper's circuits on Willow: the bias with and without mitigation, and interval coverage."""

import numpy as np

import qkan_cirq
from benchmarks.harness import print_table
from qkan_cirq import Architecture, Network, Scheme
from qkan_cirq.experiments.tasks import sample_regression_task
from resource_estimator import Device, load_device

SEEDS = range(100, 110)
SCHEMES = (Scheme(), Scheme(readout="offset"), Scheme(strategy="sequential"))


def train_network(seed: int) -> Network:
    architecture = Architecture(hidden=4, degree=5)
    samples = sample_regression_task(4, seed)
    return qkan_cirq.train(architecture, *samples, shots=0, seed=seed).network


def sample_inputs(row_count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).uniform(-1, 1, (row_count, 4))


def measure_mitigation_gain(networks, device: Device, scheme: Scheme) -> dict[str, object]:
    options = {"device": device, "scheme": scheme, "shots": 0}
    unmitigated, mitigated = np.array(
        [
            [
                qkan_cirq.simulate(
                    network, sample_inputs(30, seed), mitigate=mitigate, **options
                ).rms_error
                for seed, network in enumerate(networks)
            ]
            for mitigate in (False, True)
        ]
    )
    return {
        "Circuits": f"{scheme.strategy}, {scheme.readout}, {scheme.prep}",
        "Unmitigated": np.median(unmitigated),
        "Mitigated": np.median(mitigated),
        "Ratio, median": np.median(unmitigated / mitigated),
        "Ratio, minimum": np.min(unmitigated / mitigated),
    }


def measure_coverage(networks, device: Device, scheme: Scheme, mitigate: bool) -> dict[str, object]:
    label = f"{scheme.strategy}, {scheme.readout}" + (", mitigated" if mitigate else "")
    row: dict[str, object] = {"Circuits": label}
    options, data = (
        {"device": device, "scheme": scheme, "mitigate": mitigate},
        sample_inputs(100, 0),
    )
    limits = [qkan_cirq.simulate(network, data, shots=0, **options) for network in networks]
    for shots in (200, 1000, 10_000):
        is_covered = []
        for seed, (network, limit) in enumerate(zip(networks, limits, strict=True)):
            run = qkan_cirq.simulate(network, data, shots=shots, seed=seed, **options)
            is_covered.append(np.abs(run.predictions - limit.predictions) < 1.96 * run.stderr)
        row[f"{shots:,} shots"] = f"{np.mean(is_covered):.1%}"
    return row


def main() -> None:
    willow, trained = load_device("willow"), [train_network(seed) for seed in SEEDS]
    random = [Network.random([4, 4, 1], 5, bound=0.5, seed=seed) for seed in SEEDS]
    schemes = (*SCHEMES, Scheme(prep="compact"), Scheme(strategy="sequential", readout="swap"))
    print_table(
        "Infinite-shot RMS error of ten [4,4,1], d=5 networks on Willow",
        [
            {"Models": label} | measure_mitigation_gain(networks, willow, scheme)
            for label, networks in (("trained", trained), ("random", random))
            for scheme in schemes
        ],
    )
    cases = [*((s, False) for s in (*SCHEMES, Scheme(readout="overlap"))), (Scheme(), True)]
    print_table(
        "Coverage of the infinite-shot value by 1.96 standard errors: ten trained networks, "
        "100 rows each, on Willow",
        [measure_coverage(trained, willow, *case) for case in cases],
    )


if __name__ == "__main__":
    main()
