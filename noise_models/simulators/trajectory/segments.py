"""Fusion of steps into two-qubit blocks, and segments with a bounded rejection rate."""

import functools
from collections.abc import Iterator, Sequence

import attrs
import numpy as np
from numpy.random import Generator

from noise_models.parameter_table import AngleTable, FloatArray, Symbols
from noise_models.simulators.lowering import Rotation
from noise_models.simulators.trajectory.qsim_batch import Jumps
from noise_models.simulators.trajectory.unraveling import Matrices, Unraveling

# A rejected trajectory repeats only its segment, so the cost stays linear in the circuit's length.
_MAX_REJECTION_COST = 0.15

type Pair = tuple[int, int]
type Step = tuple[tuple[int, ...], Unraveling | Rotation]


@attrs.frozen(eq=False)
class BoundSegment:
    """A segment's matrices for one run."""

    blocks: Matrices  # The no-jump matrix of each block.
    remainders: Matrices  # For each channel, the product of the later steps of its block.


class Segment:
    """Consecutive steps. Channels are indexed in the order of application."""

    def __init__(self, steps: Sequence[Step], symbols: Symbols) -> None:
        blocks = _fuse_steps(steps)
        self.pairs = [pair for pair, _ in blocks]
        self._factors: list[list[tuple[Unraveling | Rotation, Matrices]]] = [[] for _ in blocks]
        jumps, rates, exponents, channel_blocks = [], [], [], []
        embed = functools.cache(_embed_in_pair)
        for index, (pair, members) in enumerate(blocks):
            for qubits, action in members:
                unraveling = action if isinstance(action, Unraveling) else None
                matrices = embed(unraveling, tuple(map(pair.index, qubits)))
                self._factors[index].append((action, matrices))
                if isinstance(action, Rotation):
                    exponents.append(action.exponent)
                elif action.rates.size:
                    jumps.append(matrices[1:])
                    rates.append(action.rates)
                    channel_blocks.append(index)
        self.channel_count = len(jumps)
        self._exponents = AngleTable(exponents, symbols)
        self._block_of_channel = np.array(channel_blocks, dtype=np.intp)
        self._channel_of_jump = np.repeat(np.arange(len(jumps)), list(map(len, jumps)))
        self._jumps = np.concatenate([np.empty((0, 4, 4)), *jumps])
        self._rate_edges = np.cumsum(np.concatenate([[0.0], *rates]))

    def bind_values(self, values: FloatArray) -> list[BoundSegment]:
        """Computes the block matrices for all runs of `values[run, symbol]` at once."""
        exponents = iter(self._exponents.evaluate(values).T[::-1])
        blocks = np.empty((len(self.pairs), len(values), 4, 4), dtype=np.complex128)
        remainders = np.empty((self.channel_count, len(values), 4, 4), dtype=np.complex128)
        channel = self.channel_count
        for index in reversed(range(len(blocks))):
            product = np.eye(4, dtype=np.complex128)
            for action, matrices in reversed(self._factors[index]):
                if isinstance(action, Rotation):
                    half_turns = np.outer(next(exponents), action.scale * matrices[0].diagonal())
                    product = product * np.exp(1j * np.pi * half_turns)[:, None]
                    continue
                if len(matrices) > 1:
                    channel -= 1
                    remainders[channel] = product
                product = (product.reshape(-1, 4) @ matrices[0]).reshape(product.shape)
            blocks[index] = product
        return [BoundSegment(blocks[:, run], remainders[:, run]) for run in range(len(values))]

    def propose_jumps(self, bound: BoundSegment, shots: int, rng: Generator) -> Jumps:
        """Samples the jumps of `shots` trajectories, in time proportional to the jump count."""
        total_rate = self._rate_edges[-1]
        times = total_rate * rng.random(rng.poisson(total_rate * shots))
        jumps = np.searchsorted(self._rate_edges[1:-1], times, side="right")
        flat_indices = self._channel_of_jump[jumps] * shots + rng.integers(shots, size=len(jumps))
        flat_indices, first_arrivals = np.unique(flat_indices, return_index=True)
        channels, lanes = np.divmod(flat_indices, shots)
        # Each jump is moved to the end of its block, so that all lanes can share the block.
        used, position = np.unique(channels, return_inverse=True)
        remainders = bound.remainders[used]
        commuted = remainders[position] @ self._jumps[jumps[first_arrivals]]
        matrices = commuted @ np.linalg.inv(remainders)[position]
        return Jumps(lanes, self._block_of_channel[channels], matrices)


def split_steps(steps: Sequence[Step]) -> Iterator[Sequence[Step]]:
    """Splits `steps` into segments of about equal rejection cost."""
    costs = np.array([0.0 if isinstance(a, Rotation) else a.rejection_cost for _, a in steps])
    segment_count = np.ceil(costs.sum() / _MAX_REJECTION_COST - 1e-9)
    limits = costs.sum() * np.arange(1, segment_count) / segment_count
    starts = sorted({0, *np.searchsorted(np.cumsum(costs), limits).tolist()})
    for start, stop in zip(starts, [*starts[1:], len(steps)], strict=True):
        yield steps[start:stop]


def _fuse_steps(steps: Sequence[Step]) -> list[tuple[Pair, list[Step]]]:
    """Appends each step to the last block on its qubits, if they all share that block."""
    blocks: list[tuple[Pair, list[Step]]] = []
    last: dict[int, list[Step]] = {}
    pending: dict[int, list[Step]] = {}
    for step in steps:
        a, b = step[0][0], step[0][-1]
        if a in last and last[a] is last.get(b):
            last[a].append(step)
        elif a == b:
            pending.setdefault(a, []).append(step)
        else:
            last[a] = last[b] = [*pending.pop(a, []), *pending.pop(b, []), step]
            blocks.append(((a, b), last[a]))
    return blocks + [((qubit, 0 if qubit else 1), members) for qubit, members in pending.items()]


def _embed_in_pair(action: Unraveling | None, positions: tuple[int, ...]) -> Matrices:
    """Returns the no-jump operator and jumps on a pair; for None, a Z rotation's generator."""
    if action is None:
        matrices = np.diag([0j, 1])[None]
    else:
        matrices = np.concatenate([[action.no_jump], action.jumps])
    if len(positions) == 1:
        matrices = np.einsum("kac,bd->kabcd", matrices, np.eye(2))
    matrices = matrices.reshape(-1, 2, 2, 2, 2)
    return (matrices.transpose(0, 2, 1, 4, 3) if positions[0] else matrices).reshape(-1, 4, 4)
