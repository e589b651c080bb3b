"""Output error against device time for each encoding, at equal total shots with calibration."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from matplotlib.axes import Axes

from qkan_cirq import Architecture, Network, Scheme, Settings, train
from qkan_cirq.arrays import Floats
from qkan_cirq.backends.base import CircuitBatch, CountsBatch
from qkan_cirq.backends.simulator import SimulatorBackend
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.inference import measure_outputs
from qkan_cirq.execution.planning import plan_network
from qkan_cirq.experiments.paper.protocol import QUICK_SCOPE, Scope
from qkan_cirq.experiments.plots import GREEN, create_figure, render_figure
from qkan_cirq.experiments.report import Analysis
from qkan_cirq.experiments.runner import Experiment, RecordLookup
from qkan_cirq.experiments.statistics import SampleMean, round_for_table
from qkan_cirq.experiments.tasks import Configuration, sample_regression_task
from qkan_cirq.experiments.trial_log import Outcome, Trial
from qkan_cirq.model.forward import compute_rms
from qkan_cirq.scheme import BASELINE_NOTE
from resource_estimator import Device, load_device
from resource_estimator.costs.cost_model import CircuitLoad, CostModel
from resource_estimator.reporting.document import Cell, Table
from resource_estimator.reporting.plots import BLUE, GRAY, format_log_axis

type Workload = Sequence[CircuitLoad]

ROW_COUNT = 100
SHOT_BUDGETS = (100, 1000, 10_000, 100_000)
# The labels are stored in trial logs.
VARIANTS: dict[str, dict[str, Any]] = {
    "paper": {"scheme": Scheme()},
    "paper, compact and mitigated": {"scheme": Scheme(prep="compact"), "mitigate": True},
    "balanced": {"scheme": Scheme(strategy="balanced")},
    "rotation (baseline without entanglement)": {"scheme": Scheme(strategy="rotation")},
}
LINE_STYLES: dict[str, dict[str, Any]] = dict(
    zip(
        VARIANTS,
        (
            {"color": "black"},
            {"color": GRAY},
            {"color": BLUE, "linewidth": 2.5},
            {"color": GREEN, "linestyle": "--"},
        ),
        strict=True,
    )
)

_load_cached_device = functools.cache(load_device)  # Templates are cached by device identity.


class Measurement(NamedTuple):
    """The relative `error`, and the `shots` and `seconds` per row, calibration included."""

    error: float
    shots: float
    seconds: float


class _RecordingSimulator(SimulatorBackend):
    def __init__(self, seed: int) -> None:
        super().__init__(seed=seed)
        self.workloads: list[Workload] = []

    def start_batch(self, batch: CircuitBatch) -> Callable[[], CountsBatch]:
        self.workloads.append([CircuitLoad(g.template.resources, g.shots) for g in batch])
        return super().start_batch(batch)


def compute_relative_error(measured: Floats, exact: Floats) -> float:
    """Returns the RMS error over the exact outputs' standard deviation. Both `[row, output]`."""
    return compute_rms(measured - exact) / compute_rms(exact - exact.mean(axis=0))


def estimate_device_seconds(device: Device, workloads: Iterable[Workload]) -> float:
    """Returns the total time of consecutive batches, with the provider's overheads."""
    return sum(CostModel(device).estimate_cost(workload).seconds for workload in workloads)


def measure_at_budget(
    network: Network, data: Floats, shot_budget: int, seed: int, **options: Any
) -> Measurement:
    """Simulates with `shot_budget` shots per row, calibration included.

    `options` are the `device`, `scheme` and `mitigate` of `simulate`.
    """
    config = ExecutionConfig.from_options(shots_per_row=shot_budget, **options)
    plan = plan_network(network, config, len(data))
    templates = {
        layer.get_templates(register_count)[0]
        for layer in plan.layers
        for register_count in layer.execution_counts_by_size
    }
    # Calibration shots are proportional to the data's.
    overhead = len(templates) * plan.calibration_shots.sum() / (shot_budget * len(data))
    config = attrs.evolve(config, shots_per_row=round(shot_budget / (1 + overhead)))
    backend = _RecordingSimulator(seed)
    result = measure_outputs(network, data, config, backend)
    return Measurement(
        error=compute_relative_error(result.predictions, result.ideal),
        shots=result.total_shots / len(data),
        seconds=estimate_device_seconds(config.device, backend.workloads) / len(data),
    )


def plot_error_curves(
    panel: Axes, curves: Mapping[str, Sequence[Measurement]], styles: Mapping[str, dict[str, Any]]
) -> None:
    for label, curve in curves.items():
        errors, _, seconds = np.transpose(curve)
        panel.loglog(seconds, errors, marker="o", markersize=4, label=label, **styles[label])
    panel.set(xlabel="device time per row, s", ylabel="RMS error / standard deviation of outputs")
    format_log_axis(panel.xaxis)
    format_log_axis(panel.yaxis)


@attrs.frozen
class EncodingTrial(Trial):
    """Trains on the paper's task with exact sums, then measures every variant on new inputs."""

    configuration: Configuration
    device: str
    shot_budgets: tuple[int, ...]
    seed: int

    def describe(self) -> dict[str, Any]:
        return {
            "kind": "encodings",
            "width": self.configuration.width,
            "degree": self.configuration.degree,
            "device": self.device,
            "shots_per_row": list(self.shot_budgets),
            "seed": self.seed,
        }

    def compute_outcome(self) -> Outcome:
        (width, degree), seed = self.configuration, self.seed
        architecture = Architecture(hidden=[width], degree=degree)
        task, settings = sample_regression_task(width, seed), Settings(refine=False)
        training = train(architecture, *task, settings=settings, shots=0, seed=seed)
        data = np.random.default_rng([3, seed]).uniform(-1, 1, (ROW_COUNT, width))
        measure = functools.partial(
            measure_at_budget, training.network, data, device=_load_cached_device(self.device)
        )
        return {
            label: [list(measure(budget, seed, **options)) for budget in self.shot_budgets]
            for label, options in VARIANTS.items()
        }


def build_experiment(scope: Scope) -> Experiment:
    is_quick = scope is QUICK_SCOPE
    budgets = SHOT_BUDGETS[1:3] if is_quick else SHOT_BUDGETS
    trials_by_device = {
        device: [
            EncodingTrial(scope.configurations[-1], device, budgets, seed)
            for seed in range(2 if is_quick else 6)
        ]
        for device in (["willow"] if is_quick else ["willow", "ibm_fez"])
    }
    trials = list(itertools.chain(*trials_by_device.values()))
    return Experiment([trials], functools.partial(_analyze_results, trials_by_device))


def _analyze_results(
    trials_by_device: Mapping[str, Sequence[EncodingTrial]], get_record: RecordLookup
) -> Analysis:
    title = "Output error against device time"
    figure, panels = create_figure(title, len(trials_by_device), height=3.6, sharey=True)
    rows: list[Sequence[Cell]] = []
    for panel, (device, trials) in zip(panels, trials_by_device.items(), strict=True):
        curves: dict[str, list[Measurement]] = {}
        for label in VARIANTS:
            log_values = np.log([get_record(trial).outcome[label] for trial in trials])
            curves[label] = list(itertools.starmap(Measurement, np.exp(log_values.mean(axis=0))))
            for mean, log_errors in zip(curves[label], log_values[..., 0].T, strict=True):
                low, high = np.exp(SampleMean.from_samples(log_errors).interval)
                cells = map(round_for_table, (mean.seconds, mean.error, low, high))
                rows.append([device, label, round(mean.shots), *cells])
        plot_error_curves(panel, curves, LINE_STYLES)
        panel.set_title(device)
    method = (
        f"Networks {trials[0].configuration} are trained with exact sums and measured on "
        f"{ROW_COUNT} new rows. The error is the RMS over the outputs' standard deviation, as the "
        f"geometric mean of {len(trials)} seeds. Shots and time include calibration."
    )
    columns = ["device", "circuits", "shots per row", "seconds per row", "error", "low", "high"]
    return Analysis(
        tables={"encodings": Table(f"{title}, with 95% intervals", columns, rows)},
        figures={"encodings": render_figure(figure, method)},
        notes=[method, BASELINE_NOTE],
    )
