"""Synthesis of a constant two-qubit gate from the native entangler and local (one-qubit) gates.

Clifford local gates are preferred, because they merge with a symbolic rotation into one pulse.
The fallback, Cirq's numerical synthesis, produces arbitrary local gates.
"""

import functools
from collections.abc import Callable, Sequence

import cirq
import numpy as np

from resource_estimator.compiler.synthesis.rotations import Rotation
from resource_estimator.gates import TwoQubitGate

type Unitary = bytes  # A 4x4 complex matrix, serialized for fast comparison and hashing.
type LocalLayers = tuple[tuple[Rotation, Rotation], ...]  # One entangler between adjacent layers.

TOLERANCE = 1e-12
_QUBITS = tuple(cirq.LineQubit.range(2))
_SWAP = cirq.unitary(cirq.SWAP)
_MAGIC = np.array([[1, 0, 0, 1j], [0, 1j, 1, 0], [0, 1j, -1, 0], [1, 0, 0, -1j]]) / np.sqrt(2)
_PAIRINGS = [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0]
_ISWAP_GATES = TwoQubitGate.ISWAP, TwoQubitGate.SQRT_ISWAP  # All others are locally a CNOT.


def kron(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`np.kron` for 2x2 matrices, ten times faster."""
    return (first[:, None, :, None] * second[None, :, None, :]).reshape(4, 4)


def serialize_unitary(matrix: np.ndarray) -> Unitary:
    return np.asarray(matrix, complex).tobytes()


def deserialize_unitary(unitary: Unitary) -> np.ndarray:
    return np.frombuffer(unitary, complex).reshape(4, 4)


SWAP = serialize_unitary(_SWAP)


@functools.lru_cache(maxsize=1024)
def append_swap(unitary: Unitary) -> Unitary:
    return serialize_unitary(_SWAP @ deserialize_unitary(unitary))


@functools.lru_cache(maxsize=1024)
def reverse_qubits(unitary: Unitary) -> Unitary:
    return serialize_unitary(_SWAP @ deserialize_unitary(unitary) @ _SWAP)


@functools.lru_cache(maxsize=4096)
def count_entanglers(unitary: Unitary, entangler: TwoQubitGate) -> int:
    if entangler in _ISWAP_GATES:
        return len(synthesize_unitary(unitary, entangler)) - 1
    # The spectrum determines the CNOT count (Shende, Bullock and Markov, 2004).
    matrix = deserialize_unitary(unitary)
    spectrum = np.linalg.eigvals(_compute_magic_square(matrix)) / np.sqrt(np.linalg.det(matrix))
    distances = np.abs(spectrum[:, None] - spectrum.conj())
    if distances.max() < TOLERANCE:
        return 0
    if any(distances[range(4), pairing].max() < TOLERANCE for pairing in _PAIRINGS):
        return 1 if np.abs(spectrum.real).max() < TOLERANCE else 2
    return 3


@functools.lru_cache(maxsize=4096)
def synthesize_unitary(unitary: Unitary, entangler: TwoQubitGate) -> LocalLayers:
    target = deserialize_unitary(unitary)
    if layers := _match_template(target, entangler):
        return layers
    layers = _match_template(target @ cirq.unitary(entangler.gate).conj().T, entangler)
    if layers and (
        entangler in _ISWAP_GATES or len(layers) <= count_entanglers(unitary, entangler)
    ):
        return ((Rotation(), Rotation()), *layers)
    return _synthesize_numerically(target, entangler)


def _match_template(target: np.ndarray, entangler: TwoQubitGate) -> LocalLayers | None:
    templates, invariants = _build_templates(entangler)
    matches = np.flatnonzero(np.abs(invariants - _compute_invariants(target)).max(axis=-1) < 1e-9)
    if not matches.size:
        return None
    index = matches[0]
    if index == 0:
        return (factor_local_gate(target),) if _is_local(target) else None
    if (outer := _solve_outer_layers(target, templates[index])) is None:
        return None
    middle = [factor_local_gate(_list_local_cliffords()[index - 2])] if index > 1 else []
    return (outer[0], *middle, outer[1])


@functools.cache
def _build_templates(entangler: TwoQubitGate) -> tuple[np.ndarray, np.ndarray]:
    """Returns I, E and E C E for entangler E and each local Clifford C, and their invariants."""
    gate = cirq.unitary(entangler.gate)
    templates = np.concatenate([[np.eye(4), gate], gate @ _list_local_cliffords() @ gate])
    return templates, _compute_invariants(templates)


@functools.cache
def _list_local_cliffords() -> np.ndarray:
    """Returns all 576 products of two one-qubit Cliffords, in ascending order of cost."""
    pulses = [Rotation.from_axis("y", angle) for angle in (0, 0.5, -0.5, 1)]
    pulses += [Rotation.from_axis("x", angle) for angle in (0.5, -0.5)]
    z_rotations = [Rotation.from_axis("z", angle) for angle in (0, 1, 0.5, -0.5)]
    cliffords = [pulse.compose_with(z).to_matrix() for z in z_rotations for pulse in pulses]
    products = np.einsum("aij,bkl->abikjl", cliffords, cliffords).reshape(-1, 4, 4)
    return products[np.argsort(_compute_costs(products), kind="stable")]


def _compute_costs(local_gates: np.ndarray) -> np.ndarray:
    """Ranks by pulse count, then real before complex, then by distance from the identity."""
    column = np.abs(local_gates[:, :, 0]) > 1e-9
    pulse_count = 1 * column[:, [1, 3]].any(axis=1) + column[:, [2, 3]].any(axis=1)
    is_real = np.abs((local_gates**2).sum(axis=(1, 2))) > 4 - 1e-9
    return 10 * pulse_count + ~is_real - np.abs(np.einsum("nii", local_gates)).round(6) / 10


def _compute_magic_square(gates: np.ndarray) -> np.ndarray:
    in_magic_basis = _MAGIC.conj().T @ gates @ _MAGIC
    return in_magic_basis.swapaxes(-1, -2) @ in_magic_basis


def _compute_invariants(gates: np.ndarray) -> np.ndarray:
    """Returns Makhlin's invariants, which are equal for locally equivalent gates."""
    square = _compute_magic_square(gates)
    traces = [np.einsum("...ii", square) ** 2, np.einsum("...ij,...ji", square, square)]
    return np.stack(traces, axis=-1) / np.linalg.det(gates)[..., None]


def _solve_outer_layers(target: np.ndarray, template: np.ndarray) -> LocalLayers | None:
    """Finds local gates such that `target = suffix @ template @ prefix`."""

    def try_prefixes(prefixes: np.ndarray) -> LocalLayers | None:
        suffixes = target @ (template @ prefixes).conj().swapaxes(1, 2)
        # The first column of a local gate is a product state, which is a much cheaper test.
        column = suffixes[:, :, 0].T
        valid = np.flatnonzero(np.abs(column[0] * column[3] - column[1] * column[2]) < 1e-9)
        if not (valid := valid[_is_local(suffixes[valid])]).size:
            return None
        best = valid[np.argmin(_compute_costs(prefixes[valid]) + _compute_costs(suffixes[valid]))]
        return factor_local_gate(prefixes[best]), factor_local_gate(suffixes[best])

    def compute_kak_prefix(gate: np.ndarray) -> np.ndarray:
        return np.kron(*cirq.kak_decomposition(gate).single_qubit_operations_before)

    if layers := try_prefixes(_list_local_cliffords()):
        return layers
    return try_prefixes((compute_kak_prefix(template).conj().T @ compute_kak_prefix(target))[None])


def _is_local(gates: np.ndarray) -> np.ndarray:
    by_qubit = gates.reshape(-1, 2, 2, 2, 2).swapaxes(2, 3).reshape(gates.shape)
    return np.linalg.svd(by_qubit, compute_uv=False)[..., 1] < TOLERANCE


def factor_local_gate(local_gate: np.ndarray) -> tuple[Rotation, Rotation]:
    _, first, second = cirq.kron_factor_4x4_to_2x2s(local_gate)
    return Rotation.from_matrix(first), Rotation.from_matrix(second)


def _synthesize_numerically(target: np.ndarray, entangler: TwoQubitGate) -> LocalLayers:
    """Tries several `atol` values: Cirq loses precision about `atol` away from a special gate."""
    to_cz = cirq.two_qubit_matrix_to_cz_operations
    methods: list[Callable[..., Sequence[cirq.Operation]]] = [
        functools.partial(to_cz, allow_partial_czs=False, clean_operations=False, atol=atol)
        for atol in (1e-12, 1e-8, 1e-10, 1e-6, 1e-14)
    ]
    if entangler is TwoQubitGate.SQRT_ISWAP:
        methods.insert(0, cirq.two_qubit_matrix_to_sqrt_iswap_operations)
    attempts, gate = [], cirq.unitary(entangler.gate)
    for method in methods:
        layers = _collect_layers(method(*_QUBITS, target), entangler)
        matrices = [kron(on_a.to_matrix(), on_b.to_matrix()) for on_a, on_b in layers]
        product = functools.reduce(lambda earlier, later: later @ gate @ earlier, matrices)
        attempts.append((np.abs(product * np.vdot(product, target) / 4 - target).max(), layers))
        if attempts[-1][0] < TOLERANCE:
            break
    return min(attempts, key=lambda attempt: attempt[0])[1]


def _collect_layers(ops: Sequence[cirq.Operation], entangler: TwoQubitGate) -> LocalLayers:
    layers = [(Rotation(), Rotation())]
    for op in ops:
        matrix = cirq.unitary(op)
        if len(op.qubits) == 2:  # CZ and sqrt-iSWAP are symmetric, so qubit order is irrelevant.
            first, *remaining = synthesize_unitary(serialize_unitary(matrix), entangler)
        else:
            rotation, remaining = Rotation.from_matrix(matrix), []
            first = (rotation, Rotation()) if op.qubits == _QUBITS[:1] else (Rotation(), rotation)
        on_a, on_b = map(Rotation.compose_with, layers.pop(), first, strict=True)
        layers += [(on_a, on_b), *remaining]
    return tuple(layers)
