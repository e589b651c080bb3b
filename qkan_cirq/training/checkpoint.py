"""The state of a run between two steps, and the file from which it resumes."""

import contextlib
import enum
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Literal

import attrs
import numpy as np
import pydantic
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.execution.usage import Usage
from qkan_cirq.model.network import Network
from qkan_cirq.model.serialization import ModelRecord
from qkan_cirq.training.config import Architecture, Settings
from qkan_cirq.training.optimizer import AdamState
from qkan_cirq.training.parameters import ParameterLayout
from resource_estimator.io.files import StrPath, write_atomically
from resource_estimator.io.json_files import read_record

_Vector = Annotated[list[pydantic.FiniteFloat], pydantic.Field(fail_fast=True)]


class RandomStream(enum.IntEnum):
    """Each generator depends on the seed, the purpose and the step alone, so a run can resume."""

    WEIGHTS = 0
    SPLIT = 1
    BATCH = 2
    SIGNS = 3
    SHOTS = 4
    CALIBRATION = 5
    SCORING = 6
    WEIGHT_DECAY = 7

    def create_rng(self, entropy: int, step: int = 0) -> np.random.Generator:
        return np.random.default_rng([entropy, self.value, step])


@attrs.frozen(kw_only=True, eq=False)
class TrainingState:
    """A step replaces the whole state, so an interrupt never observes a partial update.

    `losses` and `validation_losses` are shared with later states, and may be one step ahead.
    """

    entropy: int
    initial_network: Network
    excluded_rows: list[int]
    weight_decay: float
    adam: AdamState
    best_parameters: Floats
    best_step: int = 0
    losses: list[float] = attrs.field(factory=list)
    validation_losses: dict[int, float] = attrs.field(factory=dict)
    cost: Usage = attrs.field(factory=Usage)
    validation_cost: Usage = attrs.field(factory=Usage)
    calibration_cost: Usage = attrs.field(factory=Usage)


class _CheckpointRecord(pydantic.BaseModel, extra="forbid"):
    """Version 2 adds `excluded_rows` and a version 2 `start`, and is written only for those."""

    format: Literal["qkan-cirq-checkpoint"]
    version: Literal[1, 2]
    run: dict[str, str]
    entropy: pydantic.NonNegativeInt
    start: ModelRecord
    excluded_rows: list[pydantic.NonNegativeInt] | None = None
    weight_decay: pydantic.NonNegativeFloat
    parameters: _Vector
    mean: _Vector
    square: _Vector
    best: _Vector
    best_step: pydantic.NonNegativeInt
    losses: _Vector
    validation_losses: dict[int, float]
    costs: Annotated[list[tuple[int, int]], pydantic.Field(min_length=3, max_length=3)]


def build_identity(
    model: Architecture | Network, settings: Settings, other: Mapping[str, object]
) -> dict[str, str]:
    """Everything that determines a run's result. These keys and texts are a stored format."""
    start: dict[str, object]
    if isinstance(model, Network):
        start = {
            "start": hash_arrays(ModelRecord.from_network(model).model_dump_json(exclude_none=True))
        }
    else:
        start = {"start": "random", "hidden": model.hidden, "degree": model.degree}
        start |= {"task": model.task, "pca": model.pca, "features": model.features}
    optimizer = {
        "steps": settings.steps,
        "batch_size": settings.batch_size,
        "learning_rate": settings.learning_rate,
        "schedule": settings.schedule,
        "gradient": settings.gradient,
        "loss": settings.loss,
        "difference_step": settings.difference_step,
        "smoothing": settings.smoothing,
        "weight_decay": settings.weight_decay,
        "patience": settings.patience,
        "keep_zeros": settings.keep_zeros,
        "refine": settings.refine,
        "paper_protocol": settings.paper_protocol,
    }
    return {key: str(value) for key, value in {**start, **optimizer, **other}.items()}


def hash_arrays(*arrays: ArrayLike) -> str:
    """Returns a short digest of numeric or text arrays."""
    digest = hashlib.sha256()
    for array in map(np.asarray, arrays):
        dtype = "<f8" if array.dtype.kind in "fiu" else str
        digest.update(repr(array.shape).encode() + array.astype(dtype).tobytes())
    return "#" + digest.hexdigest()[:12]


def save_checkpoint(path: StrPath, identity: dict[str, str], state: TrainingState) -> None:
    adam, start = state.adam, ModelRecord.from_network(state.initial_network)
    costs = state.cost, state.validation_cost, state.calibration_cost
    record = _CheckpointRecord(
        format="qkan-cirq-checkpoint",
        version=2 if state.excluded_rows else start.version,
        run=identity,
        entropy=state.entropy,
        start=start,
        excluded_rows=state.excluded_rows or None,
        weight_decay=state.weight_decay,
        parameters=adam.parameters.tolist(),
        mean=adam.first_moment.tolist(),
        square=adam.second_moment.tolist(),
        best=state.best_parameters.tolist(),
        best_step=state.best_step,
        losses=state.losses[: adam.step_count],
        validation_losses={
            step: loss for step, loss in state.validation_losses.items() if step <= adam.step_count
        },
        costs=[(cost.executions, cost.shots) for cost in costs],
    )
    write_atomically(path, record.model_dump_json(exclude_none=True) + "\n")


def check_identity(path: StrPath, stored: Mapping[str, str], current: Mapping[str, str]) -> None:
    """Rejects another run's checkpoint. Keys that an earlier release did not store are skipped."""
    for key, value in stored.items():
        if current.get(key) != value:
            raise InputError(
                f"{path} belongs to another run, with {key} {value} and not {current.get(key)}. "
                "Repeat that run to finish it, or delete the file to start again."
            )


def load_checkpoint(path: StrPath) -> tuple[dict[str, str], TrainingState]:
    """Returns the identity of the run, and its state."""
    record = read_record(path, _CheckpointRecord, "checkpoint")
    network = record.start.to_network()
    vectors = [np.array(v) for v in (record.parameters, record.mean, record.square, record.best)]
    if {len(vector) for vector in vectors} != {ParameterLayout(network.shape, network.degree).size}:
        raise InputError(f"{path} is corrupt: its weights do not fit its model. Delete it.")
    parameters, first_moment, second_moment, best_parameters = vectors
    cost, validation_cost, calibration_cost = (Usage(*pair) for pair in record.costs)
    return record.run, TrainingState(
        entropy=record.entropy,
        initial_network=network,
        excluded_rows=record.excluded_rows or [],
        weight_decay=record.weight_decay,
        adam=AdamState(parameters, first_moment, second_moment, len(record.losses)),
        best_parameters=best_parameters,
        best_step=record.best_step,
        losses=record.losses,
        validation_losses=record.validation_losses,
        cost=cost,
        validation_cost=validation_cost,
        calibration_cost=calibration_cost,
    )


@contextlib.contextmanager
def lock_output(path: StrPath) -> Iterator[None]:
    """Excludes other training runs from `path`. The lock ends with the process."""
    import filelock

    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: its directory does not exist.")
    lock_path = target.parent / f".{target.name}.lock"
    try:
        lock = filelock.FileLock(lock_path).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another run is writing {path}. Wait, or choose another file.") from None
    with lock:
        try:
            yield
        finally:  # While it is held: `filelock` retries if the file that it locked is gone.
            with contextlib.suppress(OSError):
                lock_path.unlink()
