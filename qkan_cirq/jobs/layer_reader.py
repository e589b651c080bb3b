"""Loads a layer's specs and counts from an export directory. It compiles nothing."""

import itertools
import operator
from collections.abc import Iterator, Sequence

import numpy as np

from noise_models.errors import InputError
from qkan_cirq.backends.base import count_register_outcomes
from qkan_cirq.execution.decoding import (
    CalibratedDecoders,
    GroupSpec,
    LayerSpec,
    decode_layer_counts,
)
from qkan_cirq.execution.usage import Usage
from qkan_cirq.jobs.counts_store import Histograms, parse_histograms
from qkan_cirq.jobs.manifest import ExportedCircuit, Manifest, group_by_layout
from qkan_cirq.mitigation.pipeline import get_stages
from qkan_cirq.model.forward import MeasuredValues
from qkan_cirq.readouts.decoder import RegisterCounts

# Bounds both the characters of a chunk's histograms and the cells of its count tables.
_MAX_CHUNK_SIZE = 1 << 21


class LayerReader:
    """Decodes layers whose circuits all have counts. Each is decoded and counted once."""

    def __init__(self, manifest: Manifest, histograms: Histograms) -> None:
        self._manifest, self._histograms = manifest, histograms
        self._decoders: CalibratedDecoders = {}
        self._sums: dict[int, MeasuredValues] = {}
        self.data_usage = self.calibration_usage = Usage()
        self.notes: list[str] = []

    def read_sums(self, layer_index: int) -> MeasuredValues:
        """Returns the node sums `[row, node]`."""
        if layer_index not in self._sums:
            chunks = []
            for rows, circuits in self._split_rows(layer_index):
                spec, counts = self._load_request(layer_index, rows, circuits)
                estimate = decode_layer_counts(spec, counts, self._decoders)
                self._decoders = estimate.decoders
                self.data_usage += estimate.data_usage
                self.calibration_usage += estimate.calibration_usage
                self.notes += estimate.notes
                chunks.append(estimate.sums)
            self._sums[layer_index] = MeasuredValues(*np.concatenate(chunks, axis=1))
        return self._sums[layer_index]

    def _split_rows(self, layer_index: int) -> Iterator[tuple[range, list[ExportedCircuit]]]:
        manifest, row_count = self._manifest, len(self._manifest.data)
        cell_counts = {k: len(v.bits) << len(v.bits[0]) for k, v in manifest.layouts.items()}
        circuits_by_row: list[list[ExportedCircuit]] = [[] for _ in range(row_count)]
        size = 1
        for circuit in manifest.circuits:
            if circuit.layer == layer_index and circuit.row is not None:
                circuits_by_row[circuit.row].append(circuit)
                size += len(self._histograms[circuit.id]) + cell_counts[circuit.layout]
        step = max(1, _MAX_CHUNK_SIZE * row_count // size)
        for start in range(0, row_count, step):
            chunk = circuits_by_row[start : start + step]
            yield range(start, start + len(chunk)), list(itertools.chain(*chunk))

    def _load_request(
        self, layer_index: int, rows: range, circuits: Sequence[ExportedCircuit]
    ) -> tuple[LayerSpec, list[RegisterCounts]]:
        manifest, layer = self._manifest, self._manifest.layers[layer_index]
        term_count = len(layer.node_indices)
        factors, offsets = np.full((2, len(rows), term_count), np.nan)
        groups, counts = [], []
        for key, group in group_by_layout(circuits).items():
            decoder = manifest.layouts[key].build_decoder()
            if key not in self._decoders and (references := self._find_calibration(key)):
                twirls = _stack_field(references, "twirl")
                overlaps = _stack_field(references, "reference")[twirls == 0]
                groups.append(
                    GroupSpec(key, decoder, reference_overlaps=overlaps, twirl_indices=twirls)
                )
                counts.append(self._load_counts(references))
            executions = [circuit for circuit in group if not circuit.twirl]
            row_indices = _stack_field(executions, "row")[:, None] - rows.start
            indices = row_indices * term_count + _stack_field(executions, "terms")
            factors.flat[indices] = _stack_field(executions, "factors")
            offsets.flat[indices] = _stack_field(executions, "offsets")
            twirls = _stack_field(group, "twirl")
            groups.append(GroupSpec(key, decoder, term_indices=indices, twirl_indices=twirls))
            counts.append(self._load_counts(group))
        measured_count = sum(len(circuit.terms) for circuit in circuits if not circuit.twirl)
        if np.isnan(factors).any() or measured_count != factors.size:
            raise InputError(
                f"The manifest was modified: its circuits do not measure each sum of layer "
                f"{layer_index} once. Restore it, or export to a new directory."
            )
        spec = LayerSpec(
            groups=groups,
            factors=factors,
            offsets=offsets,
            node_indices=np.array(layer.node_indices, dtype=np.intp),
            constants=np.array(layer.constants),
            mitigation=get_stages(manifest.mitigation),
        )
        return spec, counts

    def _find_calibration(self, key: str) -> list[ExportedCircuit]:
        return [c for c in self._manifest.circuits if c.row is None and c.layout == key]

    def _load_counts(self, circuits: Sequence[ExportedCircuit]) -> RegisterCounts:
        layout = self._manifest.layouts[circuits[0].layout]
        outcomes = parse_histograms([self._histograms[c.id] for c in circuits], len(layout.qubits))
        return count_register_outcomes(*outcomes, layout.bits)


def _stack_field(circuits: Sequence[ExportedCircuit], name: str) -> np.ndarray:
    return np.array(list(map(operator.attrgetter(name), circuits)))
