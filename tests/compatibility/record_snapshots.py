"""Records the snapshots, and the fixtures that a release leaves unfinished.

Run it against the release that the snapshots pin, never against the working tree:

    PYTHONPATH=RELEASE_CHECKOUT:. python -P -m tests.compatibility.record_snapshots [GROUP...]
"""

import csv
import json
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import qiskit.qasm3
from qiskit_aer import AerSimulator, noise

import qkan_cirq
from tests.compatibility import scenarios
from tests.compatibility.scenarios import FIXTURES, run_command


def sample_pending_circuits(status):
    """Returns Aer's counts under about the noise of `scenarios.NOISY_LINE`."""
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(noise.depolarizing_error(0.013, 2), "cz")
    model.add_all_qubit_readout_error([[0.98, 0.02], [0.04, 0.96]])
    simulator, counts = AerSimulator(noise_model=model, method="density_matrix"), {}
    for seed, entry in enumerate(status.pending):
        path = status.folder / entry.file
        rows = csv.DictReader(path.with_suffix(".csv").read_text().splitlines())
        angles = next(row for row in rows if row.pop("id") == entry.id)
        circuit = qiskit.qasm3.load(path).assign_parameters(
            {k: float(v) for k, v in angles.items()}
        )
        result = simulator.run(circuit, shots=2000, seed_simulator=10_000 * seed).result()
        counts[entry.id] = result.get_counts()
    return counts


def record_partial_export(name, directory):
    command = "export {fixtures}/three-layers.json {data} --out {out} "
    run_command(command + scenarios.PARTIAL_EXPORT_OPTIONS[name], out=directory)
    counts = sample_pending_circuits(qkan_cirq.decode_counts(directory))
    status = qkan_cirq.decode_counts(directory, counts, counts_from="qiskit")
    shutil.rmtree(FIXTURES / f"partial-{name}", ignore_errors=True)
    shutil.copytree(directory, FIXTURES / f"partial-{name}")
    later_counts = {}
    while status.result is None:
        counts = sample_pending_circuits(status)
        later_counts |= {scenarios.strip_hidden_value_digest(k): v for k, v in counts.items()}
        status = qkan_cirq.decode_counts(directory, counts, counts_from="qiskit")
    write_json(FIXTURES / f"partial-{name}-counts.json", later_counts)


def record_checkpoint(name, directory):
    train = qkan_cirq.train

    def interrupt(step, loss):
        if step == 4:
            raise KeyboardInterrupt

    def train_until_interrupt(*arguments, **options):
        try:
            train(*arguments, **options | {"progress": interrupt})
        except KeyboardInterrupt:
            shutil.copy(options["checkpoint"], FIXTURES / f"checkpoint-{name}.json")
            sys.exit(0)

    with mock.patch.object(qkan_cirq, "train", train_until_interrupt):
        run_command(scenarios.CHECKPOINT_COMMANDS[name], out=directory / "model.json")


def write_json(path, data):
    """Writes one line for each top-level key, with 9 significant digits."""
    data = json.loads(json.dumps(data), parse_float=lambda text: float(f"{float(text):.9g}"))
    lines = (f'"{key}":{json.dumps(value, separators=(",", ":"))}' for key, value in data.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(groups):
    print(f"Recording from {Path(qkan_cirq.__file__).parent}")
    fixture_recorders = {"partial-export": record_partial_export, "checkpoint": record_checkpoint}
    for group in groups or scenarios.SCENARIOS:
        snapshots = {}
        for name, scenario in scenarios.SCENARIOS[group].items():
            with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as output:
                if group in fixture_recorders:
                    fixture_recorders[group](name, Path(scratch))
                snapshots[name] = scenario(Path(output))
        write_json(scenarios.SNAPSHOTS / f"{group}.json", snapshots)


if __name__ == "__main__":
    main(sys.argv[1:])
