"""Stores a layer's requests: their circuits as files, and their specs as manifest entries."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.backends.base import CircuitGroup
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.execution.planning import NetworkPlan
from qkan_cirq.execution.requests import LayerRequest, build_decoder, build_layer_request
from qkan_cirq.jobs import identifiers
from qkan_cirq.jobs.manifest import ExportedCircuit, Layout, Manifest, StoredLayer
from qkan_cirq.jobs.program_files import BoundProgramWriter, ParameterizedProgramWriter
from qkan_cirq.mitigation.pipeline import list_stage_names
from resource_estimator.interop.native_circuit import build_native_circuit

logger = logging.getLogger(__name__)

type Progress = Callable[[int], object] | None


def format_layer_name(layer_index: int) -> str:
    return f"layer{layer_index}"


class LayerWriter:
    """Appends the next layer to `manifest`, and writes its files to `directory`.

    Attributes:
        groups: If `directory` is None, the circuits with their ids, instead of any file.
    """

    def __init__(
        self, directory: Path | None, manifest: Manifest, plan: NetworkPlan, progress: Progress
    ) -> None:
        self._directory, self._manifest, self._plan = directory, manifest, plan
        self._index, self._progress = len(manifest.layers), progress
        self.groups: list[tuple[list[str], CircuitGroup]] = []
        self._calibrated_keys = {c.layout for c in manifest.circuits if c.row is None}
        self._layout_keys: dict[CircuitTemplate, str] = {}
        self._writers: dict[CircuitTemplate, BoundProgramWriter | ParameterizedProgramWriter] = {}

    def write_layer(self, coefficients: Floats, inputs: Floats, digest: str | None = None) -> None:
        """Encodes `inputs[row, input]`. `digest` is the suffix of existing ids to reuse."""
        logger.info("Writing the circuits of layer %d for %d rows.", self._index, len(inputs))
        layer, manifest = self._plan.layers[self._index], self._manifest
        digest = digest or identifiers.compute_layer_digest(manifest, coefficients, inputs)
        circuit_count = layer.execution_count * layer.transforms.twirl_count
        id_format = identifiers.build_id_format(self._index, len(inputs), circuit_count, digest)
        manifest.mitigation = list_stage_names(self._plan.config.mitigation)
        circuits: list[ExportedCircuit] = []
        for rows in layer.split_rows(len(inputs)):
            request = build_layer_request(
                self._plan, self._index, coefficients, inputs[rows], self._layout_keys
            )
            circuits += self._write_request(request, rows.start, id_format)
        manifest.circuits += sorted(circuits, key=lambda c: "" if c.row is None else c.id)
        manifest.layers.append(
            StoredLayer(
                node_indices=request.spec.node_indices.tolist(),
                constants=request.spec.constants.tolist(),
            )
        )

    def _write_request(
        self, request: LayerRequest, first_row: int, id_format: str
    ) -> Iterator[ExportedCircuit]:
        layer, spec = self._plan.layers[self._index], request.spec
        for group, group_spec in zip(request.batch, spec.groups, strict=True):
            _, _, indices, references, twirls = group_spec
            twirls = np.zeros(len(group.shots), dtype=np.intp) if twirls is None else twirls
            execution_indices = np.cumsum(twirls == 0) - 1
            key = self._layout_keys.get(group.template) or self._add_layout(group.template)
            if indices is not None:
                indices = indices[execution_indices]
                rows, executions = layer.locate_terms(indices[:, 0])
                rows = rows + first_row
                circuits = executions * layer.transforms.twirl_count + twirls
                ids = [id_format % pair for pair in _list_tuples(np.column_stack([rows, circuits]))]
                yield from self._write_group(
                    group,
                    ids,
                    row=rows.tolist(),
                    twirl=twirls.tolist(),
                    terms=_list_tuples(indices % layer.encoding.term_count),
                    factors=_list_tuples(spec.factors.ravel()[indices]),
                    offsets=_list_tuples(spec.offsets.ravel()[indices]),
                )
                if self._progress:
                    self._progress(len(ids))
            elif references is not None and key not in self._calibrated_keys:
                ids = [identifiers.format_calibration_id(key, i) for i in range(len(twirls))]
                yield from self._write_group(
                    group,
                    ids,
                    row=[None] * len(ids),
                    twirl=twirls.tolist(),
                    reference=references[execution_indices].tolist(),
                )

    def _write_group(
        self, group: CircuitGroup, ids: list[str], **columns: Sequence[Any]
    ) -> Iterator[ExportedCircuit]:
        """Writes the programs. `columns` are further fields of their entries, by circuit."""
        common: dict[str, Any] = {"layer": self._index, "layout": self._layout_keys[group.template]}
        prefix, columns["id"] = format_layer_name(self._index), ids
        if writer := self._writers.get(group.template):
            common["values"] = writer.table_name and f"{prefix}/{writer.table_name}"
            columns["file"] = [f"{prefix}/{n}" for n in writer.write_executions(ids, group.angles)]
        else:
            common["file"] = ""
            self.groups.append((ids, group))
        if self._manifest.has_shots:
            columns["shots"] = group.shots.tolist()
        for values in zip(*columns.values(), strict=True):
            yield ExportedCircuit(**common, **dict(zip(columns, values, strict=True)))

    def _add_layout(self, template: CircuitTemplate) -> str:
        """Layers that compile to the same gates share a layout and its calibration circuits."""
        native, readout, manifest = build_native_circuit(template), template.readout, self._manifest
        decoder = build_decoder(template, self._plan.config.mitigation)
        errors, flips = decoder.readout_errors, decoder.readout_flips
        signs = decoder.reference_signs if len(self._plan.calibration_shots) else None
        prior = decoder.response
        layout = Layout(
            estimator=decoder.estimator,
            qubits=native.measured_qubits,
            bits=native.bits,
            readout_errors=None if errors is None else errors.tolist(),
            flips=None if flips is None else flips.tolist(),
            reference_signs=None if signs is None else signs.tolist(),
            gain_deviation=None if prior is None else prior.covariance[0, 0, 0] ** 0.5,
        )
        key = identifiers.compute_layout_key(layout, native.instructions, readout, manifest.layouts)
        manifest.layouts[key], self._layout_keys[template] = layout, key
        if self._directory:
            arguments = self._directory, template, manifest.dialect
            self._writers[template] = (
                ParameterizedProgramWriter(*arguments, stem=f"template-{key}")
                if manifest.parameterized
                else BoundProgramWriter(*arguments)
            )
        return key


def _list_tuples(matrix: np.ndarray) -> list[tuple[Any, ...]]:
    return list(map(tuple, matrix.tolist()))
