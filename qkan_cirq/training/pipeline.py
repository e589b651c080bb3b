"""`train`: reads the data, resumes a checkpoint, and runs a `Trainer`."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import numpy as np
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.blas import single_blas_thread
from qkan_cirq.model.labels import normalize_labels
from qkan_cirq.model.network import Network
from qkan_cirq.model.preprocessing import format_clipping_note
from qkan_cirq.model.sparsity import Masks
from qkan_cirq.scheme import Scheme
from qkan_cirq.training.checkpoint import (
    RandomStream,
    TrainingState,
    build_identity,
    check_identity,
    hash_arrays,
    load_checkpoint,
    lock_output,
    save_checkpoint,
)
from qkan_cirq.training.config import DEFAULT_SETTINGS, Architecture, Settings
from qkan_cirq.training.execution_options import ExecutionOptions
from qkan_cirq.training.initialization import initialize_network
from qkan_cirq.training.outliers import find_outlier_rows, format_outlier_notes
from qkan_cirq.training.problem import Problem
from qkan_cirq.training.refinement import is_refinable, refine_parameters
from qkan_cirq.training.result import Training
from qkan_cirq.training.targets import as_numeric_targets
from qkan_cirq.training.trainer import ProgressCallback, Trainer, initialize_state
from qkan_cirq.training.training_data import read_training_data
from qkan_cirq.training.warm_start import format_sparsity_note, raise_degree, select_trainable
from resource_estimator.io.files import StrPath

if TYPE_CHECKING:
    from qkan_cirq.backends.base import Backend
    from qkan_cirq.backends.provider import Provider
    from resource_estimator.costs.cost_model import Cost, Prices
    from resource_estimator.devices.registry import DeviceSpec

_logger = logging.getLogger(__name__)


def train(
    model: Architecture | Network,
    data: ArrayLike,
    targets: ArrayLike,
    *,
    settings: Settings | None = None,
    degree: int | None = None,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    device: DeviceSpec = None,
    scheme: Scheme | None = None,
    shots: int | Sequence[int] | None = None,
    shots_per_row: int | None = None,
    engine: str = "auto",
    backend: Backend | None = None,
    provider: str | Provider | None = None,
    max_cost: float | None = None,
    max_time: float | None = None,
    prices: Prices | None = None,
    confirm: Callable[[str], bool] | None = None,
    wait: bool = True,
    mitigate: bool = False,
    seed: int | np.random.Generator | None = None,
    checkpoint: StrPath | None = None,
    progress: ProgressCallback | None = None,
) -> Training:
    """Trains a network on measured or exact node sums.

    Args:
        model: The form of a new network, or a network whose weights are the starting point and
            whose preprocessing and labels are kept.
        data: `[row, feature]` in the user's units, or a DataFrame, whose names are kept.
            Categories are encoded, gaps filled, and free text is left out; see the result's notes.
        targets: `[row]` or `[row, output]` numbers, or `[row]` labels. Rows with a gap are dropped.
        settings: The optimizer's settings; by default `Settings()`.
        degree: Raises the degree of a `Network`. The new coefficients start at zero, so training
            starts from the same function.
        validation: Data and targets whose loss is monitored. Without them, `settings.patience`
            holds out a fifth of the rows.
        device: A name, a file or a `Device`; by default all-to-all and noiseless.
        scheme: The circuits that measure the node sums; by default as in `simulate`.
        shots: As in `simulate`. With 0 and no noise, sums are exact and no circuit runs.
        shots_per_row: As in `simulate`, for each row of each forward pass.
        engine: The simulator: `auto`, `qsim` or `exact`.
        backend: Runs the circuits instead of the simulator.
        provider: Instead of `backend`, as in `run_on_provider`. It requires `checkpoint`, and
            keeps the jobs and their counts in the directory `CHECKPOINT.jobs`.
        max_cost: As in `run_on_provider`, for the whole training run.
        max_time: As in `run_on_provider`.
        prices: As in `run_on_provider`.
        confirm: As in `run_on_provider`.
        wait: If false, raises `JobsPendingError` as soon as jobs are pending.
        mitigate: As in `simulate`.
        seed: Source of the initial weights, the batches and the simulated shots.
        checkpoint: A file that is updated periodically, and from which the same call resumes.
        progress: Called after each step with the step count and that step's loss.

    Returns:
        The trained network, with its losses and costs.

    Raises:
        InputError: If an argument is invalid, the loss diverges, or `checkpoint` belongs to
            another run or is in use. With `provider`, also as in `run_on_provider`.
    """
    settings = settings or DEFAULT_SETTINGS
    entropy = int(np.random.default_rng(seed).integers(2**53))
    if provider is None and not (max_cost is max_time is prices is None and wait):
        raise InputError("`max_cost`, `max_time`, `prices` and `wait=False` require `provider`.")
    start, encoder, values, targets, is_regression, notes = read_training_data(model, data, targets)
    if degree is not None:
        start = raise_degree(start, degree)
    labels = as_numeric_targets(targets) if is_regression else normalize_labels(targets)

    with contextlib.ExitStack() as stack:
        stored_identity: dict[str, str] = {}
        identity, state, excluded_rows = {}, None, []
        if checkpoint is not None:
            stack.enter_context(lock_output(checkpoint))
            if Path(checkpoint).exists():
                stored_identity, state = load_checkpoint(checkpoint)
        # Release 0.1 defaulted to the paper's scheme on every device, and its runs resume with it.
        if all(stored_identity.get(k) == str(v) for k, v in Scheme().to_record().items()):
            scheme = scheme or Scheme()
        jobs = None
        if provider is not None:
            from qkan_cirq.jobs.job_runner import JobOptions
            from qkan_cirq.training.job_backend import JobBackend

            if checkpoint is None or backend is not None:
                raise InputError("`provider` requires `checkpoint`, and excludes `backend`.")
            job_options = JobOptions(
                max_cost=max_cost, max_time=max_time, prices=prices, confirm=confirm, wait=wait
            )
            jobs = JobBackend.from_options(
                checkpoint,
                provider,
                device,
                engine,
                job_options,
                state.entropy if state else entropy,
            )
            backend, device = jobs, jobs.runner.device
        options = ExecutionOptions(
            settings,
            device=device,
            scheme=scheme,
            shots=shots,
            shots_per_row=shots_per_row,
            engine=engine,
            backend=backend,
            mitigate=mitigate,
            is_version_1_run=bool(stored_identity) and "mitigation" not in stored_identity,
            stored_device=stored_identity.get("device"),
        )
        if checkpoint is not None:
            # Stored digests are of the data as provided, unless matching by name changed it.
            is_unchanged = np.array_equal(np.atleast_2d(data), values)
            digests = {
                "data": hash_arrays(data if is_unchanged else values, targets),
                "degree": start.degree,
                "validation": validation and hash_arrays(*validation),
                "seed": None if seed is None else hash_arrays(entropy),
            }
            identity = build_identity(model, settings, digests | options.build_identity())
            check_identity(checkpoint, stored_identity, identity)
        if state is not None:
            _logger.info("Resuming from %s at step %d.", checkpoint, state.adam.step_count)
            start, entropy = state.initial_network, state.entropy
            excluded_rows = state.excluded_rows
        elif is_regression and not settings.paper_protocol:
            excluded_rows = find_outlier_rows(
                encoder.encode_values(values), as_numeric_targets(targets)
            )
        kept_values, kept_labels = (np.delete(a, excluded_rows, axis=0) for a in (values, labels))
        if isinstance(start, Architecture):
            rng = RandomStream.WEIGHTS.create_rng(entropy)
            start = initialize_network(start, encoder, kept_values, kept_labels, rng)
        rng = RandomStream.SPLIT.create_rng(entropy)
        problem = Problem.from_data(start, (kept_values, kept_labels), validation, settings, rng)
        stack.enter_context(single_blas_thread())
        state = state or initialize_state(problem, settings, entropy, excluded_rows)
        stored_degree = model.degree if isinstance(model, Network) else None
        masks = select_trainable(problem, state, stored_degree if settings.keep_zeros else None)
        trainer = Trainer(problem, settings, options, entropy, masks)
        if jobs is not None and checkpoint is not None:
            jobs.authorize_run(estimate_training_cost(problem, settings, options, state, masks))
            save_checkpoint(checkpoint, identity, state)  # The first batch depends on its entropy.
            stack.enter_context(jobs.runner.open_store())
        state = trainer.run_steps(state, checkpoint, identity, progress)
        notes += format_clipping_note(start.count_clipped(values), "Training")
        if is_regression:
            notes += format_outlier_notes(as_numeric_targets(targets), excluded_rows)
        if isinstance(model, Network):
            notes += format_sparsity_note(model, masks)
        if options.is_classical and is_refinable(problem, settings, state.weight_decay):
            parameters = refine_parameters(problem, settings, masks, state.adam.parameters)
            if parameters is not state.adam.parameters:
                notes.append("L-BFGS refined the weights after the last Adam step.")
                state = attrs.evolve(state, adam=attrs.evolve(state.adam, parameters=parameters))
        result = trainer.build_result(state, notes)
        return result if jobs is None else jobs.attach_usage(result)


def estimate_training_cost(
    problem: Problem,
    settings: Settings,
    options: ExecutionOptions,
    state: TrainingState,
    masks: Masks,
) -> Cost:
    """Prices all steps, validations and the final score, from the circuits of one of each."""
    from qkan_cirq.training.job_backend import CostRecorder

    recorder = CostRecorder()
    trainer = Trainer(problem, settings, options, state.entropy, masks, recorder)
    costs = [recorder.pop_data_cost() * count for count in trainer.rehearse_passes(state)]
    return sum(costs, recorder.calibration_cost)
