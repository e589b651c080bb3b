"""Estimates for every combination of several shapes and degrees."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from noise_models.errors import InputError
from qkan_cirq.estimation.comparison import Estimate, estimate
from qkan_cirq.model.network import Network
from resource_estimator.reporting.notebook import build_frame, create_html_repr

if TYPE_CHECKING:
    import pandas as pd


@attrs.frozen(eq=False)
class Study:
    """The result of `estimate_study`.

    Attributes:
        estimates: One for each shape and degree; the degree varies fastest.
    """

    estimates: tuple[Estimate, ...]

    _repr_html_ = create_html_repr("qkan_cirq.reports.estimate.document:build_notebook_document")

    def to_frame(self) -> "pd.DataFrame":  # noqa: UP037 - inspect.signature evaluates it.
        """Returns the CSV report's table: a row for each shape, degree and candidate."""
        return build_frame("qkan_cirq.reports.estimate.schema:build_csv_table", self)


def estimate_study(
    shapes: Iterable[Sequence[int]], degrees: Iterable[int], **options: Any
) -> Study:
    """Runs `estimate` for each shape and degree, with typical weights.

    Args:
        shapes: Each is the input count, then the node count of each layer.
        degrees: The Chebyshev degrees.
        options: Keyword arguments of `estimate`, such as `device` and `precision`.

    Returns:
        The estimates of the distinct combinations, for `estimate_report` and `plot_estimate`.

    Raises:
        InputError: If `shapes` or `degrees` is empty, or an argument is invalid.
    """
    try:
        pairs = list(dict.fromkeys(itertools.product(map(tuple, shapes), degrees)))
    except TypeError:
        pairs = []
    if not pairs:
        raise InputError(
            "`shapes` and `degrees` must be nonempty lists, such as [[4, 4, 1]] and [3, 5]; "
            f"got {shapes!r} and {degrees!r}."
        )
    for shape, degree in pairs:  # Rejects an invalid pair before any search has run.
        Network.random(shape, degree, seed=0)
    return Study(tuple(estimate(shape=shape, degree=degree, **options) for shape, degree in pairs))


def list_estimates(result: Estimate | Study) -> Sequence[Estimate]:
    if not isinstance(result, Estimate | Study):
        raise InputError(f"`result` must be an Estimate or a Study, got {result!r:.80}.")
    return result.estimates if isinstance(result, Study) else [result]
