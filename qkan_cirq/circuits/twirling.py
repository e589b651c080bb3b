"""Pauli twirling of a compiled circuit, with the twirls as values of its one-qubit angles.

Each run of one-qubit gates between two entanglers becomes one general rotation, which absorbs the
Paulis on both sides of it. Twirls come in pairs. The second is the complex conjugate of the first:
it has the same ideal probabilities, but reverses every coherent error with a real Hamiltonian (Z,
ZZ, XX + YY), so that their odd orders cancel. It also flips the complementary set of measured bits.

Cirq's gauge transformers add a layer of pulses on each side of a gate, and cannot reverse the ZZ
error of a square root of iSWAP, which is the largest.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import cirq
import numpy as np
import sympy
from numpy.typing import NDArray

from noise_models.parameter_table import AngleTable
from qkan_cirq.arrays import Floats
from resource_estimator.compiler.pipeline import CompiledCircuit, compile_for

type _Matrices = NDArray[np.complex128]
type _RunPair = tuple[int, ...]

_PAULIS = np.array([cirq.unitary(pauli) for pauli in (cirq.I, cirq.Z, cirq.X, cirq.Y)])
_PAULI_PAIRS = np.array(list(itertools.product(_PAULIS, repeat=2)))
_PAULI_PRODUCTS = np.array([np.kron(*pair) for pair in _PAULI_PAIRS])
_QUATERNION_BASIS = _PAULIS * np.array([1, -1j, -1j, -1j])[:, None, None]


class _Gauges(NamedTuple):
    """One-qubit gates `[gauge, qubit, 2, 2]` around a two-qubit gate, which leave it unchanged."""

    before: _Matrices
    after: _Matrices


class TwirledCircuit:
    """Maps the values of a compiled circuit's `symbols` to the angles of `twirl_count` twirls.

    Attributes:
        flips: `[twirl, key]`, the mask of the bits that each twirl inverts before measurement.
    """

    def __init__(
        self,
        compiled: CompiledCircuit,
        symbols: Sequence[sympy.Symbol],
        measured_qubits: Sequence[Sequence[cirq.Qid]],
        twirl_count: int,
    ) -> None:
        runs, self._entanglers = _split_runs(compiled)
        # Each qubit's runs are consecutive, so run `i + 1` follows the entangler after run `i`.
        gates = [gate for qubit_runs in runs.values() for run in qubit_runs for gate in run]
        lengths = np.array([len(run) for qubit_runs in runs.values() for run in qubit_runs])
        self._table = AngleTable((a for gate in gates for a in _get_zxz_angles(gate)), symbols)
        self._starts, self._lengths = lengths.cumsum() - lengths, lengths
        self._compiled = compiled
        ends = itertools.accumulate(map(len, runs.values()))
        self._last_runs = {qubit: end - 1 for qubit, end in zip(runs, ends, strict=True)}
        self._sample_twirls(measured_qubits, len(symbols), twirl_count)

    @property
    def symbol_count(self) -> int:
        return 3 * len(self._lengths)

    def compile_template(self, symbols: Sequence[sympy.Symbol]) -> CompiledCircuit:
        """Returns the circuit on the same qubits, whose `symbols` take `compute_angles`."""

        def build_run(qubit: cirq.Qid, index: int) -> Iterator[cirq.Operation]:
            angles = symbols[3 * index : 3 * index + 3]
            for gate, angle in zip((cirq.rz, cirq.rx, cirq.rz), angles, strict=True):
                yield gate(angle).on(qubit)

        source = self._compiled
        operations: list[cirq.OP_TREE] = [
            [list(map(build_run, op.qubits, indices, strict=True)), op]
            for indices, op in self._entanglers.items()
        ]
        operations.append(list(itertools.starmap(build_run, self._last_runs.items())))
        circuit = cirq.FrozenCircuit(operations, source.circuit[-1])
        twirled = compile_for(source.device, circuit, keep_qubits=True)
        resources = attrs.evolve(twirled.resources, cnots=source.resources.cnots)
        return attrs.evolve(source, circuit=twirled.circuit, resources=resources)

    def compute_angles(self, values: Floats, twirls: slice) -> Floats:
        """Maps `values[circuit, symbol]` to radians `[circuit, twirl, symbol]`."""
        quaternions = _to_quaternions(self._evaluate_runs(values)).transpose(1, 2, 0)
        w, z, x, y = (self._maps[twirls] @ quaternions).transpose(2, 3, 0, 1)
        total, difference = np.arctan2(z, w), np.arctan2(y, x)
        pulse = 2 * np.arctan2(np.sqrt(x**2 + y**2), np.sqrt(w**2 + z**2))
        angles = np.stack([total - difference, pulse, total + difference], axis=-1)
        return angles.reshape(len(values), -1, self.symbol_count)

    def _evaluate_runs(self, values: Floats) -> _Matrices:
        """Returns the special unitaries `[circuit, run, 2, 2]`."""
        gates = _build_zxz_matrices(self._table.evaluate(values).reshape(len(values), -1, 3))
        runs = np.tile(_PAULIS[0], (len(values), len(self._lengths), 1, 1))
        for position in range(self._lengths.max()):
            mask = self._lengths > position
            gate = gates[:, self._starts[mask] + position]
            runs[:, mask] = gate @ runs[:, mask] if position else gate
        return runs

    def _sample_twirls(
        self, measured_qubits: Sequence[Sequence[cirq.Qid]], symbol_count: int, twirl_count: int
    ) -> None:
        rng, pair_count = np.random.default_rng(0), twirl_count // 2
        # A twirl replaces the run U by `left @ U @ right`.
        left, right = np.tile(_PAULIS[0], (2, pair_count, 2, len(self._lengths), 1, 1))
        entangler = cirq.unitary(self._compiled.device.gates.two_qubit.gate)
        probes = self._evaluate_runs(rng.normal(size=(2, symbol_count)))
        for before, after, gauges in self._list_blocks(entangler, probes):
            indices = _sample_stratified(len(gauges.before), pair_count, rng)
            left[:, 0, before], right[:, 0, after] = gauges.before[indices], gauges.after[indices]

        left[:, 1], right[:, 1] = left[:, 0].conj(), right[:, 0].conj()
        runs = np.array(list(self._entanglers), dtype=np.intp).reshape(-1, 2)
        images = _match_paulis(entangler.conj() @ _PAULI_PRODUCTS @ entangler.conj().T)
        index = np.flatnonzero(images >= 0)[0]  # These Paulis turn the gate into its conjugate.
        left[:, 1, runs] = _PAULI_PAIRS[index] @ left[:, 1, runs]
        right[:, 1, runs + 1] = right[:, 1, runs + 1] @ _PAULI_PAIRS[images[index]]

        runs = np.array([[self._last_runs[qubit] for qubit in key] for key in measured_qubits])
        bits = rng.integers(2, size=(pair_count, 1, *runs.shape))
        # Counts in reversed bit order must differ, even if there are only two bits.
        bits[0, 0] = (np.arange(runs.size) % 2).reshape(runs.shape)
        bits = bits ^ np.arange(2)[:, None, None]
        left[:, :, runs] = _PAULIS[2 * bits] @ left[:, :, runs]
        self.flips = bits.reshape(twirl_count, *runs.shape) @ 2 ** np.arange(runs.shape[1])[::-1]

        # The replacement is linear in U's quaternion: `[twirl, run, 4, 4]`.
        left /= np.sqrt(np.linalg.det(left @ right))[..., None, None]
        bases = np.stack([_QUATERNION_BASIS, _QUATERNION_BASIS.conj()])[:, None]
        maps = _to_quaternions(left[..., None, :, :] @ bases @ right[..., None, :, :])
        self._maps = maps.reshape(twirl_count, -1, 4, 4).swapaxes(-1, -2)

    def _list_blocks(
        self, entangler: _Matrices, probes: _Matrices
    ) -> Iterator[tuple[list[int], list[int], _Gauges]]:
        """Yields the runs before and after each block, and its gauges.

        Only a Clifford gate, up to one-qubit gates, admits all 16 Paulis. So an entangler that is
        not one forms a block with its successors on the same pair, if their product is.
        """
        is_constant = np.abs(probes[0] - probes[1]).max(axis=(1, 2)) < 1e-12
        single, merged = _find_gauges(entangler.tobytes()), set()
        for before in self._entanglers:
            if frozenset(before) in merged:
                continue
            after, unitary, gauges = [i + 1 for i in before], entangler, single
            members: list[frozenset[int]] = []
            while len(gauges.before) < len(_PAULI_PAIRS):
                is_adjacent = {tuple(after), tuple(after[::-1])} & self._entanglers.keys()
                if not (is_adjacent and is_constant[after].all()):
                    after, gauges, members = [i + 1 for i in before], single, []
                    break
                unitary = entangler @ np.kron(*probes[0, after]) @ unitary  # It is symmetric.
                members.append(frozenset(after))
                after, gauges = [i + 1 for i in after], _find_gauges(unitary.tobytes())
            merged.update(members)
            yield list(before), after, gauges


def _split_runs(
    compiled: CompiledCircuit,
) -> tuple[dict[cirq.Qid, list[list[cirq.Gate]]], dict[_RunPair, cirq.Operation]]:
    """Returns each qubit's runs, and the entanglers by the indices of the runs before them."""
    # In the order of the logical qubits, identical registers have identical ranges of runs.
    qubits = [site for _, site in sorted(compiled.placement.items())]
    qubits += sorted(compiled.circuit.all_qubits() - set(qubits))
    runs: dict[cirq.Qid, list[list[cirq.Gate]]] = {qubit: [[]] for qubit in qubits}
    entanglers = []
    for op in compiled.circuit[:-1].all_operations():
        if len(op.qubits) == 1 and op.gate:
            runs[op.qubits[0]][-1].append(op.gate)
            continue
        entanglers.append((op, [len(runs[qubit]) - 1 for qubit in op.qubits]))
        for qubit in op.qubits:
            runs[qubit].append([])
    offsets = itertools.accumulate(map(len, runs.values()), initial=0)
    starts = dict(zip(qubits, offsets, strict=False))
    return runs, {
        tuple(starts[qubit] + i for qubit, i in zip(op.qubits, indices, strict=True)): op
        for op, indices in entanglers
    }


def _get_zxz_angles(gate: cirq.Gate) -> tuple[cirq.TParamVal, ...]:
    """Returns the half turns of a native one-qubit gate, in time order."""
    match gate:
        case cirq.ZPowGate():
            return gate.exponent, 0, 0
        case cirq.XPowGate():
            return 0, gate.exponent, 0
        case cirq.YPowGate():
            return -0.5, gate.exponent, 0.5
        case cirq.PhasedXPowGate():
            return -gate.phase_exponent, gate.exponent, gate.phase_exponent
    assert isinstance(gate, cirq.PhasedXZGate)
    return -gate.axis_phase_exponent, gate.x_exponent, gate.axis_phase_exponent + gate.z_exponent


def _build_zxz_matrices(half_turns: Floats) -> _Matrices:
    first, pulse, last = np.moveaxis(half_turns * (np.pi / 2), -1, 0)
    a = np.cos(pulse) * np.exp(-1j * (first + last))
    b = -1j * np.sin(pulse) * np.exp(1j * (last - first))
    return np.stack([a, -b.conj(), b, a.conj()], axis=-1).reshape(*a.shape, 2, 2)


def _to_quaternions(unitaries: _Matrices) -> Floats:
    """Returns the coordinates `[..., 4]` of special unitaries in `_QUATERNION_BASIS`."""
    a, b = unitaries[..., 0, 0], unitaries[..., 1, 0]
    return np.stack([a.real, -a.imag, -b.imag, b.real], axis=-1)


def _match_paulis(matrices: _Matrices) -> NDArray[np.intp]:
    """Returns the index in `_PAULI_PRODUCTS` of each unitary, up to a phase; -1 if it has none."""
    overlaps = np.abs(np.einsum("mab,pab->mp", matrices, _PAULI_PRODUCTS.conj())) / 4
    return np.where(overlaps.max(axis=1) > 1 - 1e-13, overlaps.argmax(axis=1), -1)


@functools.lru_cache(maxsize=256)
def _find_gauges(unitary: bytes) -> _Gauges:
    """Returns the Paulis that the gate's canonical form maps to Paulis, in the gate's own frame."""
    kak = cirq.kak_decomposition(np.frombuffer(unitary, np.complex128).reshape(4, 4))
    core = cirq.unitary(
        cirq.KakDecomposition(interaction_coefficients=kak.interaction_coefficients)
    )
    images = _match_paulis(core @ _PAULI_PRODUCTS @ core.conj().T)
    before, after = np.array(
        [kak.single_qubit_operations_before, kak.single_qubit_operations_after]
    )
    return _Gauges(
        before.conj().mT @ _PAULI_PAIRS[images >= 0] @ before,
        after @ _PAULI_PAIRS[images[images >= 0]] @ after.conj().mT,
    )


def _sample_stratified(gauge_count: int, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Returns gauge indices in which each qubit takes each of its Paulis equally often."""
    strata = [
        rng.permutation(gauge_count)
        if gauge_count < len(_PAULI_PAIRS)
        else 4 * rng.permutation(4) + rng.permutation(4)
        for _ in range(0, count, 4)
    ]
    return np.resize(np.concatenate(strata), count)
