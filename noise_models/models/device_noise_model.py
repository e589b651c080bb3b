"""The noise model of a calibrated device: the only module that decides channel placement."""

import enum
import itertools
from collections.abc import Iterable, Mapping, Sequence

import cirq

from noise_models import channels
from noise_models.calibration import Calibration
from noise_models.crosstalk import ActiveGate, is_simultaneous
from noise_models.drift import apply_drift
from noise_models.errors import InputError
from noise_models.models.phase_tracker import PhaseTracker
from noise_models.timing import is_pulse


class NoiseSource(enum.StrEnum):
    """A component of device noise. Each channel belongs to exactly one.

    Attributes:
        ONE_QUBIT_GATES: Depolarizing noise after a pulse: its error minus its relaxation.
        TWO_QUBIT_GATES: The same for a two-qubit gate, and the coherent error.
        RELAXATION: T1 and T2 decay, during gates and idle time.
        READOUT: Asymmetric bit flip before a measurement.
        CROSSTALK: Static ZZ, and the additional error of simultaneous gates.
    """

    ONE_QUBIT_GATES = "one_qubit_gates"
    TWO_QUBIT_GATES = "two_qubit_gates"
    RELAXATION = "relaxation"
    READOUT = "readout"
    CROSSTALK = "crosstalk"


class DeviceNoiseModel(cirq.NoiseModel):
    """Gate errors, relaxation, crosstalk and readout error, as explicit channels.

    A moment lasts as long as its slowest operation, and every qubit relaxes for that duration. A
    gate is followed by its coherent error and by the depolarizing noise that brings its total to
    `gate_error`. Relaxation during a measurement is part of the readout error. Qubits start in
    state 0 and do not relax before their first operation. The calibration's `drift` is applied.

    Args:
        calibration: A `Calibration`, or a device with a `calibration` attribute.
        sources: The `NoiseSource` values to enable. Their channels are mutually independent.

    Raises:
        InputError: `calibration` has another type, or a source is unknown.
    """

    def __init__(
        self, calibration: Calibration | cirq.Device, sources: Iterable[str] = tuple(NoiseSource)
    ) -> None:
        resolved = getattr(calibration, "calibration", calibration)
        if not isinstance(resolved, Calibration):
            raise InputError(
                "`calibration` must be a Calibration or a device that has one, got "
                f"{calibration!r:.80}. Load a device with resource_estimator.load_device."
            )
        self.calibration = apply_drift(resolved)
        names = [sources] if isinstance(sources, str) else sources
        self.sources = frozenset(map(NoiseSource, names))
        self._has_crosstalk = NoiseSource.CROSSTALK in self.sources and resolved.has_crosstalk
        self._crosstalk_noise: dict[tuple[cirq.Qid, ...], list[cirq.Operation]] = {}
        self._gate_noise: dict[tuple[cirq.Qid, ...], list[cirq.Operation]] = {}

    def noisy_moments(
        self, moments: Iterable[cirq.Moment], system_qubits: Sequence[cirq.Qid]
    ) -> Sequence[cirq.OP_TREE]:
        """Returns `moments` with their channels, including those of idle `system_qubits`.

        Raises:
            InputError: If the calibration lacks a qubit or coupler.
        """
        for qubit in system_qubits:
            self.calibration.qubit(qubit)  # Raises even if no enabled source reads this entry.
        moments = list(moments)
        tracker = self._build_phase_tracker(moments, system_qubits)
        # Relaxation is additive in time, so it is deferred until the qubit's next operation.
        relaxed_until_ns: dict[cirq.Qid, float] = {}
        measured: set[cirq.Qid] = set()
        now_ns = 0.0
        noisy: list[list[cirq.Moment]] = []
        for moment in moments:
            before: list[list[cirq.Operation]] = []
            after: list[list[cirq.Operation]] = []
            active = {
                qubit: ActiveGate(len(op.qubits), self.calibration.get_duration_ns(op))
                for op in filter(is_pulse, moment if tracker or self._has_crosstalk else ())
                for qubit in op.qubits
            }
            for op in moment:
                is_measurement = isinstance(op.gate, cirq.MeasurementGate)
                for qubit in op.qubits:
                    elapsed_ns = now_ns - relaxed_until_ns.get(qubit, now_ns)
                    pending = self._build_relaxation(qubit, elapsed_ns)
                    relaxed_until_ns[qubit] = now_ns
                    measured.discard(qubit)
                    if is_measurement:
                        pending += self._build_readout_noise(qubit)
                        relaxed_until_ns[qubit] += self.calibration.qubit(qubit).readout_ns
                        measured.add(qubit)
                    before.append(pending)
                if is_pulse(op):
                    after.append(self._build_gate_noise(op) + self._build_crosstalk(op, active))
            moment_ns = max(map(self.calibration.get_duration_ns, moment), default=0.0)
            now_ns += moment_ns
            phases = tracker.process_moment(moment, moment_ns, active) if tracker else []
            noisy.append(
                [*cirq.Circuit(phases), *_zip_moments(before), moment, *_zip_moments(after)]
            )
        if noisy:
            noisy[-1] += cirq.Circuit(tracker.flush_all() if tracker else [])
            # Nothing follows a final measurement, so that it stays terminal.
            noisy[-1] += _zip_moments(
                self._build_relaxation(qubit, now_ns - since_ns)
                for qubit, since_ns in relaxed_until_ns.items()
                if qubit not in measured
            )
        return noisy

    def _build_phase_tracker(
        self, moments: Sequence[cirq.Moment], qubits: Sequence[cirq.Qid]
    ) -> PhaseTracker | None:
        zz_hz = self.calibration.list_zz_couplings(qubits) if self._has_crosstalk else {}
        rates = {
            qubit: self.calibration.qubit(qubit).get_refocusable_rate()
            for qubit in (qubits if NoiseSource.RELAXATION in self.sources else ())
        }
        return PhaseTracker(moments, zz_hz, rates) if zz_hz or any(rates.values()) else None

    def _build_crosstalk(
        self, op: cirq.Operation, active: Mapping[cirq.Qid, ActiveGate]
    ) -> list[cirq.Operation]:
        qubits, calibration = op.qubits, self.calibration
        if not (self._has_crosstalk and is_simultaneous(qubits, active, calibration.neighbors)):
            return []
        if qubits not in self._crosstalk_noise:
            total, isolated = (
                calibration.effective_error(op, simultaneous=s) for s in (True, False)
            )
            gates = channels.build_depolarizing_remainder(total, isolated, len(qubits))
            self._crosstalk_noise[qubits] = [gate.on(*qubits) for gate in gates]
        return self._crosstalk_noise[qubits]

    def _build_relaxation(self, qubit: cirq.Qid, duration_ns: float) -> list[cirq.Operation]:
        if NoiseSource.RELAXATION not in self.sources or duration_ns <= 0:
            return []
        entry = self.calibration.qubit(qubit)
        # Rounding errors in differences of timestamps would cause cache misses.
        gates = channels.build_relaxation(round(duration_ns, 7), entry.t1_ns, entry.t2_ns)
        return [gate.on(qubit) for gate in gates]

    def _build_readout_noise(self, qubit: cirq.Qid) -> list[cirq.Operation]:
        if NoiseSource.READOUT not in self.sources:
            return []
        gates = channels.build_readout_flip(*self.calibration.qubit(qubit).readout_error)
        return [gate.on(qubit) for gate in gates]

    def _build_gate_noise(self, op: cirq.Operation) -> list[cirq.Operation]:
        qubits, calibration = op.qubits, self.calibration
        source = NoiseSource.ONE_QUBIT_GATES if len(qubits) == 1 else NoiseSource.TWO_QUBIT_GATES
        if source not in self.sources:
            return []
        if qubits not in self._gate_noise:
            total, floor = calibration.effective_error(op), calibration.get_error_floor(qubits)
            remainder = channels.build_depolarizing_remainder(total, floor, len(qubits))
            noise = [gate.on(*qubits) for gate in remainder]
            if len(qubits) == 2 and (error := calibration.coupler(*qubits).coherent_error):
                noise.append(error.on(*calibration.get_coupler_key(*qubits)))
            self._gate_noise[qubits] = noise
        return self._gate_noise[qubits]


def _zip_moments(sequences: Iterable[Sequence[cirq.Operation]]) -> list[cirq.Moment]:
    """Packs sequences on disjoint qubits into parallel moments."""
    layers = itertools.zip_longest(*sequences)
    return [cirq.Moment.from_ops(*(op for op in layer if op is not None)) for layer in layers]
