"""A template whose compiled circuit and angles are transformed for error mitigation."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import cirq
import numpy as np
import sympy
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.circuits.decoupling import insert_decoupling
from qkan_cirq.circuits.twirling import TwirledCircuit
from resource_estimator.compiler.pipeline import CompiledCircuit
from resource_estimator.interop.native_circuit import list_input_names

_MAX_DISCARDED_FRACTION = 0.1


class TemplateTransforms(NamedTuple):
    """Changes to a template that leave the ideal overlaps as they are. All require twirling.

    Attributes:
        twirl_count: The circuits that share the shots of one execution; a power of 2.
        has_cyclic_shifts: Whether the twirls encode different cyclic shifts of the entries.
        is_decoupled: Whether the twirled circuit has echo pulses in its idle windows.
    """

    twirl_count: int = 1
    has_cyclic_shifts: bool = False
    is_decoupled: bool = False


class TwirlSplit(NamedTuple):
    """The circuits that run for some executions. Each array is `[circuit]`."""

    execution_indices: NDArray[np.intp]
    twirl_indices: NDArray[np.intp]
    shots: NDArray[np.int64]


def split_shots(shots: NDArray[np.int64], twirl_count: int, min_shots: int | None) -> TwirlSplit:
    """Splits `shots[execution]` equally, since providers need a job for each number of shots.

    An execution has fewer twirls if one would get less than `min_shots`, or if rounding down would
    discard too many shots.
    """
    counts = np.ones_like(shots)
    for count in range(2, twirl_count + 1, 2):
        is_allowed = (shots == 0) | (shots >= count * (min_shots or 1))
        counts[is_allowed & (shots % count <= _MAX_DISCARDED_FRACTION * shots)] = count
    executions, twirls = np.nonzero(np.arange(twirl_count) < counts[:, None])
    return TwirlSplit(executions, twirls, (shots // counts)[executions])


@attrs.frozen(kw_only=True, eq=False)
class TransformedTemplate(CircuitTemplate):
    """Runs `source` on the same qubits. Its `symbols` take the result of `expand_angles`."""

    source: CircuitTemplate
    transforms: TemplateTransforms

    @property
    def _shift_count(self) -> int:
        count = min(self.transforms.twirl_count // 2, 1 << self.readout.data_width)
        return count if self.transforms.has_cyclic_shifts else 1

    @functools.cached_property
    def _twirled(self) -> TwirledCircuit:
        source, count = self.source, self.transforms.twirl_count
        return TwirledCircuit(source.compiled, source.symbols, source.measured_qubits, count)

    @property
    def angle_count(self) -> int:
        return self.source.angle_count * self._shift_count

    @functools.cached_property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        return tuple(map(sympy.Symbol, list_input_names(self._twirled.symbol_count)))

    @functools.cached_property
    def logical(self) -> cirq.FrozenCircuit:
        return self.source.logical

    @functools.cached_property
    def compiled(self) -> CompiledCircuit:
        compiled = self._twirled.compile_template(self.symbols)
        return insert_decoupling(compiled) if self.transforms.is_decoupled else compiled

    @functools.cached_property
    def repeated_unit(self) -> Self:
        unit = self.source.repeated_unit
        return self if unit is self.source else attrs.evolve(self, source=unit, register_count=1)

    @property
    def readout_flips(self) -> NDArray[np.int64]:
        unit = self.repeated_unit
        return np.tile(unit._twirled.flips, self.register_count // unit.register_count)

    def fit_angles(
        self, states: Sequence[Floats], indices: NDArray[np.intp]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The angles are ordered by register, shift, state and angle."""
        length, count = self.readout.length, self._shift_count
        entries = np.tile(np.arange(1 << self.readout.data_width), (count, 1))
        shifts = np.arange(count)[:, None] * max(length, count) // count
        entries[:, :length] = (entries[:, :length] - shifts) % length
        shifted = [
            state[indices.ravel()]
            .reshape(indices.size, -1, entries.shape[1])[..., entries]
            .swapaxes(1, 2)
            .reshape(indices.size * count, -1)
            for state in states
        ]
        return super().fit_angles(shifted, np.arange(len(shifted[0])).reshape(len(indices), -1))

    def expand_angles(self, angles: Floats) -> Floats:
        unit, twirl_count = self.repeated_unit, self.transforms.twirl_count
        shape = len(angles), self.register_count, self._shift_count, -1
        by_shift = np.moveaxis(angles.reshape(shape), 2, 0)
        step = twirl_count // len(by_shift)
        parts = [
            unit._twirled.compute_angles(
                values.reshape(-1, unit.source.angle_count), slice(i * step, (i + 1) * step)
            )
            for i, values in enumerate(by_shift)
        ]
        by_unit = np.hstack(parts).reshape(len(angles), -1, twirl_count, len(unit.symbols))
        return by_unit.swapaxes(1, 2).reshape(len(angles), twirl_count, -1)


@functools.lru_cache(maxsize=256)
def transform_template(source: CircuitTemplate, transforms: TemplateTransforms) -> CircuitTemplate:
    """Returns the same object for equal arguments, since calibrations are keyed by template."""
    if transforms.twirl_count == 1:
        return source
    fields = {field.name: getattr(source, field.name) for field in attrs.fields(CircuitTemplate)}
    return TransformedTemplate(**fields, source=source, transforms=transforms)
