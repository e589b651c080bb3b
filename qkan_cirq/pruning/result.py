"""The result of pruning."""

import attrs

from qkan_cirq.model.network import Network
from resource_estimator.reporting.notebook import create_html_repr


@attrs.frozen(kw_only=True)
class ModelMetrics:
    """The size, cost and scores of a network. A score is the accuracy, or the outputs' mean R².

    Attributes:
        term_count: Nonzero coefficients of order 1 or more on which an output depends.
        edge_count: Edges with such a term.
        node_count: Hidden nodes with such an edge.
        feature_count: The columns that a data file needs.
        execution_count: For one row, with `Scheme(strategy="balanced", pack=8)`.
        shots_per_row: The total at which that scheme reaches `Pruning.target_score` on the
            validation rows. It is a forecast from shot noise alone.
        training_score: With exact sums, on the rows of the refit.
        validation_score: With exact sums, on the rows that selected the pruned network.
    """

    term_count: int
    edge_count: int
    node_count: int
    feature_count: int
    execution_count: int
    shots_per_row: int
    training_score: float
    validation_score: float


@attrs.frozen(kw_only=True, eq=False)
class Pruning:
    """A pruned network, and what it saves.

    Attributes:
        network: The pruned network. It has no dead hidden nodes and no unused features.
        feature_indices: The index of each of its features among the original's. For an array,
            pass it `data[:, feature_indices]`; named columns are matched by name.
        dropped_features: The original's features that it no longer needs.
        before: Of the original network.
        after: Of `network`. Its validation score was used for selection, so it is optimistic.
        tolerance: The loss of validation score that was allowed.
        target_score: The lower of the two validation scores, minus 0.01.
        training_row_count: The rows of the refit.
        validation_row_count: The rows of the selection.
        notes: Assumptions and warnings.
    """

    network: Network
    feature_indices: list[int]
    dropped_features: list[str]
    before: ModelMetrics
    after: ModelMetrics
    tolerance: float
    target_score: float
    training_row_count: int
    validation_row_count: int
    notes: tuple[str, ...]

    _repr_html_ = create_html_repr("qkan_cirq.reports.pruning:build_pruning_document")
