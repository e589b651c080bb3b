"""The default scheme on noisy devices: error, shots, intervals, speed and training."""

import functools
import itertools
import statistics
import tempfile

import numpy as np
from qiskit_ibm_runtime.fake_provider import FakeFez
from sklearn.datasets import load_digits

import qkan_cirq
from benchmarks.aer_registers import AerRegisterSampler
from benchmarks.harness import Row, measure_call, print_table, run_sections
from benchmarks.trained_models import DATA_SETS, SEED, format_network, load_split, train_model
from qkan_cirq import Network, Scheme
from qkan_cirq.experiments.paper.encodings import compute_relative_error, measure_at_budget
from resource_estimator import Device, load_device

SHOTS_PER_ROW = 1000
SHOT_SEEDS = range(3)
MODELS = [name for name in DATA_SETS if name != "digits"]
DEVICES = ("willow", "ibm_fez", "ibm_boston")
# For the paper's circuits, the best number of 4-qubit registers in a manual search.
TUNED_PACKS = {"willow": 22, "ibm_fez": 28}
EXTRA_FLIP_PROBABILITY = 0.01
DRIFT = 0.3

load_cached_device = functools.cache(load_device)  # Templates are cached by device identity.


@functools.cache
def simulate_model(name: str, device: Device, scheme: Scheme | None = None):
    """Returns a run for each of `SHOT_SEEDS`, at `SHOTS_PER_ROW` plus calibration."""
    options = {"device": device, "scheme": scheme, "shots_per_row": SHOTS_PER_ROW}
    return [qkan_cirq.simulate(*train_model(name), seed=seed, **options) for seed in SHOT_SEEDS]


def compute_pooled_error(runs) -> float:
    errors = [compute_relative_error(run.predictions, run.ideal) for run in runs]
    return float(np.sqrt(np.mean(np.square(errors))))


def compute_coverage(runs) -> float:
    return np.mean([np.mean(abs(r.predictions - r.ideal) < 1.96 * r.stderr) for r in runs])


def append_geometric_mean(rows: list[Row]) -> list[Row]:
    means = {
        column: statistics.geometric_mean(row[column] for row in rows)
        if isinstance(value, float)
        else ""
        for column, value in rows[0].items()
    }
    return [*rows, means | {"Model": "Geometric mean"}]


def benchmark_errors() -> None:
    rows = [
        {"Model": name, "Network": format_network(train_model(name)[0])}
        | {d: compute_pooled_error(simulate_model(name, load_cached_device(d))) for d in DEVICES}
        for name in MODELS
    ]
    print_table(f"Relative error at {SHOTS_PER_ROW:,} shots per row", append_geometric_mean(rows))


def benchmark_intervals() -> None:
    rows = []
    for device in map(load_cached_device, DEVICES):
        runs = [qkan_cirq.simulate(*train_model(m), device=device, seed=0) for m in MODELS]
        budgeted = [simulate_model(name, device) for name in MODELS]
        network, data = train_model(MODELS[0])
        single = qkan_cirq.simulate(network, data[:1], device=device, shots_per_row=SHOTS_PER_ROW)
        overheads = [
            max(run.calibration_shots / (run.total_shots - run.calibration_shots) for run in each)
            for each in (itertools.chain(*budgeted), [single])
        ]
        rows.append(
            {
                "Device": device.name,
                "Coverage, default shots": f"{compute_coverage(runs):.1%}",
                "Worst model": f"{min(compute_coverage([run]) for run in runs):.1%}",
                "Coverage, 1,000 per row": f"{compute_coverage(itertools.chain(*budgeted)):.1%}",
                "Calibration, 100 rows": f"{overheads[0]:.1%}",
                "Calibration, 1 row": f"{overheads[1]:.1%}",
            }
        )
    print_table(
        "Coverage of the exact value by 95% intervals, and extra shots for calibration", rows
    )


def benchmark_drift() -> None:
    rows = []
    for name in DEVICES:
        device = load_cached_device(name).with_noise(drift=DRIFT)
        runs = [simulate_model(model, device) for model in MODELS]
        rows.append(
            {
                "Device": name,
                "Relative error": statistics.geometric_mean(map(compute_pooled_error, runs)),
                "Coverage": f"{compute_coverage(itertools.chain(*runs)):.1%}",
            }
        )
    print_table(f"The same models and shots under {DRIFT:.0%} drift", rows)


def build_tuned_options(network: Network, device_name: str) -> dict[str, object]:
    """The paper's circuits with compact preparation, mitigation, packing and 8-entry states."""
    group = 8 // (network.degree + 1)
    scheme = Scheme(prep="compact", group=group, pack=TUNED_PACKS[device_name])
    return {"scheme": scheme, "mitigate": True}


def benchmark_equal_shots() -> None:
    rows = []
    for device_name in TUNED_PACKS:
        device, errors = load_cached_device(device_name), []
        for name in MODELS:
            network, data = train_model(name)
            paper, tuned = {"scheme": Scheme()}, build_tuned_options(network, device_name)
            cases = {
                "balanced, 1,000": (1000, {}),
                "paper, 1,000": (1000, paper),
                "paper, 100,000": (100_000, paper),
                "tuned, 1,000": (1000, tuned),
                "tuned, 10,000": (10_000, tuned),
                "rotation, 1,000": (1000, {"scheme": Scheme(strategy="rotation")}),
            }
            errors.append(
                {
                    label: measure_at_budget(network, data, shots, 0, device=device, **case).error
                    for label, (shots, case) in cases.items()
                }
            )
        means = {label: statistics.geometric_mean(row[label] for row in errors) for label in cases}
        rows.append({"Device": device_name} | means)
    print_table("Relative error by total shots per row: geometric mean of the models", rows)


def benchmark_exported_files() -> None:
    device, rows = load_cached_device("ibm_fez"), []
    sampler = AerRegisterSampler(FakeFez(), EXTRA_FLIP_PROBABILITY, SEED)
    for name in MODELS:
        with tempfile.TemporaryDirectory() as directory:
            status = qkan_cirq.export_circuits(
                *train_model(name), directory, device=device, shots_per_row=SHOTS_PER_ROW
            )
            while status.pending:
                counts = sampler.sample_counts(status)
                status = qkan_cirq.decode_counts(directory, counts, counts_from="qiskit")
        error = compute_pooled_error([status.result])
        ratio = error / compute_pooled_error(simulate_model(name, device))
        rows.append({"Model": name, "Error on Aer": error, "Aer / simulate": ratio})
    print_table(
        "Exported files on Aer's model of Fez, with extra bit flips", append_geometric_mean(rows)
    )


def benchmark_digits() -> None:
    (network, _), (data, _) = train_model("digits"), load_digits(return_X_y=True)
    seconds, run = measure_call(qkan_cirq.simulate, network, data, device="willow", seed=0)
    match_count = np.sum(np.equal(run.classes, network.classes(run.ideal)))
    row = {
        "Classes equal to the exact model's": f"{match_count:,} of {len(data):,}",
        "Shots per row": run.total_shots / len(data),
        "Seconds": seconds,
    }
    print_table(f"Digits, {format_network(network)}, on Willow with default shots", [row])


def compare_with_paper(label: str, network: Network, data: np.ndarray, device: Device) -> Row:
    default, paper = (
        measure_at_budget(network, data, SHOTS_PER_ROW, 0, device=device, scheme=scheme).error
        for scheme in (None, Scheme())
    )
    return {
        "Device": label,
        "Network": format_network(network),
        "Default": default,
        "Paper": paper,
    }


def benchmark_other_devices() -> None:
    devices = {
        name: load_device(name) for name in ("ibm_manila", "ibm_quito", "rainbow", "weber")
    } | {"full:32": load_device("full:32").with_noise(error_2q=0.005, readout_error=0.005)}
    rows = [compare_with_paper(n, *train_model("Friedman 2"), d) for n, d in devices.items()]
    print_table("Small, poor and all-to-all devices, at 1,000 total shots per row", rows)


def benchmark_noisy_training() -> None:
    willow, rows = load_cached_device("willow"), []
    for name, shots_per_row in itertools.product(("synthetic", "Friedman 1"), (100, 1000)):
        split, options = load_split(name), {"device": willow, "shots_per_row": shots_per_row}
        noisy = qkan_cirq.train(split.architecture, split.data, split.targets, seed=SEED, **options)
        row = {"Model": name, "Shots per row": shots_per_row}
        data, targets = np.tile(split.test_data, (10, 1)), np.tile(split.test_targets, 10)[:, None]
        for label, network in (("exact", train_model(name)[0]), ("on Willow", noisy.network)):
            run = qkan_cirq.simulate(network, data, seed=0, **options)
            row[f"Trained {label}: measurement error"] = run.rms_error / targets.std()
            row[f"Trained {label}: test error"] = compute_relative_error(run.predictions, targets)
        rows.append(row)
    print_table("Training under shots: RMS errors over the targets' standard deviation", rows)


def main() -> None:
    run_sections(
        benchmark_errors,
        benchmark_intervals,
        benchmark_drift,
        benchmark_equal_shots,
        benchmark_exported_files,
        benchmark_digits,
        benchmark_other_devices,
        benchmark_noisy_training,
    )


if __name__ == "__main__":
    main()
