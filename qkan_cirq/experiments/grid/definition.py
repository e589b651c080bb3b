"""A grid of training runs, and its TOML file."""

import functools
import itertools
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs
import pydantic

from noise_models.errors import InputError
from qkan_cirq.experiments.grid import trial
from qkan_cirq.experiments.grid.trial import DataSource, GridTrial, InputFile, Name, Point
from resource_estimator.io.files import StrPath
from resource_estimator.io.json_files import format_validation_error

MAX_GRID_BYTES = 1_000_000
MAX_TRIAL_COUNT = 100_000
AXES = tuple(Point.model_fields)


class _DataSchema(pydantic.BaseModel, extra="forbid", strict=True):
    file: str
    target: str
    features: list[str] | None = None
    ignore: list[str] = []
    task: Literal["regress", "classify"] | None = None


class _GridSchema(pydantic.BaseModel, extra="forbid", strict=True):
    format: Literal["qkan-cirq-grid"]
    version: Literal[1]
    seeds: int = pydantic.Field(default=8, ge=2)
    compare: Name | None = None
    margin: float = pydantic.Field(default=1.25, gt=1, allow_inf_nan=False)
    data: _DataSchema | None = None
    axes: dict[str, Any] = {}
    blocks: list[dict[str, Any]] = []


@attrs.frozen
class Grid:
    """Points, each trained with the seeds `range(seed_count)`.

    Attributes:
        compared_axis: Points that differ only in this axis are compared with the first of them.
        margin: Losses within this factor of each other are equivalent.
        varied_axes: The axes with several values. `attrs.evolve` retains them for a subgrid.
    """

    points: tuple[Point, ...]
    seed_count: int
    compared_axis: str | None
    margin: float
    data: DataSource | None
    varied_axes: tuple[str, ...] = attrs.field()

    @varied_axes.default
    def _find_varied_axes(self) -> tuple[str, ...]:
        return tuple(axis for axis in AXES if len({getattr(p, axis) for p in self.points}) > 1)

    def list_trials(self, *points: Point) -> list[GridTrial]:
        return [GridTrial(p, self.data, seed) for p in points for seed in range(self.seed_count)]

    @functools.cached_property
    def baselines(self) -> dict[Point, Point]:
        """Maps each point to the first that differs from it in at most `compared_axis`."""
        mask = {self.compared_axis: None} if self.compared_axis else {}
        first_points: dict[Point, Point] = {}
        return {p: first_points.setdefault(p.model_copy(update=mask), p) for p in self.points}

    @property
    def pairs(self) -> list[tuple[Point, Point]]:
        return [(point, other) for point, other in self.baselines.items() if point is not other]

    @functools.cached_property
    def has_classical_sign(self) -> bool:
        return any(point.scheme.readout.classical_sign for point in self.points)

    @functools.cached_property
    def has_baseline_strategy(self) -> bool:
        return any(point.scheme.strategy.is_baseline for point in self.points)

    def reduce_for_quick_run(self) -> Grid:
        points = (point.model_copy(update={"steps": min(point.steps, 2)}) for point in self.points)
        return attrs.evolve(self, points=tuple(dict.fromkeys(points)), seed_count=2)


def load_grid(path: StrPath) -> Grid:
    """Reads a grid file. Paths in it are relative to its directory."""
    path = Path(path)
    if (size := path.stat().st_size) > MAX_GRID_BYTES:
        raise InputError(f"{path} has {size:,} bytes; a grid file may have {MAX_GRID_BYTES:,}.")
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return _build_grid(_GridSchema.model_validate(content), path.parent)
    except UnicodeDecodeError:
        cause = "It is not UTF-8 text. Save it as UTF-8."
    except RecursionError:
        cause = "Its lists are nested too deeply."
    except pydantic.ValidationError as error:
        cause = f"{format_validation_error(error)}."
    except ValueError as error:
        cause = trial.use_grid_keys(str(error))
    raise InputError(f"{path} is not a valid grid file. {cause}")


def _build_grid(schema: _GridSchema, directory: Path) -> Grid:
    if schema.compare is not None:
        _validate_axis(schema.compare)
    blocks = [_parse_block(schema.axes | block, directory) for block in schema.blocks or [{}]]
    trial_count = schema.seeds * sum(math.prod(map(len, block.values())) for block in blocks)
    if trial_count > MAX_TRIAL_COUNT:
        raise InputError(f"It has {trial_count:,} trials; the limit is {MAX_TRIAL_COUNT:,}.")
    data = None
    if schema.data is not None:
        file = InputFile.from_path(directory / schema.data.file)
        data = DataSource.model_validate(schema.data.model_dump() | {"file": file})
    points = dict.fromkeys(
        Point(**dict(zip(block, values, strict=True)))
        for block in blocks
        for values in itertools.product(*block.values())
    )
    grid = Grid(tuple(points), schema.seeds, schema.compare, schema.margin, data)
    if schema.compare is not None and not grid.pairs:
        raise InputError(
            f"compare is {schema.compare!r}, but no two points differ in that axis alone. "
            f"The axes that vary: {', '.join(grid.varied_axes) or 'none'}."
        )
    for point in points:
        GridTrial(point, data, seed=0).validate_options()
    return grid


def _parse_block(block: Mapping[str, Any], directory: Path) -> dict[str, list[Any]]:
    levels = {axis: value if isinstance(value, list) else [value] for axis, value in block.items()}
    for axis, values in levels.items():
        _validate_axis(axis)
        if not values:
            raise InputError(f"The axis {axis} lists no value.")
    if "device" in levels:
        levels["device"] = [_resolve_device(name, directory) for name in levels["device"]]
    return levels


def _validate_axis(axis: str) -> None:
    if axis not in AXES:
        raise InputError(f"Unknown axis {axis!r:.60}. Choose from {', '.join(AXES)}.")


def _resolve_device(name: object, directory: Path) -> InputFile | str:
    if not isinstance(name, str):
        raise InputError(f"device must be a quoted name or path, got {name!r:.60}.")
    path = directory / name
    return InputFile.from_path(path) if Path(name).suffix or path.is_file() else name
