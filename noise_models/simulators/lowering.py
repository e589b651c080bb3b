"""Lowering of a register to constant one- and two-qubit channels and symbolic Z rotations."""

import functools
import math
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import cirq
import numpy as np
import sympy
from numpy.typing import ArrayLike, NDArray

from noise_models.errors import InputError
from noise_models.simulators.partitioning import Register

type Matrix = NDArray[np.float64]

# Z comes second so that a Z rotation mixes the last two entries, as it does for amplitudes.
_PAULIS = np.array([cirq.unitary(pauli) for pauli in (cirq.I, cirq.Z, cirq.X, cirq.Y)])
_PAULI_BASES = {2: _PAULIS, 4: np.array([np.kron(a, b) for a in _PAULIS for b in _PAULIS])}
_IXYZ = np.array([0, 2, 3, 1])
_CIRQ_ORDERS = {1: _IXYZ, 2: np.add.outer(4 * _IXYZ, _IXYZ).ravel()}
# From the expectations of I and Z to the probabilities of 0 and 1.
IZ_TO_OUTCOMES = np.array([[0.5, 0.5], [0.5, -0.5]])


class Channel:
    """A constant gate or channel, with a real matrix for each state representation."""

    def __init__(self, kraus: ArrayLike) -> None:
        operators = np.asarray(kraus, dtype=np.complex128)
        self.kraus = operators[operators.any(axis=(1, 2))]
        self.is_unitary = len(self.kraus) == 1

    @functools.cached_property
    def pauli_matrix(self) -> Matrix:
        """The Pauli transfer matrix, in the order I, Z, X, Y."""
        size = self.kraus.shape[1]
        basis = _PAULI_BASES[size].reshape(size**2, size**2)
        superoperator = np.einsum("kac,kbd->abcd", self.kraus, self.kraus.conj())
        return (basis.conj() @ superoperator.reshape(basis.shape) @ basis.T).real / size

    @functools.cached_property
    def amplitude_matrix(self) -> Matrix:
        """The unitary as a real matrix on interleaved real and imaginary parts."""
        (unitary,) = self.kraus
        matrix = np.empty((2 * len(unitary), 2 * len(unitary)))
        matrix[::2, ::2] = matrix[1::2, 1::2] = unitary.real
        matrix[1::2, ::2], matrix[::2, 1::2] = unitary.imag, -unitary.imag
        return matrix

    def is_trace_preserving(self) -> bool:
        total = np.einsum("kab,kac->bc", self.kraus.conj(), self.kraus)
        return bool(abs(total - np.eye(len(total))).max() < 1e-6)


class Rotation(NamedTuple):
    """`cirq.Z ** (scale * exponent)`. `scale` is separate because sympy products are slow."""

    exponent: sympy.Expr
    scale: float = 1.0


type Action = Channel | Rotation
type Instruction = tuple[Action, tuple[int, ...]]

_H, _CNOT = Channel([cirq.unitary(cirq.H)]), Channel([cirq.unitary(cirq.CNOT)])


def lower_register(register: Register) -> list[Instruction]:
    """Returns each action with the indices of its qubits in `register.qubits`."""
    index_of = {qubit: index for index, qubit in enumerate(register.qubits)}
    return [
        (action, tuple([index_of[qubit] for qubit in qubits]))
        for op in register.operations
        for action, qubits in _lower_operation(op)
    ]


def _lower_operation(op: cirq.Operation) -> Iterator[tuple[Action, Sequence[cirq.Qid]]]:
    gate, qubits = op.gate, op.qubits
    if not qubits or isinstance(gate, cirq.WaitGate | cirq.IdentityGate):
        return
    if gate is not None and len(qubits) <= 2 and (rotations := _lower_symbolic_gate(gate)):
        yield from ((action, [qubits[i] for i in indices]) for action, indices in rotations)
    elif gate is not None and len(qubits) <= 2 and (channel := _get_channel(gate)):
        yield channel, qubits
    else:
        parts = cirq.decompose_once(op, None)
        if parts is None or any(q not in qubits for part in parts for q in part.qubits):
            raise InputError(
                f"The engines cannot run {op}. They support one- and two-qubit gates and "
                "channels, and gates that decompose into those without ancillas."
            )
        for part in parts:
            yield from _lower_operation(part)


def _lower_symbolic_gate(gate: cirq.Gate) -> Sequence[Instruction]:
    """Lowers a symbolic power of a constant, optionally controlled gate; otherwise empty."""
    if type(gate) is cirq.PhasedXZGate and cirq.is_parameterized(gate):
        # Fast path: Cirq's decomposition of this common gate would dominate the compile time.
        x, z, axis = gate.x_exponent, gate.z_exponent, gate.axis_phase_exponent
        x_power = [_H, *_lower_z_power(x), _H]
        actions = [*_lower_z_power(axis, -1.0), *x_power, *_lower_z_power(axis + z)]
        return [(action, (0,)) for action in actions]
    power = gate.sub_gate if isinstance(gate, cirq.ControlledGate) else gate
    if (
        not isinstance(power, cirq.EigenGate)
        or not isinstance(power.exponent, sympy.Expr)
        or cirq.is_parameterized(power._with_exponent(1))
    ):
        return ()
    # The gate is exp(i * pi * exponent * generator).
    generator = sum((phase + power.global_shift) * p for phase, p in power._eigen_components())
    if isinstance(gate, cirq.ControlledGate):
        controls = list(gate.control_values.expand())
        generator = np.kron(np.diag([(0,) in controls, (1,) in controls]), generator)
    return [
        (part if isinstance(part, Channel) else Rotation(power.exponent, part), qubits)
        for part, qubits in _diagonalize_generator(np.asarray(generator, np.complex128).tobytes())
    ]


@functools.lru_cache(maxsize=256)
def _diagonalize_generator(generator: bytes) -> Sequence[tuple[Channel | float, tuple[int, ...]]]:
    """Returns basis changes and, between them, the scales of the Z rotations."""
    entries = np.frombuffer(generator, np.complex128)
    phases, basis = np.linalg.eigh(entries.reshape(math.isqrt(len(entries)), -1))
    to_eigenbasis, from_eigenbasis = Channel([basis.conj().T]), Channel([basis])
    if len(phases) == 2:
        return [(to_eigenbasis, (0,)), (phases[1] - phases[0], (0,)), (from_eigenbasis, (0,))]
    # Up to a constant, any phase on two bits is a weighted sum of a, b and (a xor b).
    a, b, xor = np.array([[-1, -1, 1, 1], [-1, 1, -1, 1], [-1, 1, 1, -1]]) @ phases / 2
    parity = [(_CNOT, (0, 1)), (xor, (1,)), (_CNOT, (0, 1))]
    return [(to_eigenbasis, (0, 1)), (a, (0,)), (b, (1,)), *parity, (from_eigenbasis, (0, 1))]


def _lower_z_power(exponent: cirq.TParamVal, scale: float = 1.0) -> Sequence[Action]:
    if isinstance(exponent, sympy.Expr) and not exponent.is_Number:
        return [Rotation(exponent, scale)]
    phase = _get_channel(cirq.Z ** (scale * float(exponent))) if exponent else None
    return [phase] if phase else []


def _get_channel(gate: cirq.Gate) -> Channel | None:
    return _build_cached_channel(gate) if isinstance(gate, Hashable) else _build_channel(gate)


def _build_channel(gate: cirq.Gate) -> Channel | None:
    if type(gate) is cirq.DepolarizingChannel:  # Cirq takes a millisecond to list its operators.
        paulis = _PAULI_BASES[2**gate.n_qubits]
        probabilities = np.full(len(paulis), gate.p / (len(paulis) - 1))
        probabilities[0] = 1 - gate.p
        return Channel(np.sqrt(probabilities)[:, None, None] * paulis[_CIRQ_ORDERS[gate.n_qubits]])
    kraus = None if cirq.is_parameterized(gate) else cirq.kraus(gate, None)
    if kraus is None:
        return None
    channel = Channel(kraus)
    if not channel.is_trace_preserving():
        raise InputError(
            f"{gate} does not preserve total probability. Its angles must be finite, and "
            "its Kraus operators complete."
        )
    return channel


_build_cached_channel = functools.lru_cache(maxsize=1 << 13)(_build_channel)
