"""An export directory, which `export`, `decode` and `run` all advance through its layers."""

import collections
import contextlib
import functools
import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import filelock
import numpy as np

from noise_models.errors import InputError
from qkan_cirq.backends.base import CircuitGroup
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.planning import NetworkPlan, plan_network
from qkan_cirq.execution.predictions import Predictions, PreparedRows, build_predictions
from qkan_cirq.jobs.bit_order import is_ambiguous, is_bit_order_reversed
from qkan_cirq.jobs.choices import Framework
from qkan_cirq.jobs.counts_parser import parse_counts
from qkan_cirq.jobs.counts_store import CountsStore, Histograms, add_histograms
from qkan_cirq.jobs.identifiers import compute_counts_digest
from qkan_cirq.jobs.job_store import JOBS_DIRECTORY_NAME, JobStore, summarize_run
from qkan_cirq.jobs.layer_reader import LayerReader
from qkan_cirq.jobs.layer_writer import LayerWriter, Progress, format_layer_name
from qkan_cirq.jobs.manifest import (
    LOCK_NAME,
    MANIFEST_NAME,
    ExportedCircuit,
    Manifest,
    group_by_layout,
    load_manifest,
    save_manifest,
)
from qkan_cirq.jobs.status import FolderStatus
from qkan_cirq.model.forward import (
    apply_activation,
    compute_exact_sums,
    compute_rms,
    list_layer_inputs,
    run_forward_pass,
)
from resource_estimator.io.files import StrPath
from resource_estimator.io.json_files import read_json

logger = logging.getLogger(__name__)

_AMBIGUOUS_ORDER_NOTE = (
    "The bit order of the counts could not be verified: reversing it only exchanges the packed "
    "registers. If the wrong framework was named, decode the same counts again with the right one."
)


def decode_counts(
    directory: StrPath,
    counts: Mapping[str, Mapping[Any, Any]] | StrPath | None = None,
    *,
    counts_from: str | None = None,
    check_bit_order: bool = True,
    progress: Progress = None,
) -> FolderStatus:
    """Stores counts and, once a layer has all of them, writes the next layer or the predictions.

    Missing files of pending circuits are written again. Passing stored counts in the other bit
    order corrects them, and rewrites the layers that were derived from them.

    Args:
        directory: A directory that `export_circuits` wrote.
        counts: `{circuit id: {outcome: count}}` for any of its circuits, or the path of such a
            JSON file. None continues from the stored counts.
        counts_from: The framework whose bit order the outcomes have: `qiskit`, `cirq`, `braket`,
            `pennylane` or `pytket`. Required with `counts`.
        check_bit_order: Whether to reject counts that clearly fit the opposite bit order.
        progress: Called with the number of circuits written since the last call.

    Returns:
        The pending circuits or, if there are none, the predictions.

    Raises:
        InputError: If the manifest is invalid, or if `counts` are malformed, conflict with stored
            counts or are in the wrong bit order. None of them is stored in that case.
    """
    directory = Path(directory)
    if counts is not None and counts_from is None:
        raise InputError(f"Set `counts_from` to the counts' bit order: {', '.join(Framework)}.")
    if not (directory / MANIFEST_NAME).is_file():
        raise InputError(f"{directory} has no {MANIFEST_NAME}. Pass an export directory.")
    with open_export(directory, progress) as export:
        if counts is not None:
            export.store_counts(counts, Framework(str(counts_from)), check_bit_order)
        # The counts are stored, so the next call repeats whatever is interrupted from here on.
        export.discard_outdated_layers()
        if check_bit_order:
            export.check_stored_bit_order()
        return export.advance_layers()


@contextlib.contextmanager
def open_export(
    directory: Path, progress: Progress = None, source: ExportSource | None = None
) -> Iterator[ExportDirectory]:
    """Locks and loads `directory`. `source` replaces the one that the manifest describes."""
    is_writable = os.access(directory, os.W_OK)  # Files are replaced atomically, so reads are safe.
    with filelock.FileLock(directory / LOCK_NAME) if is_writable else contextlib.nullcontext():
        yield ExportDirectory(directory, load_manifest(directory), progress, source)


@attrs.frozen(eq=False)
class ExportSource:
    """What the circuits are built from. Decoding alone never needs `plan`, which compiles."""

    rows: PreparedRows
    config: ExecutionConfig

    @functools.cached_property
    def plan(self) -> NetworkPlan:
        return plan_network(self.rows.network, self.config, len(self.rows.inputs))


class ExportDirectory:
    """The operations on an export directory. Those that write require its lock."""

    def __init__(
        self, directory: Path, manifest: Manifest, progress: Progress, source: ExportSource | None
    ) -> None:
        self._directory, self.manifest, self._progress = directory, manifest, progress
        self.store, self._jobs = CountsStore(directory), JobStore(directory / JOBS_DIRECTORY_NAME)
        self._checked_groups: set[tuple[str, Framework, int]] = set()
        if source:
            self._source = source

    @functools.cached_property
    def _source(self) -> ExportSource:
        manifest = self.manifest
        rows = PreparedRows.from_data(
            manifest.model.to_network(), manifest.data, manifest.targets or None
        )
        return ExportSource(rows, manifest.build_config())

    @functools.cached_property
    def _histograms(self) -> Histograms:
        """The counts from `store_counts` and from jobs, of circuits that await no further job."""
        histograms = dict(self.store.histograms)
        for key, text in self._jobs.load_histograms(self._jobs.finished_shots).items():
            histograms[key] = add_histograms([histograms[key], text]) if key in histograms else text
        for key in self._jobs.get_open_circuit_ids():
            histograms.pop(key, None)
        return histograms

    @functools.cached_property
    def _reader(self) -> LayerReader:
        return LayerReader(self.manifest, self._histograms)

    def store_counts(self, counts: object, framework: Framework, check_bit_order: bool) -> None:
        if isinstance(counts, str | os.PathLike):
            counts = read_json(counts, "counts file")
        # A file that is decoded again may also hold circuits that have been discarded since.
        bit_counts = {key: text.index(":") for key, text in self.store.histograms.items()}
        layouts = self.manifest.layouts
        bit_counts |= {c.id: len(layouts[c.layout].qubits) for c in self.manifest.circuits}
        histograms = parse_counts(counts, bit_counts, framework)
        sent_ids = self._jobs.finished_shots.keys() | self._jobs.get_open_circuit_ids()
        if conflicts := sent_ids & (histograms.keys() - self.store.histograms.keys()):
            raise InputError(
                f"Circuit {min(conflicts)} gets its counts from a job of this directory. Omit it, "
                "or cancel the pending jobs."
            )
        if check_bit_order:
            self._check_bit_order(histograms, framework, "The counts were not stored. They")
        self.store.add_histograms(histograms, framework)

    def check_stored_bit_order(self) -> None:
        """Catches counts that were stored unchecked, or in parts too small to be conclusive."""
        sources = self.store.frameworks
        for framework in sorted(set(sources.values())):
            histograms = {k: h for k, h in self.store.histograms.items() if sources[k] is framework}
            self._check_bit_order(histograms, framework, "The stored counts")

    def _check_bit_order(self, histograms: Histograms, framework: Framework, subject: str) -> None:
        groups = group_by_layout(c for c in self.manifest.circuits if c.id in histograms)
        for key, group in groups.items():
            if (key, framework, len(group)) in self._checked_groups:
                continue  # The stored counts are exactly those that were just added.
            self._checked_groups.add((key, framework, len(group)))
            if is_bit_order_reversed(
                self.manifest.layouts[key], [histograms[c.id] for c in group], group
            ):
                is_qiskit = framework is Framework.QISKIT
                alternatives = [f for f in Framework if (f is Framework.QISKIT) != is_qiskit]
                raise InputError(
                    f"{subject} do not have the bit order of {framework}: they fit the circuits' "
                    "structure only when reversed. Decode the same counts with `counts_from` set "
                    f"to {' or '.join(alternatives)}. If {framework} is correct, set "
                    "`check_bit_order=False`."
                )

    def discard_outdated_layers(self) -> None:
        """Removes the layers that were derived from counts whose bit order was corrected since."""
        circuits = self.manifest.circuits
        for index, digest in sorted(self.manifest.written_from.items()):
            if self._compute_source_digest(index) in (None, digest):
                continue
            if self.store.corrected_ids.isdisjoint(c.id for c in circuits if c.layer < index):
                raise InputError(
                    f"Layer {index} was written from other counts than {self._directory} holds "
                    "now. Export to a new directory, and decode the first layer's counts there."
                )
            logger.info("Discarding the circuits of layer %d and later layers.", index)
            for path in {p for c in circuits if c.layer >= index for p in (c.file, c.values) if p}:
                (self._directory / path).unlink(missing_ok=True)
            self.manifest = self.manifest.truncate_layers(index)
            save_manifest(self.manifest, self._directory)
            return

    def _compute_source_digest(self, layer_index: int) -> str | None:
        """Hashes the counts of all earlier layers. Returns None while any are missing."""
        sources = (c.id for c in self.manifest.circuits if c.layer < layer_index)
        histograms = [self._histograms.get(circuit_id, "") for circuit_id in sources]
        return compute_counts_digest(histograms) if all(histograms) else None

    def advance_layers(self) -> FolderStatus:
        """Restores missing files, and writes each layer whose inputs are known."""
        manifest, jobs, layer_count = self.manifest, self._jobs, len(self.manifest.layers)
        has_exact_hidden_values = manifest.hidden_values == "exact"
        for index in self._find_layers_with_missing_files():
            with self._stage_files(index) as draft:
                self.rebuild_layer(index, draft)
        for index in range(layer_count, len(manifest.model.coefficients)):
            digest = None if has_exact_hidden_values else self._compute_source_digest(index)
            if not (digest or has_exact_hidden_values):
                break
            with self._stage_files(index) as draft:
                self._write_layer(manifest, draft)
            if index and digest:
                manifest.written_from[index] = digest
        if len(manifest.layers) > layer_count:
            save_manifest(manifest, self._directory)
        pending = self._list_pending_circuits()
        result = None if pending else self._build_predictions()
        return FolderStatus(
            folder=self._directory,
            pending=pending,
            remaining_layer_count=manifest.remaining_layer_count,
            has_exact_hidden_values=has_exact_hidden_values,
            notes=result.notes if result else (*manifest.notes, *self._reader.notes),
            result=result,
            run=summarize_run(jobs) if jobs.run else None,
            job_ids_by_row=self._list_job_ids() if result and jobs.run else [],
        )

    def _list_pending_circuits(self) -> list[ExportedCircuit]:
        return [c for c in self.manifest.circuits if c.id not in self._histograms]

    def _list_job_ids(self) -> list[list[str]]:
        ids_by_row = collections.defaultdict(list)
        for circuit in self.manifest.circuits:
            ids_by_row[circuit.row].append(circuit.id)
        return [
            [str(job.progress.id) for job in self._jobs.list_finished_jobs(ids_by_row[row])]
            for row in range(len(self.manifest.data))
        ]

    def _find_layers_with_missing_files(self) -> list[int]:
        pending = self._list_pending_circuits()
        if pending and self.manifest.hidden_values == "measured":  # Later ones lack their inputs.
            pending = [circuit for circuit in pending if circuit.layer == pending[0].layer]
        layers = {
            f"{self._directory}/{p}": c.layer for c in pending for p in (c.file, c.values) if p
        }
        return sorted({index for path, index in layers.items() if not os.access(path, os.F_OK)})

    def rebuild_layer(
        self, index: int, directory: Path | None = None
    ) -> list[tuple[list[str], CircuitGroup]]:
        """Writes a stored layer's files to `directory`, or else returns its circuits and ids."""
        stored, manifest = self.manifest, self.manifest.truncate_layers(index)
        expected = [circuit for circuit in stored.circuits if circuit.layer == index]

        def is_equivalent(a: ExportedCircuit, b: ExportedCircuit) -> bool:
            if directory:
                return (a.id, a.layout) == (b.id, b.layout) and _has_equal_terms(a, b)
            # Release 0.1 hashed a readout error of 0 as an integer, so the keys may differ.
            is_same_layout = manifest.layouts[a.layout] == stored.layouts[b.layout]
            return is_same_layout and _has_equal_terms(a, b)

        # The ids are reused, since they hash the inputs, whose rounding depends on the platform.
        digest = expected[-1].id.rpartition("-")[2] if expected else None
        groups = self._write_layer(manifest, directory, digest).groups
        actual = [circuit for circuit in manifest.circuits if circuit.layer == index]
        if len(actual) != len(expected) or not all(
            map(is_equivalent, actual, expected, strict=True)
        ):
            raise InputError(
                f"The circuits of layer {index} in {self._directory} cannot be rebuilt: this "
                "version compiles other circuits than its manifest lists. Restore any missing "
                "files, use the version that wrote it, or export to a new directory."
            )
        stored_ids = {a.id: b.id for a, b in zip(actual, expected, strict=True)}
        return [([stored_ids[key] for key in ids], group) for ids, group in groups]

    def _write_layer(
        self, manifest: Manifest, directory: Path | None, digest: str | None = None
    ) -> LayerWriter:
        rows, index = self._source.rows, len(manifest.layers)
        coefficients = rows.network.coefficients[: index + 1]
        if index and manifest.hidden_values == "measured":
            inputs = apply_activation(self._reader.read_sums(index - 1).value)
        else:
            inputs = list_layer_inputs(coefficients, rows.inputs)[-1]
        writer = LayerWriter(directory, manifest, self._source.plan, self._progress)
        writer.write_layer(coefficients[-1], inputs, digest)
        return writer

    @contextlib.contextmanager
    def _stage_files(self, index: int) -> Iterator[Path]:
        """Yields a draft, whose files move to the layer's directory if the block succeeds."""
        draft, target = self._directory / ".draft", self._directory / format_layer_name(index)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            if target.exists():  # It may hold the user's own files.
                for path in draft.iterdir():
                    path.replace(target / path.name)
            else:
                draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _build_predictions(self) -> Predictions:
        manifest, reader, rows = self.manifest, self._reader, self._source.rows
        sums = list(map(reader.read_sums, range(len(manifest.layers))))
        notes = [*manifest.notes, *reader.notes]
        if manifest.hidden_values == "exact":
            hidden_layers = rows.network.coefficients[:-1]
            exact_sums = run_forward_pass(hidden_layers, rows.inputs, compute_exact_sums)
            for index, exact in enumerate(exact_sums):
                error = compute_rms(sums[index].value - exact.value)
                notes.append(f"RMS error of layer {index}'s measured sums, unused: {error:.3g}.")
            sums = sums[-1:]  # The hidden layers' shot noise does not reach the last.
        sources = self.store.frameworks
        engines: set[str] = {sources[c.id] for c in manifest.circuits if c.id in sources}
        if engines and any(map(is_ambiguous, manifest.layouts.values())):
            notes.append(_AMBIGUOUS_ORDER_NOTE)
        if self._jobs.run and self._jobs.finished_shots:
            engines.add(self._jobs.run.provider)
        return build_predictions(
            rows,
            self._source.config,
            sums,
            engine="+".join(sorted(engines)) or "none",
            data_usage=reader.data_usage,
            calibration_usage=reader.calibration_usage,
            notes=notes,
        )


def _has_equal_terms(a: ExportedCircuit, b: ExportedCircuit) -> bool:
    if (a.row, a.terms, a.twirl) != (b.row, b.terms, b.twirl):
        return False
    a_values, b_values = ((*c.factors, *c.offsets, c.reference or 0) for c in (a, b))
    return a_values == b_values or np.allclose(a_values, b_values, rtol=1e-6, atol=1e-12)
