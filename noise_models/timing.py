"""Classification of operations by whether they take device time."""

import cirq

from noise_models.errors import InputError


def is_pulse(op: cirq.Operation) -> bool:
    """Returns whether `op` has the duration and error of one gate; raises if it is composite."""
    gate = op.gate
    if (
        not op.qubits
        or isinstance(
            gate, cirq.ZPowGate | cirq.IdentityGate | cirq.WaitGate | cirq.MeasurementGate
        )
        or (isinstance(gate, cirq.PhasedXZGate) and gate.x_exponent == 0)
        or cirq.VirtualTag() in op.tags
    ):
        return False
    # cirq.has_unitary would refuse symbolic gates, and accept those that only decompose.
    if hasattr(gate, "_unitary_") or hasattr(gate, "_apply_unitary_"):
        if cirq.qid_shape(op) in ((2,), (2, 2)):
            return True
    elif hasattr(gate, "_kraus_") or hasattr(gate, "_mixture_"):
        return False
    name = type(op.untagged).__name__ if gate is None else str(gate).splitlines()[0]
    raise InputError(
        f"{name} on {len(op.qubits)} qubit(s) is not a single one- or two-qubit gate, so it has "
        "no calibration. Compile the circuit for the device, or apply cirq.decompose."
    )
