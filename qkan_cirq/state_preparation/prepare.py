"""The preparation circuit of a single real vector."""

from collections.abc import Sequence

import cirq
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.scheme import Prep
from qkan_cirq.state_preparation.candidates import list_preparation_candidates
from qkan_cirq.state_preparation.normalization import get_min_width, normalized, validate_vector
from resource_estimator.devices.registry import DeviceSpec, load_device


def prepare_state(
    vector: ArrayLike,
    qubits: Sequence[cirq.Qid] | None = None,
    *,
    method: str = "compact",
    device: DeviceSpec = None,
) -> cirq.Circuit:
    """Builds a circuit that maps |0...0> to a zero-padded, normalized vector, including its sign.

    Args:
        vector: Finite real numbers `[amplitude]`, not all zero.
        qubits: Most significant first. Defaults to the fewest line qubits that hold `vector`.
        method: "mottonen", or "compact" for the shortest ansatz that fits to within 1e-11.
            "compact" falls back to Möttönen if no ansatz converges or above 8 qubits.
        device: Device whose couplers and native two-qubit gate determine the gates.

    Returns:
        A circuit on `qubits`, with an identity on each idle one. `resource_estimator.compile_for`
        places it on `device` without swaps.

    Raises:
        InputError: `vector` or `method` is invalid, or `qubits` is too short or has duplicates.
    """
    if str(method).lower() not in Prep:
        raise InputError(f"`method` must be one of {', '.join(Prep)}, got {method!r}.")
    values = validate_vector(vector, "vector")
    min_width = get_min_width(len(values))
    register = list(cirq.LineQubit.range(min_width) if qubits is None else qubits)
    if len(register) < min_width or len(set(register)) < len(register):
        raise InputError(
            f"`qubits` must be at least {min_width} distinct qubits for {len(values)} entries, "
            f"got {register}."
        )

    length = int(values.nonzero()[0][-1]) + 1
    width, target = get_min_width(length), load_device(device)
    states, _ = normalized([values[:length]])
    for candidate in list_preparation_candidates(
        method,
        width,
        coupling=target.graph,
        entangler=target.gates.two_qubit,
        length=length,
        uniform_half=bool((states[0, : 2**width // 2] == states[0, 0]).all()),
    ):
        angles, converged = candidate.fit(states)
        if converged[0]:
            break
    operations = candidate.operations(register[-width:], angles[0].tolist())
    active = {qubit for operation in operations for qubit in operation.qubits}
    return cirq.Circuit(cirq.I.on_each(q for q in register if q not in active), operations)
