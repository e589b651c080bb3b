"""The assignment of a layer's terms to executions."""

import math
from collections.abc import Iterator

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.circuit_template import CircuitTemplate, build_templates
from qkan_cirq.circuits.transformed_template import TemplateTransforms, transform_template
from qkan_cirq.encodings.base import Encoding, Terms
from qkan_cirq.scheme import Prep
from qkan_cirq.state_preparation.candidates import MAX_FITTED_WIDTH
from resource_estimator.devices.device import Device

_MAX_CHUNK_AMPLITUDE_COUNT = 1 << 20
# A twirl has an angle for each native rotation: about this many for each amplitude.
_TWIRL_ANGLES_PER_AMPLITUDE = 8


@attrs.frozen(kw_only=True, eq=False)
class TemplateBinding:
    """Executions of one template.

    Attributes:
        angles: `[execution, angle]`, in radians. A twirled template takes them through
            `expand_angles`.
        term_indices: `[execution, register]`, the term that each register measures.
    """

    template: CircuitTemplate
    angles: Floats
    term_indices: NDArray[np.intp]


@attrs.frozen(kw_only=True, eq=False)
class LayerPlan:
    """A layer's encoding and circuits, which do not depend on the rows that are measured.

    Attributes:
        max_register_count: The limit on registers per execution.
        transforms: The changes that mitigation makes to the templates.
    """

    encoding: Encoding
    prep: Prep
    device: Device
    max_register_count: int
    transforms: TemplateTransforms = attrs.field(factory=TemplateTransforms)

    @property
    def register_count(self) -> int:
        """The number of registers in a full execution."""
        return max(1, min(self.max_register_count, self.encoding.term_count))

    @property
    def execution_count(self) -> int:
        """The number of executions for one row."""
        return math.ceil(self.encoding.term_count / self.register_count)

    @property
    def execution_counts_by_size(self) -> dict[int, int]:
        """Maps a register count to its executions per row: the full ones, then the remainder."""
        full_count, remainder = divmod(self.encoding.term_count, self.register_count)
        counts = [(self.register_count, full_count), (remainder, 1)]
        return {size: count for size, count in counts if size and count}

    @property
    def has_preparation_fallback(self) -> bool:
        """Whether the states are too wide for the requested compact preparation."""
        return self.prep is Prep.COMPACT and self.encoding.readout.state_width > MAX_FITTED_WIDTH

    def get_templates(self, register_count: int | None = None) -> tuple[CircuitTemplate, ...]:
        """Returns a template for each preparation candidate, by default of a full execution.

        Raises:
            DoesNotFitError: The device has too few connected qubits.
        """
        prep = Prep.MOTTONEN if self.has_preparation_fallback else self.prep
        size = register_count or self.register_count
        templates = build_templates(self.encoding.readout, prep, self.device, size)
        return tuple(transform_template(template, self.transforms) for template in templates)

    def split_rows(self, row_count: int) -> Iterator[slice]:
        """Yields chunks of rows whose states need a bounded amount of memory."""
        amplitude_count = max(1, self.encoding.term_count) << self.encoding.readout.state_width
        if self.transforms.twirl_count > 1:
            amplitude_count *= self.transforms.twirl_count * _TWIRL_ANGLES_PER_AMPLITUDE
        step = max(1, _MAX_CHUNK_AMPLITUDE_COUNT // amplitude_count)
        return (slice(start, min(start + step, row_count)) for start in range(0, row_count, step))

    def jobs(self, terms: Terms) -> Iterator[TemplateBinding]:
        """Yields the executions that measure each of `terms`, from `encoding.terms`, once."""
        states = self.encoding.readout.build_states(terms.a, terms.b)
        indices, start = np.arange(len(terms.b)), 0
        for size, count in self.execution_counts_by_size.items():
            by_row = indices.reshape(-1, self.encoding.term_count)
            pending = by_row[:, start : start + size * count].reshape(-1, size)
            start += size * count
            # If any register's fit fails, the whole execution moves to the next candidate.
            for template in self.get_templates(size):
                angles, is_fitted = template.fit_angles(states, pending)
                if is_fitted.any():
                    yield TemplateBinding(
                        template=template, angles=angles[is_fitted], term_indices=pending[is_fitted]
                    )
                if not len(pending := pending[~is_fitted]):
                    break

    def locate_terms(self, indices: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Returns each term's row index, and its execution index within that row."""
        row_indices, indices_in_row = np.divmod(indices, self.encoding.term_count)
        return row_indices, indices_in_row // self.register_count
