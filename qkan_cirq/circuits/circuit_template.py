"""Circuits with symbolic angles, compiled once for a device and bound many times."""

import functools
from collections.abc import Sequence
from typing import Self

import attrs
import cirq
import networkx as nx
import numpy as np
import sympy
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.readouts.base import ReadoutCircuit
from qkan_cirq.scheme import Prep
from qkan_cirq.state_preparation.base import Preparation
from qkan_cirq.state_preparation.candidates import list_preparation_candidates
from resource_estimator.compiler.errors import DoesNotFitError
from resource_estimator.compiler.pipeline import CompiledCircuit, compile_for
from resource_estimator.compiler.target import is_homogeneous
from resource_estimator.devices.device import Device
from resource_estimator.interop.native_circuit import list_input_names
from resource_estimator.resources import Resources

MAX_STATE_WIDTH = 16


@attrs.frozen(kw_only=True, eq=False)
class CircuitTemplate:
    """One execution: `register_count` copies of a readout, each with its own key and symbols.

    Attributes:
        all_to_all_preparation: The equivalent of `preparation` on an all-to-all device.
    """

    readout: ReadoutCircuit
    preparation: Preparation
    all_to_all_preparation: Preparation
    device: Device
    register_count: int

    @property
    def keys(self) -> list[str]:
        return [f"m{index}" for index in range(self.register_count)]

    @property
    def angle_count(self) -> int:
        """The number of angles that `fit_angles` returns for one execution."""
        return self.register_count * self.readout.state_count * self.preparation.angle_count

    @functools.cached_property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        """Ordered by register, state and angle."""
        return tuple(map(sympy.Symbol, list_input_names(self.angle_count)))

    @property
    def readout_flips(self) -> NDArray[np.int64] | None:
        """`[twirl, register]`, masks of the outcome bits that are inverted; None if untwirled."""
        return None

    @functools.cached_property
    def logical(self) -> cirq.FrozenCircuit:
        """The circuit on line qubits, before placement and translation to native gates."""
        readout, symbols = self.readout, iter(self.symbols)
        operations, measurements = [], []
        for index, key in enumerate(self.keys):
            qubits = cirq.LineQubit.range(index * readout.width, (index + 1) * readout.width)
            angles = [
                [next(symbols) for _ in range(self.preparation.angle_count)]
                for _ in range(readout.state_count)
            ]
            operations.append(readout.build_operations(self.preparation, qubits, angles))
            measurements.append(cirq.measure(qubits[: readout.measured_width], key=key))
        return cirq.FrozenCircuit(operations, cirq.Moment(measurements))

    @functools.cached_property
    def compiled(self) -> CompiledCircuit:
        """The circuit that is counted, simulated and exported."""
        return compile_for(self.device, self.logical)

    @functools.cached_property
    def repeated_unit(self) -> Self:
        """A single register if the device makes all registers identical; otherwise `self`."""
        calibration = self.device.calibration
        is_uniform = is_homogeneous(self.device) and not calibration.drift
        is_repeated = self.register_count > 1 and is_uniform and not calibration.has_crosstalk
        return attrs.evolve(self, register_count=1) if is_repeated else self

    @functools.cached_property
    def resources(self) -> Resources:
        count = self.register_count
        if self.repeated_unit is not self:
            unit = self.repeated_unit.resources
            return attrs.evolve(
                unit,
                qubits=unit.qubits * count,
                cnots=unit.cnots * count,
                two_qubit_gates=unit.two_qubit_gates * count,
                one_qubit_gates=unit.one_qubit_gates * count,
                fidelity=unit.fidelity**count,
            )
        # `cnots` excludes routing, and a topology-aware preparation includes some.
        routing = _count_entanglers(self.preparation) - _count_entanglers(
            self.all_to_all_preparation
        )
        compiled = self.compiled.resources
        return attrs.evolve(
            compiled, cnots=compiled.cnots - routing * self.readout.state_count * count
        )

    @functools.cached_property
    def measured_qubits(self) -> list[tuple[cirq.Qid, ...]]:
        """The physical qubits of each register's key, most significant first."""
        if self.repeated_unit is not self:
            return self.repeated_unit.measured_qubits * self.register_count
        by_key = {cirq.measurement_key_name(op): op.qubits for op in self.compiled.circuit[-1]}
        return [by_key[key] for key in self.keys]

    def fit_angles(
        self, states: Sequence[Floats], indices: NDArray[np.intp]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """Returns angles `[circuit, angle]`, and a mask `[circuit]` of the successful fits.

        Args:
            states: The result of `readout.build_states`.
            indices: `[circuit, register]`, into the first axis of each of `states`.
        """
        targets = np.stack([state[indices] for state in states], axis=2)
        angles, is_fitted = self.preparation.fit(targets.reshape(-1, targets.shape[-1]))
        return angles.reshape(len(indices), -1), is_fitted.reshape(len(indices), -1).all(axis=1)

    def expand_angles(self, angles: Floats) -> Floats:
        """Maps the result of `fit_angles` to the values `[execution, twirl, symbol]`."""
        return angles[:, None]

    def bind(self, angles: Floats) -> cirq.Circuit:
        """Returns the compiled circuit with `angles[symbol]`, in radians, substituted."""
        values = dict(zip(self.symbols, angles.tolist(), strict=True))
        return cirq.resolve_parameters(self.compiled.circuit, values).unfreeze()

    def bind_logical(self, angles: Floats) -> cirq.Circuit:
        """As `bind`, for the logical circuit of a template without twirls."""
        values = dict(zip(self.symbols, angles.tolist(), strict=True))
        return cirq.resolve_parameters(self.logical, values).unfreeze()


@functools.lru_cache(maxsize=256)
def build_templates(
    readout: ReadoutCircuit, prep: Prep, device: Device, register_count: int
) -> tuple[CircuitTemplate, ...]:
    """Returns a template for each preparation candidate, cheapest first."""
    validate_size(readout, device, register_count)

    def list_candidates(coupling: nx.Graph | None) -> tuple[Preparation, ...]:
        return list_preparation_candidates(
            prep,
            readout.state_width,
            coupling=coupling,
            entangler=device.gates.two_qubit,
            length=readout.state_length,
            uniform_half=readout.has_uniform_half,
        )

    def list_templates(coupling: nx.Graph | None) -> tuple[CircuitTemplate, ...]:
        candidates = list_candidates(coupling)
        return tuple(
            CircuitTemplate(
                readout=readout,
                preparation=preparation,
                all_to_all_preparation=equivalent,
                device=device,
                register_count=register_count,
            )
            for preparation, equivalent in zip(
                candidates, [*candidates[:-1], list_candidates(None)[-1]], strict=True
            )
        )

    on_tree = list_templates(device.graph)
    if device.graph is None or not on_tree[0].compiled.swaps:
        return on_tree
    # Lines pack more tightly than trees, and can need fewer swaps.
    on_line = list_templates(_build_path_graph(readout.state_width))
    return min(on_tree, on_line, key=lambda templates: templates[0].resources.two_qubit_gates)


def validate_size(readout: ReadoutCircuit, device: Device, register_count: int) -> None:
    """Runs before any gate is built, which would take minutes for a very large layer."""
    required_count, usable_count = readout.width * register_count, len(device.indices)
    if required_count > usable_count:
        remedy = "Set a smaller `group`" if readout.is_uniform else "Lower the degree"
        if usable_count < 3:
            remedy = "Use a larger device"
        if register_count > 1 and readout.width <= usable_count:
            remedy = "Set a smaller `pack`, which for parallel requires `strategy='sequential'`"
        raise DoesNotFitError(
            f"The circuit requires {required_count} qubits; {device.name} has {usable_count} "
            f"usable. {remedy}."
        )
    if readout.state_width > MAX_STATE_WIDTH:
        raise DoesNotFitError(
            f"The circuit prepares a state of {readout.state_width} qubits; the limit is "
            f"{MAX_STATE_WIDTH}. Set a smaller `group`."
        )


_build_path_graph = functools.cache(nx.path_graph)


@functools.lru_cache(maxsize=256)
def _count_entanglers(preparation: Preparation) -> int:
    qubits = cirq.LineQubit.range(preparation.width)
    operations = preparation.operations(qubits, [1.0] * preparation.angle_count)
    return sum(len(op.qubits) == 2 for op in operations)
