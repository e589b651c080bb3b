"""The status of an export directory."""

from collections.abc import Sequence
from pathlib import Path

import attrs

from qkan_cirq.execution.predictions import Predictions
from qkan_cirq.jobs.manifest import ExportedCircuit
from qkan_cirq.jobs.summary import RunSummary
from resource_estimator.reporting.notebook import create_html_repr


@attrs.frozen(kw_only=True, eq=False)
class FolderStatus:
    """The pending circuits of an export directory or, once there are none, its result.

    Attributes:
        folder: The export directory.
        pending: The circuits without counts. Each has an `id`, a `file` relative to `folder`, a
            `layer`, its `shots`, and a `row`, which is None for a calibration circuit.
        remaining_layer_count: The number of layers that decoding has yet to write.
        has_exact_hidden_values: Whether later layers encode exact instead of measured values.
        notes: Assumptions and fallbacks that affect the result.
        result: The predictions; None while circuits are pending.
        run: The provider's jobs and their usage; None unless `run_on_provider` has used it.
        job_ids_by_row: With `result` and `run`, the jobs `[row][job]` that ran a row's circuits.
    """

    folder: Path
    pending: list[ExportedCircuit] = attrs.field(repr=lambda pending: f"<{len(pending)} circuits>")
    remaining_layer_count: int
    has_exact_hidden_values: bool
    notes: tuple[str, ...]
    result: Predictions | None
    run: RunSummary | None
    job_ids_by_row: Sequence[Sequence[str]] = attrs.field(repr=False)

    _repr_html_ = create_html_repr("qkan_cirq.reports.export:build_export_report")
