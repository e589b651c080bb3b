"""Runs a whole network on data, in simulation or on any other backend."""

import logging
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from qkan_cirq.backends.base import Backend
from qkan_cirq.backends.simulator import SimulatorBackend
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.executor import Executor
from qkan_cirq.execution.planning import plan_network
from qkan_cirq.execution.predictions import Predictions, PreparedRows, build_predictions
from qkan_cirq.execution.shot_allocation import Shots
from qkan_cirq.model.forward import run_forward_pass
from qkan_cirq.model.network import Network
from qkan_cirq.model.scores import Targets
from qkan_cirq.scheme import Scheme
from resource_estimator.devices.registry import DeviceSpec

_logger = logging.getLogger(__name__)


def simulate(
    network: Network,
    data: ArrayLike,
    *,
    device: DeviceSpec = None,
    scheme: Scheme | None = None,
    shots: Shots | None = None,
    shots_per_row: int | None = None,
    engine: str = "auto",
    mitigate: bool = False,
    targets: Targets | None = None,
    seed: int | np.random.Generator | None = None,
    progress: Callable[[int], object] | None = None,
) -> Predictions:
    """Simulates the compiled circuits gate by gate, under the device's noise.

    Args:
        network: The model.
        data: `[row, feature]`. A DataFrame's columns are matched by name.
        device: A name, a file or a `Device`; by default all-to-all and noiseless.
        scheme: The choice of circuits; by default `balanced` on a noisy device, else `Scheme()`.
        shots: For each execution; by default 1000, and 0 gives the infinite-shot value. A sequence
            gives them by layer, or by execution of a forward pass.
        shots_per_row: Instead of `shots`, the total for one row's forward pass, which is allocated
            to the layers. Calibration is extra.
        engine: `auto`, `qsim` or `exact`.
        mitigate: Corrects readout error, and the gain and bias that calibration circuits measure.
            Implied by `balanced` and `rotation` on a noisy device.
        targets: The true values, for the result's `scores`: labels or numbers `[row]`, numbers
            `[row, output]`, or named columns of those. A row with None or NaN is not scored.
        seed: Makes the shots reproducible.
        progress: Called with the number of executions that have just finished.

    Returns:
        The measured outputs `[row, output]`, with their standard errors and exact values.

    Raises:
        InputError: If an argument is invalid, or the circuits do not fit the device or the engine.
    """
    config = ExecutionConfig.from_options(
        device=device, scheme=scheme, shots=shots, shots_per_row=shots_per_row, mitigate=mitigate
    )
    backend = SimulatorBackend(engine, seed=seed, progress=progress)
    return measure_outputs(network, data, config, backend, targets)


def run(
    network: Network,
    data: ArrayLike,
    backend: Backend,
    *,
    device: DeviceSpec = None,
    scheme: Scheme | None = None,
    shots: Shots | None = None,
    shots_per_row: int | None = None,
    mitigate: bool = False,
    targets: Targets | None = None,
) -> Predictions:
    """Measures the network's outputs on a backend.

    Args:
        network: The model.
        data: `[row, feature]`.
        backend: A `CirqBackend`, a `QiskitBackend` or another `Backend`.
        device: The device for which the circuits are compiled.
        scheme: As for `simulate`.
        shots: As for `simulate`.
        shots_per_row: As for `simulate`.
        mitigate: As for `simulate`.
        targets: As for `simulate`.

    Returns:
        The measured outputs. Standard errors and totals reflect the shots that were returned.
    """
    config = ExecutionConfig.from_options(
        device=device, scheme=scheme, shots=shots, shots_per_row=shots_per_row, mitigate=mitigate
    )
    return measure_outputs(network, data, config, backend, targets)


def measure_outputs(
    network: Network,
    data: ArrayLike,
    config: ExecutionConfig,
    backend: Backend,
    targets: Targets | None = None,
) -> Predictions:
    rows = PreparedRows.from_data(network, data, targets)
    plan = plan_network(network, config, len(rows.inputs))
    executor = Executor(plan, backend)
    _logger.info("Running %d rows of %d executions each.", plan.row_count, plan.execution_count)
    sums = run_forward_pass(network.coefficients, rows.inputs, executor.measure_layer)
    return build_predictions(
        rows,
        config,
        sums,
        engine=backend.name,
        data_usage=executor.data_usage,
        calibration_usage=executor.calibration_usage,
        notes=[*plan.notes, *executor.notes],
    )
