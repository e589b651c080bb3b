"""The device description that compilation, simulation and reports share."""

import datetime
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import cirq
import networkx as nx

from noise_models.calibration import Calibration
from noise_models.errors import InputError
from resource_estimator.devices.service import Service
from resource_estimator.gates import NativeGates

MAX_COUPLED_QUBITS = 10_000
NS_PER_UNIT = {"s": 1e9, "ms": 1e6, "us": 1e3, "\N{MICRO SIGN}s": 1e3, "ns": 1.0}
# The graph in Cirq's metadata grows quadratically for an all-to-all device.
_MAX_COMPLETE_GRAPH_QUBITS = 1000


@attrs.frozen
class LineIndices(Mapping[cirq.Qid, int]):
    """A lazy mapping from `LineQubit(i)` to `i`, for `i < size`."""

    size: int

    def __getitem__(self, qubit: cirq.Qid) -> int:
        if isinstance(qubit, cirq.LineQubit) and 0 <= qubit.x < self.size:
            return qubit.x
        raise KeyError(qubit)

    def __iter__(self) -> Iterator[cirq.Qid]:
        return map(cirq.LineQubit, range(self.size))

    def __len__(self) -> int:
        return self.size


@attrs.frozen
class Note:
    """An assumption or repair. Overriding `noise_parameter` in `with_noise` removes it."""

    text: str
    noise_parameter: str | None = None


class _CalibrationHistory(NamedTuple):
    """The stages of a calibration, in reverse order. Each includes the overrides."""

    repaired: Calibration
    reported: Calibration
    notes: Sequence[Note]  # About `reported`.
    uncorrected: Calibration | None = None


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Device(cirq.Device):
    """The usable qubits and couplers of a processor. `load_device` creates one.

    Attributes:
        name: The name in reports and error messages.
        indices: The vendor's index of each usable qubit, as used in OpenQASM.
        couplers: Ordered pairs on which the two-qubit gate can run; a bidirectional coupler is
            listed in both orders. `None` means all pairs.
        gates: The native gate set.
        calibration: Error rates, coherence times and durations.
        service: The provider's shot limits, prices and repetition delay.
        notes: Assumptions and repairs made to the calibration.
        unusable_qubit_count: The number of dead or isolated qubits, which `indices` omits.
        calibration_date: The day on which the vendor measured or published the values, if known.
    """

    name: str
    indices: Mapping[cirq.Qid, int]
    couplers: frozenset[tuple[cirq.Qid, cirq.Qid]] | None
    gates: NativeGates = attrs.field(factory=NativeGates)
    calibration: Calibration = attrs.field(factory=Calibration)
    service: Service = attrs.field(factory=Service)
    notes: tuple[str, ...] = ()
    unusable_qubit_count: int = 0
    calibration_date: datetime.date | None = None
    _history: _CalibrationHistory | None = None

    @property
    def reported_calibration(self) -> Calibration:
        """`calibration` before the repair of unphysical values."""
        return self._get_history().reported

    @functools.cached_property
    def graph(self) -> nx.Graph | None:
        """The undirected coupling graph; `None` for an all-to-all device."""
        return None if self.couplers is None else self._build_graph(nx.Graph)

    @functools.cached_property
    def metadata(self) -> cirq.DeviceMetadata | None:
        """Directed if a coupler is one-way; `None` for over 1,000 all-to-all qubits."""
        if self.couplers is not None:
            is_symmetric = all((b, a) in self.couplers for a, b in self.couplers)
            graph = self._build_graph(nx.Graph if is_symmetric else nx.DiGraph)
            return cirq.DeviceMetadata(self.indices, graph)
        if len(self.indices) > _MAX_COMPLETE_GRAPH_QUBITS:
            return None
        return cirq.DeviceMetadata(self.indices, nx.complete_graph(self.indices))

    def _build_graph(self, graph_type: type[nx.Graph]) -> nx.Graph:
        graph = nx.empty_graph(sorted(self.indices), graph_type)
        graph.add_edges_from(sorted(self.couplers or ()))
        return graph

    def validate_operation(self, operation: cirq.Operation) -> None:
        """Checks that the device can run an operation without compilation.

        Args:
            operation: An operation on physical qubits.

        Raises:
            InputError: The gate is not native, or a qubit or coupler direction is not usable.
        """
        for qubit in operation.qubits:
            if qubit not in self.indices:
                raise InputError(f"{qubit} is not a usable qubit of {self.name}.")
        if not self.gates.supports_operation(operation):
            raise InputError(
                f"{operation} is not native to {self.name}, which runs {self.gates.one_qubit} and "
                f"{self.gates.two_qubit} gates. Compile the circuit for the device first."
            )
        needs_no_coupler = isinstance(operation.gate, cirq.MeasurementGate | cirq.WaitGate)
        if self.couplers is None or len(operation.qubits) != 2 or needs_no_coupler:
            return
        a, b = operation.qubits
        if (a, b) not in self.couplers:
            hint = "; only the reverse direction is native" if (b, a) in self.couplers else ""
            raise InputError(f"{self.name} has no usable coupler from {a} to {b}{hint}.")

    def with_noise(
        self,
        *,
        error_1q: float | None = None,
        error_2q: float | None = None,
        readout_error: float | tuple[float, float] | None = None,
        t1_ns: float | None = None,
        t2_ns: float | None = None,
        crosstalk: float | None = None,
        drift: float | None = None,
        drift_seed: int | None = None,
    ) -> Device:
        """Overrides noise parameters on all usable qubits and couplers. `None` keeps a value.

        Args:
            error_1q: Average infidelity of a one-qubit gate, including relaxation.
            error_2q: Average infidelity of the two-qubit gate, including relaxation.
            readout_error: `(P(1|0), P(0|1))`, or one probability for both.
            t1_ns: Relaxation time in nanoseconds.
            t2_ns: Coherence time in nanoseconds, with and without an echo.
            crosstalk: Error of simultaneous gates over that of isolated ones, from 1 to 100. The
                value 1 disables crosstalk, including static ZZ.
            drift: Relative standard deviation, from 0 to 1, of the simulated errors and decay rates
                around the calibration. Compilation and decoding use the calibration.
            drift_seed: Selects the drifted values; initially 0.

        Returns:
            A copy. The overrides precede all repairs, so `notes` describes only the result.

        Raises:
            InputError: A value is out of range.
        """
        _, reported, notes, uncorrected = self._get_history()
        arguments: dict[str, Any] = {
            "error_1q": error_1q,
            "error_2q": error_2q,
            "readout_error": readout_error,
            "t1_ns": t1_ns,
            "t2_ns": t2_ns,
            "crosstalk": crosstalk,
            "drift": drift,
            "drift_seed": drift_seed,
        }
        overrides = {name: value for name, value in arguments.items() if value is not None}
        if overrides:
            reported = reported.overridden(**overrides)
            uncorrected = uncorrected and uncorrected.overridden(**overrides)
        notes = [note for note in notes if note.noise_parameter not in overrides]
        if drift:
            text = f"Simulated error and decay rates drift {100 * drift:g}% from the calibration."
            notes.append(Note(text, "drift"))
        return self._repair_calibration(reported, notes, uncorrected)

    def with_calibration(self, calibration: Calibration, notes: Sequence[Note] = ()) -> Device:
        """Replaces the calibration, repairing unphysical values such as T2 > 2 T1.

        Args:
            calibration: The values as reported.
            notes: Assumptions already made about them.

        Returns:
            A copy whose `notes` are these, followed by those of the repairs.
        """
        return self._repair_calibration(calibration, notes, None)

    def with_corrections(self, calibration: Calibration, notes: Sequence[Note] = ()) -> Device:
        """Replaces `calibration` and appends `notes`. `without_corrections` reverts it."""
        _, reported, earlier_notes, uncorrected = self._get_history()
        return self._repair_calibration(
            calibration, [*earlier_notes, *notes], uncorrected or reported
        )

    def without_corrections(self) -> Device:
        """Returns the device with its vendor's values taken literally, as release 0.1 did.

        Overrides still apply. A device that needed no corrections is returned as it is.
        """
        uncorrected = self._get_history().uncorrected
        return self.with_calibration(uncorrected) if uncorrected else self

    def _get_history(self) -> _CalibrationHistory:
        if self._history and self._history.repaired is self.calibration:
            return self._history
        return _CalibrationHistory(self.calibration, self.calibration, tuple(map(Note, self.notes)))

    def _repair_calibration(
        self, reported: Calibration, notes: Sequence[Note], uncorrected: Calibration | None
    ) -> Device:
        result, repairs = attrs.evolve(reported, coupled_pairs=self.couplers).repaired()
        texts = tuple(dict.fromkeys([*(note.text for note in notes), *repairs]))
        history = _CalibrationHistory(result, reported, tuple(notes), uncorrected)
        return attrs.evolve(self, calibration=result, notes=texts, history=history)

    def __repr__(self) -> str:
        return f"<Device {self.name}: {len(self.indices)} qubits, {self.gates.two_qubit}>"
