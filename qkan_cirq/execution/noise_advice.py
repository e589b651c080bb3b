"""Detects predictions that noise dominates, and verifies a better scheme by simulating it."""

import attrs
import numpy as np

from noise_models.errors import InputError
from qkan_cirq.backends.simulator import SimulatorBackend
from qkan_cirq.execution.config import ExecutionConfig, select_default_scheme
from qkan_cirq.execution.executor import Executor
from qkan_cirq.execution.planning import NetworkPlan, plan_network
from qkan_cirq.execution.predictions import Predictions
from qkan_cirq.model.forward import (
    compute_output_std,
    compute_rms,
    run_forward_pass,
)
from qkan_cirq.scheme import Scheme, Strategy

# Errors relative to the standard deviation of the exact outputs.
_MIN_RELATIVE_ERROR = 0.25
_MIN_DOMINANT_ERROR = 0.5
_MIN_ROW_COUNT_FOR_STD = 8
_MIN_ERROR_REDUCTION = 1.5
_TRIAL_ROW_COUNT_RANGE = 8, 64
_MAX_TRIAL_TERM_COUNT = 10_000  # Over all rows.


@attrs.frozen(kw_only=True)
class NoiseAdvice:
    """The diagnosis of noisy predictions.

    Attributes:
        relative_error: Their RMS error over the standard deviation of the exact outputs.
        is_shot_noise: Whether the standard errors account for that error.
        scheme: One with a clearly lower simulated error; None if none was found.
        shots_per_row: For `scheme`. With its calibration, the total is that of the predictions.
            None means infinite shots.
        expected_relative_error: That of `scheme`, simulated on a sample of the same rows.
    """

    relative_error: float
    is_shot_noise: bool
    scheme: Scheme | None = None
    shots_per_row: int | None = None
    expected_relative_error: float | None = None

    @property
    def is_dominant(self) -> bool:
        """Whether the error is at least half of the exact outputs' standard deviation."""
        return self.relative_error >= _MIN_DOMINANT_ERROR

    @property
    def options(self) -> str | None:
        """The command-line options that select `scheme` and its shots."""
        shots = f"--shots-per-row {self.shots_per_row}" if self.shots_per_row else "--shots 0"
        return f"{self.scheme.options} {shots}" if self.scheme else None


def diagnose_noise(result: Predictions) -> NoiseAdvice | None:
    """Tests whether noise is large and, if so, simulates `balanced` on at most 64 of the rows.

    Args:
        result: From `simulate`, `run`, `decode_counts` or `run_on_provider`.

    Returns:
        None if the RMS error is below a quarter of the exact outputs' standard deviation. With
        fewer than 8 rows, that deviation is taken over seeded uniform inputs.
    """
    error, output_std = result.rms_error, _estimate_output_std(result)
    if not 0 < _MIN_RELATIVE_ERROR * output_std <= error:
        return None
    is_shot_noise = error < 2 * compute_rms(result.stderr)
    advice = NoiseAdvice(relative_error=error / output_std, is_shot_noise=is_shot_noise)
    device = result.config.device
    if device.calibration.is_noiseless and not is_shot_noise:
        return advice  # The counts are from a device that the calibration does not describe.
    scheme = select_default_scheme(device)
    if scheme.strategy is not Strategy.BALANCED:
        scheme = Scheme(strategy=Strategy.BALANCED)
    if scheme == result.scheme:
        return advice
    try:
        plan = _plan_equal_shots(result, scheme)
        expected_error = _simulate_error(result, plan)
    except InputError:  # The device is too small, or the shots are too few.
        return advice
    if expected_error * _MIN_ERROR_REDUCTION > error:
        return advice
    return attrs.evolve(
        advice,
        scheme=scheme,
        shots_per_row=plan.config.shots_per_row,
        expected_relative_error=expected_error / output_std,
    )


def _estimate_output_std(result: Predictions) -> float:
    outputs, network = result.ideal, result.rows.network
    if len(outputs) < _MIN_ROW_COUNT_FOR_STD or not compute_output_std(outputs):
        inputs = np.random.default_rng(0).uniform(-1, 1, (64, network.shape[0]))
        outputs = network.compute_exact_outputs(inputs)
    return compute_output_std(outputs)


def _plan_equal_shots(result: Predictions, scheme: Scheme) -> NetworkPlan:
    """Plans `scheme` with about the result's total shots, calibration included."""
    network, row_count = result.rows.network, len(result.ideal)

    def plan_shots(shots_per_row: int) -> NetworkPlan:
        config = ExecutionConfig.from_options(
            device=result.config.device,
            scheme=scheme,
            shots=None if shots_per_row else 0,
            shots_per_row=shots_per_row or None,
        )
        return plan_network(network, config, row_count)

    shots_per_row = result.total_shots // row_count
    plan = plan_shots(shots_per_row)
    if not shots_per_row:
        return plan
    templates = {p.get_templates(n)[0] for p in plan.layers for n in p.execution_counts_by_size}
    overhead = len(templates) * int(plan.calibration_shots.sum()) / result.total_shots
    return plan_shots(max(1, int(shots_per_row / (1 + overhead))))


def _simulate_error(result: Predictions, plan: NetworkPlan) -> float:
    """Rows are evenly spaced, and repeat if there are few."""
    network, term_count = result.rows.network, sum(p.encoding.term_count for p in plan.layers)
    count = int(np.clip(_MAX_TRIAL_TERM_COUNT // max(term_count, 1), *_TRIAL_ROW_COUNT_RANGE))
    indices = (2 * np.arange(count) + 1) * len(result.ideal) // (2 * count)
    executor = Executor(plan, SimulatorBackend("exact", seed=0))
    sums = run_forward_pass(
        network.coefficients, result.rows.inputs[indices], executor.measure_layer
    )
    return compute_rms(network.scale_outputs(sums[-1].value) - result.ideal[indices])
