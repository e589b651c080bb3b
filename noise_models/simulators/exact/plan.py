"""Layout of a fused circuit as the flat tables that the kernel reads."""

import functools
from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from noise_models.simulators.exact import kernel
from noise_models.simulators.exact.fusion import Block, Chain, fuse_instructions
from noise_models.simulators.exact.multiplexers import Multiplexer, fuse_multiplexers
from noise_models.simulators.exact.representations import AMPLITUDES, PAULIS, Representation
from noise_models.simulators.lowering import IZ_TO_OUTCOMES, Instruction, Matrix, Rotation

type Axes = tuple[tuple[int, int], ...]  # (stride, length), outermost first.

_MEASURE_PAULIS = np.pad(IZ_TO_OUTCOMES, (0, 2))
_MARGINALIZE = np.array([[1.0, 1.0], [0.0, 0.0]])
_ZERO_TOLERANCE = 1e-15
_MULTIPLICATIONS_PER_ENTRY = {
    kernel.ONE_QUBIT: 0,
    kernel.SQUARE: 1,
    kernel.PAULI_PERMUTATION: 1,
    kernel.PAULI_PARITY: 8,
    kernel.PAULI_DENSE: 16,
    kernel.AMPLITUDE_PERMUTATION: 1,
    kernel.AMPLITUDE_DENSE: 8,
    kernel.MULTIPLEXED_RY: 2,
}
_MULTIPLICATIONS_PER_CHAIN_ENTRY = 4
_MULTIPLICATIONS_PER_ROTATION = 150
_LOAD_AND_STORE_IN_MULTIPLICATIONS = 5


@attrs.frozen(kw_only=True, eq=False)
class Plan:
    """The part of a register's simulation that is independent of angles."""

    representation: Representation
    block_count: int
    tables: tuple[NDArray, ...]  # Steps, offsets, constants, and two tables of outcome offsets.
    rotations: Sequence[Rotation]
    multiplexed: Sequence[slice]  # The `rotations` whose angles need a Walsh-Hadamard transform.
    state_size: int
    multiplication_count: int  # Estimated cost of one run, including memory accesses.


def build_plan(
    instructions: Sequence[Instruction],
    qubit_count: int,
    measured: Sequence[int],
    representation: Representation,
    confusions: Mapping[int, Matrix],
) -> Plan:
    """A qubit enters the state at its first block and, if noisy, is reduced after its last."""
    blocks, trailing_chains = fuse_instructions(instructions, qubit_count, representation)
    builder = _PlanBuilder(representation, qubit_count)
    fused = list(fuse_multiplexers(blocks) if representation is AMPLITUDES else blocks)
    last_block = {qubit: block for block in fused for qubit in block.qubits}

    def finalize_qubit(qubit: int) -> None:
        chain = trailing_chains[qubit]
        if representation is PAULIS:
            chain.append_matrix(_MEASURE_PAULIS)
        if qubit in measured:
            builder.add_chain(qubit, chain)
        if representation is PAULIS:
            builder.lengths[qubit] = 2 if qubit in measured else 1

    for qubit in range(qubit_count):
        if qubit not in last_block:
            finalize_qubit(qubit)
    for block in fused:
        if isinstance(block, Multiplexer):
            builder.add_multiplexer(block)
        else:
            builder.add_block(block)
        for qubit in block.qubits:
            if last_block[qubit] is block:
                finalize_qubit(qubit)
    if representation is AMPLITUDES:
        builder.add_step(kernel.SQUARE, qubits=(), chains=())
        for qubit in range(qubit_count):
            if qubit not in measured and qubit in last_block:
                builder.add_bit_matrix(qubit, _MARGINALIZE)
                builder.lengths[qubit] = 1
        for qubit, confusion in sorted(confusions.items()):
            builder.add_bit_matrix(qubit, confusion)
    return builder.build_plan(measured, len(blocks))


class _PlanBuilder:
    """Accumulates the tables, and tracks the active length of each qubit's axis."""

    def __init__(self, representation: Representation, qubit_count: int) -> None:
        self._representation = representation
        self.lengths = [1] * qubit_count
        self._strides = [representation.part_count]
        for _ in range(qubit_count):
            # Power-of-two strides would map a whole group to one cache set.
            stride = self._strides[-1] * representation.axis_length
            self._strides.append(stride + (stride >= 64))
        self._steps: list[tuple] = []
        self._constants: list[Matrix] = []
        self._constant_count = 0
        self._offsets: list[NDArray[np.int64]] = []
        self._offset_count = 0
        self._spans: dict[tuple[Axes, bytes], tuple[int, int]] = {}
        self._rotations: list[Rotation] = []
        self._multiplexed: list[slice] = []
        self._multiplication_count = 0

    def add_chain(self, qubit: int, chain: Chain) -> None:
        self.add_step(kernel.ONE_QUBIT, (qubit,), (chain,))

    def add_bit_matrix(self, qubit: int, matrix: Matrix) -> None:
        """Adds a 2 x 2 matrix on one bit of the probabilities, after the SQUARE step."""
        self.add_chain(qubit, Chain([np.kron(matrix, np.eye(2)).astype(np.float64)]))

    def add_block(self, block: Block) -> None:
        matrix, chains = block.matrix, list[Chain | None](block.chains)
        kind, coefficients, targets = _select_step_kind(matrix)
        for position, chain in enumerate(block.chains):
            if chain.rotations:
                continue
            if chain.is_identity:
                chains[position] = None
                continue
            # A constant chain, such as idle relaxation, is absorbed if sparsity is preserved.
            product = matrix.dot(self._representation.embed_in_pair(chain.matrices[0], position))
            if (sparse := _select_step_kind(product))[0] <= kind:
                matrix, chains[position], (kind, coefficients, targets) = product, None, sparse
        self.add_step(kind, block.qubits, chains, self._add_constants([coefficients]), targets)

    def add_multiplexer(self, run: Multiplexer) -> None:
        for qubit, chain in run.leading_chains.items():
            if not chain.is_identity:
                self.add_chain(qubit, chain)
        self.add_step(kernel.MULTIPLEXED_RY, (run.target,), (), controls=run.controls[::-1])
        start = len(self._rotations)
        self._rotations += run.list_rotations()
        self._multiplexed.append(slice(start, len(self._rotations)))
        self._multiplication_count += _MULTIPLICATIONS_PER_ROTATION << len(run.controls)

    def add_step(
        self,
        kind: int,
        qubits: Sequence[int],
        chains: Sequence[Chain | None],
        coefficients: int = 0,
        targets: bytes = b"",
        controls: Sequence[int] = (),
    ) -> None:
        for qubit in qubits:
            self.lengths[qubit] = self._representation.axis_length
        group = (*self._get_axes(qubits), (1, self._representation.part_count))
        others = [q for q, length in enumerate(self.lengths) if length > 1 and q not in qubits]
        free_axes = self._get_axes([q for q in others[::-1] if q not in controls])
        axes = (self._get_axes(controls), free_axes) if controls else _split_axes(free_axes)
        outer, inner = map(self._intern_offsets, axes)
        matrices, first_rotations, rotation_counts = [-1, -1], [len(self._rotations), 0], [0, 0]
        per_entry = _MULTIPLICATIONS_PER_ENTRY[kind] + _LOAD_AND_STORE_IN_MULTIPLICATIONS
        for position, chain in enumerate(chains):
            if chain is not None:
                matrices[position] = self._add_constants(chain.matrices)
                first_rotations[position] = len(self._rotations)
                rotation_counts[position] = len(chain.rotations)
                self._rotations += chain.rotations
                self._multiplication_count += _MULTIPLICATIONS_PER_ROTATION * len(chain.rotations)
                per_entry += _MULTIPLICATIONS_PER_CHAIN_ENTRY
        reads, writes = self._intern_offsets(group), self._intern_offsets(group, targets)
        entries = (outer[1] - outer[0]) * (inner[1] - inner[0]) * (reads[1] - reads[0])
        self._multiplication_count += entries * per_entry
        header = (kind, reads[0], writes[0], coefficients, outer, inner)
        self._steps.append((*header, matrices, first_rotations, rotation_counts))

    def build_plan(self, measured: Sequence[int], block_count: int) -> Plan:
        return Plan(
            representation=self._representation,
            block_count=block_count,
            tables=(
                np.array(self._steps, dtype=kernel.STEP),
                np.concatenate(self._offsets),
                np.concatenate(self._constants, axis=None),
                *map(_compute_offsets, _split_axes(self._get_axes(measured))),
            ),
            rotations=self._rotations,
            multiplexed=self._multiplexed,
            state_size=self._strides[-1],
            multiplication_count=self._multiplication_count,
        )

    def _get_axes(self, qubits: Sequence[int]) -> Axes:
        return tuple([(self._strides[qubit], self.lengths[qubit]) for qubit in qubits])

    def _add_constants(self, arrays: Sequence[Matrix]) -> int:
        start = self._constant_count
        self._constants += arrays
        self._constant_count += len(arrays) * arrays[0].size
        return start

    def _intern_offsets(self, axes: Axes, order: bytes = b"") -> tuple[int, int]:
        """Returns the range of the offset table that lists all entries of `axes`."""
        if (axes, order) not in self._spans:
            offsets = _compute_offsets(axes)[list(order) or slice(None)]
            self._spans[axes, order] = self._offset_count, self._offset_count + len(offsets)
            self._offsets.append(offsets)
            self._offset_count += len(offsets)
        return self._spans[axes, order]


def _split_axes(axes: Axes) -> tuple[Axes, Axes]:
    """Two short offset tables replace one that would be as large as the state."""
    return axes[: len(axes) // 2], axes[len(axes) // 2 :]


def _compute_offsets(axes: Axes) -> NDArray[np.int64]:
    offsets = np.zeros(1, dtype=np.int64)
    for stride, length in axes:
        offsets = np.add.outer(offsets, stride * np.arange(length)).ravel()
    return offsets


def _select_step_kind(matrix: Matrix) -> tuple[int, Matrix, bytes]:
    """Returns the cheapest step kind for `matrix`, its coefficients and its row permutation."""
    pattern = (abs(matrix) > _ZERO_TOLERANCE).tobytes()
    kind, entries, targets = _classify_pattern(pattern, len(matrix))
    return kind, matrix.take(entries), targets


@functools.lru_cache(maxsize=1024)
def _classify_pattern(pattern: bytes, size: int) -> tuple[int, NDArray[np.intp], bytes]:
    nonzero = np.frombuffer(pattern, dtype=bool).reshape(size, size)
    is_pauli = size == PAULIS.pair_size
    if (nonzero.sum(axis=0) == 1).all() and (nonzero.sum(axis=1) == 1).all():
        rows = nonzero.argmax(axis=0)
        kind = kernel.PAULI_PERMUTATION if is_pauli else kernel.AMPLITUDE_PERMUTATION
        return kind, rows * size + np.arange(size), bytes(rows.tolist())
    if is_pauli and not nonzero[~kernel.PARITY_MASK].any():
        return kernel.PAULI_PARITY, np.flatnonzero(kernel.PARITY_MASK), b""
    return kernel.PAULI_DENSE if is_pauli else kernel.AMPLITUDE_DENSE, np.arange(size**2), b""
