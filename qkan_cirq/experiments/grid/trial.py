"""One training run at one grid point, with one seed."""

import functools
import hashlib
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import attrs
import numpy as np
import pydantic
from numpy.typing import NDArray

from noise_models.errors import InputError
from qkan_cirq import Architecture, Network, Scheme, Settings, plan_layers, simulate, train
from qkan_cirq.arrays import Floats
from qkan_cirq.experiments.tasks import sample_regression_task
from qkan_cirq.experiments.trial_log import Outcome, Trial
from qkan_cirq.model.validation import check_network_size
from qkan_cirq.training.dataset import Dataset, load_dataset
from qkan_cirq.training.losses import CrossEntropy, SquaredError
from qkan_cirq.training.targets import encode_targets, list_class_labels
from qkan_cirq.training.training_data import read_training_data
from resource_estimator import Device, load_device
from resource_estimator.reporting.document import Cell

HOLDOUT_FRACTION = 0.2

# Smaller sets are repeated up to this size, to average the shot noise of the score.
_MIN_SCORED_ROW_COUNT = 120

# Any later axis enters a trial's key only with a non-default value, so existing keys stay valid.
_VERSION_1_AXES = {
    *("gradient", "device", "prep", "shots_per_edge", "width", "degree", "strategy", "readout"),
    *("group", "mitigate", "steps", "batch_size", "learning_rate"),
}

Name = Annotated[str, pydantic.StringConstraints(to_lower=True, strip_whitespace=True)]
type _Samples = tuple[Floats, NDArray[np.generic]]


class InputFile(pydantic.BaseModel, frozen=True):
    """A data or device file. A trial's key covers its name and content, but not its path."""

    name: str
    sha256: str
    path: Path = pydantic.Field(exclude=True)

    @classmethod
    def from_path(cls, path: Path) -> Self:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(name=path.name, sha256=digest, path=path.resolve())

    def get_verified_path(self) -> Path:
        if not self.path.is_file() or self.from_path(self.path).sha256 != self.sha256:
            raise InputError(f"{self.path} has changed, or is missing on a worker.")
        return self.path

    def __str__(self) -> str:
        return self.name


class DataSource(pydantic.BaseModel, frozen=True):
    """The `[data]` table. Field names are keys of grid files and trial logs."""

    file: InputFile
    target: str
    features: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    task: Literal["regress", "classify"] | None = None


class Point(pydantic.BaseModel, frozen=True, extra="forbid", strict=True):
    """One value of each axis. Field names are keys of grid files and trial logs."""

    gradient: Name = "chain"
    device: InputFile | Name = "all-to-all"
    prep: Name = "mottonen"
    shots_per_edge: int = pydantic.Field(default=1000, ge=0, le=10**12)
    shots_per_row: int | None = pydantic.Field(default=None, ge=1, le=10**15)
    width: int = 4
    degree: int = 3
    strategy: Name = "merged"
    readout: Name = "hadamard"
    group: int | None = None
    mitigate: bool = False
    steps: int = 200
    batch_size: int = 32
    learning_rate: float = 0.03

    @pydantic.model_validator(mode="after")
    def _validate_shot_axes(self) -> Self:
        if self.shots_per_row is not None and "shots_per_edge" in self.model_fields_set:
            raise InputError("shots_per_edge and shots_per_row are mutually exclusive")
        return self

    @property
    def scheme(self) -> Scheme:
        return Scheme(**self.model_dump(include={"strategy", "readout", "prep", "group"}))

    @property
    def settings(self) -> Settings:
        names = {"gradient", "steps", "batch_size", "learning_rate"}
        return Settings(**self.model_dump(include=names))

    @property
    def loaded_device(self) -> Device:
        return _load_cached_device(self.device)

    def get_cells(self, axes: Sequence[str]) -> dict[str, Cell]:
        values = {axis: getattr(self, axis) for axis in axes}
        if self.shots_per_row is not None and "shots_per_edge" in values:
            values["shots_per_edge"] = None
        return {axis: str(v) if isinstance(v, InputFile) else v for axis, v in values.items()}

    def format_label(self, axes: Sequence[str]) -> str:
        """Returns a label such as "willow, compact, width 4"."""
        return ", ".join(
            value if isinstance(value, str) else f"{axis.replace('_', ' ')} {value}"
            for axis, value in self.get_cells(axes).items()
            if value is not None or not axis.startswith("shots")
        )

    def allocate_shots(self, shape: tuple[int, ...]) -> dict[str, Any]:
        """Returns `shots` or `shots_per_row`, such that every strategy has the same total."""
        edge_counts = np.multiply(shape[:-1], shape[1:])
        if self.shots_per_row is not None:
            return {"shots_per_row": self.shots_per_row}
        if self.scheme.strategy.fills_chip:  # Its executions change with the weights.
            total = self.shots_per_edge * int(edge_counts.sum())
            return {"shots_per_row": total} if total else {"shots": 0}
        plans = plan_layers(shape, self.degree, self.scheme, self.loaded_device, self.mitigate)
        edges_per_term = edge_counts / [p.encoding.term_count for p in plans]
        min_shots = min(self.shots_per_edge, 1)
        return {"shots": [max(round(self.shots_per_edge * n), min_shots) for n in edges_per_term]}


@attrs.frozen
class GridTrial(Trial):
    """Trains a network, then scores it with fresh shots on the same device.

    With `data`, the holdout rows are scored. Otherwise `seed` also samples the paper's regression
    task, whose training points are scored, as in the paper.
    """

    point: Point
    data: DataSource | None
    seed: int

    def describe(self) -> dict[str, Any]:
        point = self.point.model_dump(mode="json", include=_VERSION_1_AXES)
        point |= self.point.model_dump(mode="json", exclude_defaults=True)
        data = self.data and self.data.model_dump(mode="json")
        return {"kind": "grid", "point": point, "data": data, "seed": self.seed}

    def validate_options(self) -> None:
        """Raises the errors that would otherwise recur for every seed."""
        point = self.point
        _ = point.scheme, point.settings, point.loaded_device
        if self.data is None and point.width < 2:
            raise InputError(f"`width` must be >= 2 without a [data] table, got {point.width}.")
        input_count = point.width if self.data is None else len(load_split(self.data)[0].features)
        check_network_size([input_count, point.width, 1], point.degree)

    def compute_outcome(self) -> Outcome:
        try:
            return self._train_and_score()
        except ValueError as error:
            raise InputError(use_grid_keys(str(error))) from None

    def _train_and_score(self) -> Outcome:
        point, (training, (inputs, targets)) = self.point, self._load_samples()
        architecture = Architecture(hidden=[point.width], degree=point.degree)
        input_count = len(read_training_data(architecture, *training).encoder.list_columns())
        options: dict[str, Any] = {
            "device": point.loaded_device,
            "scheme": point.scheme,
            "mitigate": point.mitigate,
            **point.allocate_shots((input_count, point.width, self._count_outputs())),
        }
        result = train(architecture, *training, settings=point.settings, seed=self.seed, **options)
        rows = np.tile(np.arange(len(inputs)), math.ceil(_MIN_SCORED_ROW_COUNT / len(inputs)))
        rng = np.random.default_rng([2, self.seed])
        measured = simulate(result.network, inputs[rows], seed=rng, **options)
        return {
            "loss": _compute_loss(result.network, measured.predictions, targets[rows]),
            "exact_loss": _compute_loss(result.network, measured.ideal, targets[rows]),
            "executions": result.cost.executions,
            "shots": result.cost.shots,
        }

    def _count_outputs(self) -> int:
        dataset = self.data and load_split(self.data)[0]
        if not dataset or dataset.task != "classify":
            return 1
        class_count = len(list_class_labels(dataset.targets))
        return class_count if class_count > 2 else 1

    def _load_samples(self) -> tuple[_Samples, _Samples]:
        if self.data is None:
            samples = sample_regression_task(self.point.width, self.seed)
            return samples, samples
        training, holdout = load_split(self.data)
        return (training.data, training.targets), (holdout.data, holdout.targets)


def use_grid_keys(message: str) -> str:
    """Replaces backticked Python parameters with the corresponding keys of a grid file."""
    keys = {name: name for name in Point.model_fields | DataSource.model_fields}
    keys |= {"shots": "shots_per_edge", "hidden": "width"}
    return re.sub(r"`(\w+)`", lambda match: keys.get(match[1], match[0]), message)


@functools.lru_cache(maxsize=1)
def load_split(data: DataSource) -> tuple[Dataset, Dataset]:
    """Returns the training rows and the holdout rows."""
    path = data.file.get_verified_path()
    dataset = load_dataset(
        path, data.target, task=data.task, features=data.features, ignore=data.ignore
    )
    training, holdout = dataset.split(HOLDOUT_FRACTION)
    if not len(holdout.data):
        raise InputError(f"{data.file} has too few rows for a holdout set: {len(dataset.data)}.")
    return training, holdout


def _compute_loss(network: Network, outputs: Floats, targets: NDArray[np.generic]) -> float:
    loss = SquaredError() if network.labels is None else CrossEntropy()
    return float(loss.compute_loss(outputs, encode_targets(network, targets)))


@functools.lru_cache(maxsize=16)  # Compiled circuits are cached by the identity of their device.
def _load_cached_device(device: InputFile | str) -> Device:
    return load_device(device.get_verified_path() if isinstance(device, InputFile) else device)
