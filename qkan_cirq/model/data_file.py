"""A network's input data and true values, from a file."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qkan_cirq.model.feature_encoder import RawData
from qkan_cirq.model.network import Network, validate_network
from qkan_cirq.model.scores import TargetColumns
from qkan_cirq.model.validation import sort_target_names
from resource_estimator.io.data_table import DataTable
from resource_estimator.io.files import StrPath
from resource_estimator.io.tables import read_table


def load_data(path: StrPath, network: Network) -> RawData:
    """Reads a network's features from a CSV, Excel or Parquet file.

    Args:
        path: A file with a header. Columns are matched by name, and extra ones are ignored.
        network: Supplies the feature names, and the valid categories.

    Returns:
        `[row, feature]`, in the order of `network.features`: floats or, if the network has
        categories, objects. NaN marks a gap, which the network fills.

    Raises:
        InputError: If a column is missing, a cell is neither a finite number nor a known
            category, or a gap has no fill value.
    """
    table = _read_model_table(path, validate_network(network))
    return network.encoder.read_table(table)


def load_targets(path: StrPath, network: Network, columns: str | Sequence[str]) -> TargetColumns:
    """Reads the true values against which predictions are scored.

    Args:
        path: A file with a header, as for `load_data`.
        network: Determines whether the values are labels or numbers.
        columns: A classifier's column of labels, or a numeric column for each output. They
            are matched by name if they are the model's `target_names`, and otherwise in order.

    Returns:
        The values `[row]` by column name; None for an empty cell.

    Raises:
        InputError: If a column is missing, or a cell of a numeric target is not a number.
    """
    columns = [columns] if isinstance(columns, str) else columns
    table = _read_model_table(path, validate_network(network), columns)
    names = resolve_target_names(table, columns, network)
    values, is_gap = read_targets(table, names, is_numeric=network.labels is None)
    values = values.astype(object)
    values[is_gap] = None
    return dict(zip(names, values.T.tolist(), strict=True))


def resolve_target_names(
    table: DataTable, names: Sequence[str], network: Network | None
) -> tuple[str, ...]:
    """Returns the table's spellings, in the order of the outputs if the model has those names."""
    resolved = list(dict.fromkeys(table[name].name for name in names))
    return tuple(sort_target_names(resolved, network.target_names if network else None))


def read_targets(
    table: DataTable, names: Sequence[str], *, is_numeric: bool
) -> tuple[RawData, NDArray[np.bool_]]:
    """Returns numbers or texts `[row, target]`, and the mask of their gaps."""
    is_gap = np.column_stack([table[name].is_gap for name in names])
    if is_numeric:
        return table.read_numbers(names, allow_empty=True), is_gap
    return np.column_stack([table.read_texts(name, allow_empty=True) for name in names]), is_gap


def list_known_values(network: Network) -> set[str]:
    levels = {level for each in network.categories.values() for level in each.levels}
    return levels | set(map(str, network.labels or ()))


def _read_model_table(path: StrPath, network: Network, targets: Sequence[str] = ()) -> DataTable:
    return read_table(path, [*network.features, *targets], list_known_values(network))
