"""Training accuracy with the default settings, and the duration of a step."""

import itertools
import time

import numpy as np
import torch

from benchmarks.exact_engine import AER_SETTINGS, build_aer_job, convert_to_aer
from benchmarks.harness import measure_min_seconds, print_table, run_sections
from noise_models import DeviceNoiseModel
from noise_models.parameter_table import AngleTable
from qkan_cirq import Architecture, Network, Scheme, Settings, simulate, train
from qkan_cirq.backends.base import InProcessBackend
from qkan_cirq.experiments.tasks import CONFIGURATIONS, POINT_COUNT, sample_regression_task
from qkan_cirq.readouts.decoder import RegisterCounts
from qkan_cirq.training.config import PAPER_PROTOCOL
from qkan_cirq.training.parameters import ParameterLayout

SEEDS = range(200, 205)
WIDEST_ARCHITECTURE = Architecture(hidden=4, degree=5)
MERGED_ON_WILLOW = {"device": "willow", "scheme": Scheme()}


def measure_paper_task(configuration) -> dict[str, object]:
    model = Architecture(hidden=configuration.width, degree=configuration.degree)
    runs = [train(model, *sample_regression_task(configuration.width, s), seed=s) for s in SEEDS]
    pass_count = (
        2 * ParameterLayout(configuration.shape, configuration.degree).size * PAPER_PROTOCOL.steps
    )
    paper_shot_count = pass_count * POINT_COUNT * (configuration.width + 1) * 1000
    return {
        "Network": configuration,
        "Measured MSE, mean": np.mean([run.loss for run in runs]),
        "Worst seed": max(run.loss for run in runs),
        "With exact sums": np.mean([run.ideal_loss for run in runs]),
        "Fraction of the paper's shots": runs[0].cost.shots / paper_shot_count,
    }


def compare_training_methods() -> list[dict[str, object]]:
    rows = []
    for label, training, mitigate in (
        ("on exact sums", {"shots": 0}, False),
        ("on exact sums, run with --mitigate", {"shots": 0}, True),
        ("under shots alone", {"scheme": Scheme()}, False),
        ("on Willow", MERGED_ON_WILLOW, False),
    ):
        errors = []
        for seed in SEEDS:
            data, targets = sample_regression_task(4, seed)
            network = train(WIDEST_ARCHITECTURE, data, targets, seed=seed, **training).network
            run = simulate(network, data, mitigate=mitigate, seed=seed + 1000, **MERGED_ON_WILLOW)
            errors.append(np.mean((run.predictions[:, 0] - targets) ** 2))
        rows.append({"Trained": label, "MSE, mean": np.mean(errors), "Worst seed": max(errors)})
    return rows


class AerBackend(InProcessBackend):
    """Aer's density matrix simulator as the trainer's backend, with the same noise channels."""

    name = "aer"

    def __init__(self, setting: str) -> None:
        super().__init__()
        self.setting, self.translated, self.rng = setting, {}, np.random.default_rng(0)

    def validate_template(self, template, shots):
        pass

    def start_batch(self, batch):
        return lambda: [self.simulate_group(group) for group in batch]

    def simulate_group(self, group):
        template = group.template
        if template not in self.translated:
            noise = DeviceNoiseModel(template.device.calibration)
            circuit, expressions = convert_to_aer(template.compiled.circuit, noise)
            table = AngleTable(expressions.values(), template.symbols)
            self.translated[template] = circuit, expressions, table
        circuit, expressions, table = self.translated[template]
        probabilities = build_aer_job(
            circuit, table.evaluate(group.angles), expressions, self.setting
        )()
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return RegisterCounts(self.rng.multinomial(group.shots, probabilities)[None], group.shots)


def time_training_step(model, data, targets, steps: int, **options) -> float:
    """The median time between two steps, which excludes compilation."""
    timestamps = []
    settings = Settings(steps=steps, batch_size=None)

    def record_timestamp(*_):
        timestamps.append(time.process_time())

    train(model, data, targets, settings=settings, seed=0, progress=record_timestamp, **options)
    return float(np.median(np.diff(timestamps)))


def compare_with_aer(degree: int) -> dict[str, object]:
    task = Architecture(hidden=4, degree=degree), *sample_regression_task(4)
    seconds = time_training_step(*task, 100, **MERGED_ON_WILLOW)
    aer_seconds = min(
        time_training_step(*task, 3, backend=AerBackend(s), **MERGED_ON_WILLOW)
        for s in AER_SETTINGS
    )
    return {
        "Network": f"[4,4,1], d={degree}",
        "Ours, ms": 1e3 * seconds,
        "On Aer, ms": 1e3 * aer_seconds,
        "Speed-up": aer_seconds / seconds,
    }


def time_torch_step(network: Network, data, targets, dtype) -> float:
    arrays = *network.coefficients, network.scale, network.shift
    *layers, scale, shift = weights = [
        torch.tensor(a, dtype=dtype).requires_grad_() for a in arrays
    ]
    inputs, expected = torch.tensor(data, dtype=dtype), torch.tensor(targets, dtype=dtype)
    optimizer = torch.optim.Adam(weights, lr=0.03, fused=True)

    def take_step():
        values = inputs
        for index, layer in enumerate(layers):
            values = torch.tanh(values) if index else values
            basis = [torch.ones_like(values), values]
            while len(basis) <= network.degree:
                basis.append(2 * values * basis[-1] - basis[-2])
            values = torch.cat(basis, 1) @ layer.mT.flatten(1).T
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(scale * values + shift, expected).backward()
        optimizer.step()

    return float(
        np.median(
            [measure_min_seconds(take_step, 1) for _ in range(200 if len(data) < 1000 else 8)]
        )
    )


def compare_with_torch(shape: list[int], degree: int, row_count: int) -> dict[str, object]:
    network, rng = Network.random(shape, degree, bound=0.05, seed=0), np.random.default_rng(0)
    data, targets = (
        rng.uniform(-1, 1, (row_count, shape[0])),
        rng.normal(size=(row_count, shape[-1])),
    )
    seconds = time_training_step(network, data, targets, 200 if row_count < 1000 else 9, shots=0)
    row = {
        "Network": f"{shape}, d={degree}",
        "Rows": f"{row_count:,}",
        "Ours, ms": 1e3 * seconds,
    }
    for name, dtype in ("float64", torch.float64), ("float32", torch.float32):
        torch_seconds = time_torch_step(network, data, targets, dtype)
        row[f"Speed-up over {name}"] = torch_seconds / seconds
    return row


def benchmark_steps() -> None:
    print_table("A step of 30 rows on Willow with 1000 shots", map(compare_with_aer, (3, 5)))
    cases = itertools.product((([4, 4, 1], 5), ([64, 32, 10], 3)), (30, 100_000))
    rows = (compare_with_torch(*network, row_count) for network, row_count in cases)
    print_table("A step on exact sums, against PyTorch", rows)


def benchmark_accuracy() -> None:
    rows = map(measure_paper_task, CONFIGURATIONS[::3])
    print_table("The paper's tasks with 1000 shots, five seeds", rows)
    print_table("[4,4,1], d=5, on Willow with 1000 shots, five seeds", compare_training_methods())


def main() -> None:
    run_sections(benchmark_steps, benchmark_accuracy)


if __name__ == "__main__":
    main()
