"""Fusion of a long run of RY and CZ gates on one target into a single pass over the state.

A CZ negates the angle of each later RY where its control is 1. So the run equals one RY whose
angle depends on the controls' bits, followed by the CZs that do not cancel. The angles for all
bit patterns are a Walsh-Hadamard transform. Preparing a state of n amplitudes then takes time
proportional to n log n instead of n**2.
"""

import functools
from collections.abc import Iterator, Sequence

import attrs
import cirq
import numpy as np
import sympy

from noise_models.simulators.exact.fusion import IDENTITY, Block, Chain
from noise_models.simulators.lowering import Channel, Rotation

_MIN_ROTATION_COUNT = 64
_MAX_PATTERNS_PER_ROTATION = 8
_TOLERANCE = 1e-14
_CZ = Channel([cirq.unitary(cirq.CZ)]).amplitude_matrix
_NO_ROTATION = Rotation(sympy.S.Zero)


@attrs.define(eq=False)
class Multiplexer:
    """Replaces `block_count` consecutive blocks. Bit i of a mask stands for `controls[i]`.

    Attributes:
        leading_chains: By qubit, what precedes the run.
        rotations: By the mask of the CZs before it, half of each RY's angle.
        mask: The CZs that follow the rotation.
    """

    target: int
    controls: list[int] = attrs.field(factory=list)
    leading_chains: dict[int, Chain] = attrs.field(factory=dict)
    rotations: dict[int, Rotation] = attrs.field(factory=dict)
    mask: int = 0
    block_count: int = 0

    @property
    def qubits(self) -> tuple[int, ...]:
        return self.target, *self.controls

    def list_rotations(self) -> list[Rotation]:
        return [self.rotations.get(mask, _NO_ROTATION) for mask in range(1 << len(self.controls))]

    def list_trailing_blocks(self) -> list[Block]:
        controls = [qubit for bit, qubit in enumerate(self.controls) if self.mask >> bit & 1]
        return [Block((qubit, self.target), [Chain([IDENTITY])] * 2, _CZ) for qubit in controls]

    def absorb_block(self, block: Block) -> bool:
        """Returns False, and changes nothing, if `block` does not continue the run."""
        if self.target not in block.qubits or abs(block.matrix - _CZ).max() > _TOLERANCE:
            return False
        position = block.qubits.index(self.target)
        chain, control = block.chains[position], block.qubits[1 - position]
        if control in self.controls and not block.chains[1 - position].is_identity:
            return False
        if not self.block_count:
            self.leading_chains[self.target] = chain
        elif not chain.is_identity:
            if len(chain.rotations) != 1 or self.mask in self.rotations:
                return False
            if not (sign := _compute_ry_sign(*(matrix.tobytes() for matrix in chain.matrices))):
                return False
            exponent, scale = chain.rotations[0]
            self.rotations[self.mask] = Rotation(exponent, sign * scale / 2)
        if control not in self.controls:
            self.controls.append(control)
            self.leading_chains[control] = block.chains[1 - position]
        self.mask ^= 1 << self.controls.index(control)
        self.block_count += 1
        return True


def fuse_multiplexers(blocks: Sequence[Block]) -> Iterator[Block | Multiplexer]:
    """Takes blocks on amplitudes, and yields an equivalent sequence."""
    start = 0
    while start <= len(blocks) - _MIN_ROTATION_COUNT:
        runs = [_collect_run(target, blocks, start) for target in blocks[start].qubits]
        run = max(runs, key=lambda run: run.block_count)
        stop = start + max(1, run.block_count)
        minimum = max(_MIN_ROTATION_COUNT, 2 ** len(run.controls) // _MAX_PATTERNS_PER_ROTATION)
        if len(run.rotations) >= minimum:
            yield run
            yield from run.list_trailing_blocks()
        else:
            yield from blocks[start:stop]
        start = stop
    yield from blocks[start:]


def _collect_run(target: int, blocks: Sequence[Block], start: int) -> Multiplexer:
    run = Multiplexer(target)
    for index in range(start, len(blocks)):
        if not run.absorb_block(blocks[index]):
            break
    return run


@functools.lru_cache(maxsize=64)
def _compute_ry_sign(before: bytes, after: bytes) -> int:
    """Returns s if a Z rotation by t between the two is RY(s * t) up to a phase, and else 0."""
    matrices = np.frombuffer(before + after).reshape(2, 4, 4)
    first, last = matrices[:, ::2, ::2] + 1j * matrices[:, 1::2, ::2]
    product, axis = last @ first, first.conj().T @ cirq.unitary(cirq.Z) @ first
    if abs(product - product[0, 0] * np.eye(2)).max() > _TOLERANCE:
        return 0
    return next((s for s in (1, -1) if abs(axis - s * cirq.unitary(cirq.Y)).max() < _TOLERANCE), 0)
