"""The hashes of the export format: layout keys, circuit ids and counts digests.

Stored exports depend on every character that is hashed here. The text that resembles Python reprs
is literal, and independent of the names of any class or field.
"""

import hashlib
import re
from collections.abc import Container, Iterable

from qkan_cirq.arrays import Floats
from qkan_cirq.jobs.manifest import Layout, Manifest
from qkan_cirq.readouts.base import ReadoutCircuit
from resource_estimator.interop.native_circuit import Instruction

_CIRCUIT_NAMES = {
    "ancilla": "HadamardTest",
    "ratio": "HadamardTest",
    "all_zero": "InversionTest",
    "swap": "SwapTest",
}


def compute_layout_key(
    layout: Layout,
    instructions: Iterable[Instruction],
    readout: ReadoutCircuit,
    stored_keys: Container[str] = (),
) -> str:
    offset, estimator = "None", layout.estimator.value
    if padding := readout.offset_padding:
        offset = f"Lift(edges={padding.edge_count}, degree={padding.degree}, width={padding.width})"
    statements = ", ".join(
        f"Statement(name={name!r}, angles={tuple(angles)}, qubits={tuple(qubits)})"
        for name, angles, qubits in instructions
    )
    text = (
        f"({_CIRCUIT_NAMES.get(estimator, estimator)}(data_width={readout.data_width}, "
        f"length={readout.length}, uniform={readout.is_uniform}, lift={offset}), [{statements}], "
        f"Layout(estimator=<Estimator.{estimator.upper()}: '{estimator}'>, "
        f"qubits={layout.qubits}, bits={layout.bits}, readout_errors={layout.readout_errors}))"
        f"{layout.flips or ''}"
    )
    # Release 0.1 hashed a vendor's readout error of 0 as an integer.
    head, separator, errors = text.rpartition("readout_errors=")
    integer_text = head + separator + re.sub(r"\b0\.0\b", "0", errors)
    integer_key = _compute_digest([integer_text.encode()], 8)
    return integer_key if integer_key in stored_keys else _compute_digest([text.encode()], 8)


def compute_layer_digest(manifest: Manifest, coefficients: Floats, inputs: Floats) -> str:
    """Returns the suffix of a layer's ids, which rejects the counts of other exports."""
    options = manifest.model_dump_json(include={"mitigate", "scheme", "device"})
    return _compute_digest([coefficients.tobytes(), inputs.tobytes(), options.encode()], 8)


def build_id_format(layer_index: int, row_count: int, execution_count: int, digest: str) -> str:
    """Returns a `%` format string of `(row index, circuit index)`."""
    row_digits, execution_digits = len(str(row_count - 1)), len(str(execution_count - 1))
    return f"l{layer_index}-r%0{row_digits}d-c%0{execution_digits}d-{digest}"


def format_calibration_id(layout_key: str, index: int) -> str:
    return f"calibration-{layout_key}-{index:02}"


def compute_counts_digest(histograms: Iterable[str]) -> str:
    return _compute_digest((f"{histogram};".encode() for histogram in histograms), 16)


def _compute_digest(parts: Iterable[bytes], digit_count: int) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:digit_count]
