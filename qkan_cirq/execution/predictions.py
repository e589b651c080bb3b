"""The result of a measured forward pass."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from qkan_cirq.arrays import Floats
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.usage import Usage
from qkan_cirq.model.feature_encoder import RawData
from qkan_cirq.model.forward import (
    MeasuredValues,
    compute_exact_sums,
    compute_rms,
    propagate_variance,
    run_forward_pass,
)
from qkan_cirq.model.network import Network, validate_network
from qkan_cirq.model.preprocessing import format_clipping_note, format_filling_note
from qkan_cirq.model.scores import (
    Score,
    TargetColumns,
    Targets,
    compute_accuracy,
    compute_scores,
    list_target_notes,
    validate_targets,
)
from qkan_cirq.model.validation import Label
from qkan_cirq.scheme import Scheme
from resource_estimator.reporting.notebook import create_html_repr


@attrs.frozen(kw_only=True, eq=False)
class PreparedRows:
    """Validated data, preprocessed once.

    Attributes:
        features: `[row, feature]`, before preprocessing.
        inputs: `[row, input]`, in [-1, 1].
        targets: Empty if none were provided.
    """

    network: Network
    features: RawData
    inputs: Floats
    targets: TargetColumns
    clipped_count: int
    notes: list[str]

    @classmethod
    def from_data(cls, network: Network, data: ArrayLike, targets: Targets | None = None) -> Self:
        encoder = validate_network(network).encoder
        values = encoder.read_data(data)
        features = encoder.fill_gaps(values)
        inputs, clipped_counts = network.preprocess_values(features)
        return cls(
            network=network,
            features=features,
            inputs=inputs,
            targets={} if targets is None else validate_targets(network, targets, len(inputs)),
            clipped_count=sum(clipped_counts.values()),
            notes=format_filling_note(encoder.count_gaps(values))
            + format_clipping_note(clipped_counts),
        )


@attrs.frozen(kw_only=True, eq=False)
class Predictions:
    """Measured outputs beside the exact ones.

    Attributes:
        predictions: The measured outputs `[row, output]`, in the targets' units.
        ideal: The exact outputs `[row, output]`.
        stderr: `[row, output]`, from shot noise in all layers. It includes the residual bias only
            for the `balanced` and `rotation` strategies.
        classes: For a classifier, the label `[row]` that the measured outputs select.
        ideal_classes: The same for the exact outputs.
        scores: With `targets`, a record for each target and for the `outputs` "measured" and
            "exact": the `accuracy` of a classifier, or else `mse`, `mae` and `r2`.
        scheme: The scheme that ran.
        device: The device's name.
        engine: The backend's name.
        executions: The number of circuits that ran, including `calibration_executions`.
        calibration_executions: The number of calibration circuits.
        total_shots: The shots that were returned, including `calibration_shots`.
        calibration_shots: The shots of the calibration circuits.
        clipped: The number of input values outside the model's range.
        notes: What was assumed, repaired or not measured.
        rows: The network, its inputs and any targets.
        config: The device and the options, with all defaults resolved.
    """

    predictions: Floats
    ideal: Floats
    stderr: Floats
    classes: list[Label] | None
    ideal_classes: list[Label] | None
    scores: list[Score]
    scheme: Scheme
    device: str
    engine: str
    executions: int
    calibration_executions: int
    total_shots: int
    calibration_shots: int
    clipped: int
    notes: tuple[str, ...]
    rows: PreparedRows = attrs.field(repr=False)
    config: ExecutionConfig = attrs.field(repr=False)

    _repr_html_ = create_html_repr("qkan_cirq.reports.predictions:build_predictions_document")

    @property
    def agreement(self) -> float | None:
        """For a classifier, the fraction of rows whose measured class equals the exact one."""
        if self.classes is None or self.ideal_classes is None:
            return None
        return compute_accuracy(self.classes, self.ideal_classes)

    @property
    def rms_error(self) -> float:
        """The RMS of `predictions - ideal`."""
        return compute_rms(self.predictions - self.ideal)


def build_predictions(
    rows: PreparedRows,
    config: ExecutionConfig,
    sums: Sequence[MeasuredValues],
    *,
    engine: str,
    data_usage: Usage,
    calibration_usage: Usage,
    notes: Sequence[str],
) -> Predictions:
    """Builds the result from the sums `[row, node]` of every layer, or of the last alone."""
    network, usage = rows.network, data_usage + calibration_usage
    exact_sums = run_forward_pass(network.coefficients, rows.inputs, compute_exact_sums)
    outputs, ideal = (network.scale_outputs(each[-1].value) for each in (sums, exact_sums))
    notes = [*notes, *rows.notes, *list_target_notes(network, rows.targets)]
    return Predictions(
        predictions=outputs,
        ideal=ideal,
        stderr=np.abs(network.scale) * np.sqrt(propagate_variance(network.coefficients, sums)),
        classes=None if network.labels is None else network.classes(outputs),
        ideal_classes=None if network.labels is None else network.classes(ideal),
        scores=compute_scores(network, {"measured": outputs, "exact": ideal}, rows.targets),
        scheme=config.scheme,
        device=config.device.name,
        engine=engine,
        executions=usage.executions,
        calibration_executions=calibration_usage.executions,
        total_shots=usage.shots,
        calibration_shots=calibration_usage.shots,
        clipped=rows.clipped_count,
        notes=tuple(dict.fromkeys(notes)),
        rows=rows,
        config=config,
    )
