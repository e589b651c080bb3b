"""Error rates, coherence times and durations of a device's qubits and couplers."""

import collections
import functools
import math
import numbers
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import attrs
import cirq
from attrs.validators import deep_iterable, ge, gt, le, lt, optional

from noise_models import channels
from noise_models.errors import InputError
from noise_models.timing import is_pulse

_PROBABILITY = attrs.validators.and_(ge(0.0), le(1.0))
_DURATION = attrs.validators.and_(ge(0.0), lt(math.inf))
_FACTOR = attrs.validators.and_(ge(1.0), lt(math.inf))
MAX_CROSSTALK = 100
_INFIDELITY_HINT = "Use the average infidelity as a fraction, such as 0.003 for 0.3%."
_COMPILE_REMEDY = "Compile the circuit for the device first."


@attrs.frozen(kw_only=True)
class QubitCalibration:
    """Calibration of one qubit. The defaults are noiseless, with typical transmon durations.

    Attributes:
        gate_error: Average infidelity of one pulse, including relaxation.
        gate_ns: Duration of one pulse. Z rotations are virtual: no duration and no error.
        t1_ns: Energy relaxation time.
        t2_ns: Coherence time with an echo. A value above `2 * t1_ns` acts as that limit.
        t2_ramsey_ns: Coherence time of an idle qubit without an echo; `None` means `t2_ns`.
        readout_error: P(1 given 0) and P(0 given 1).
        readout_ns: Duration of a measurement.
        crosstalk: Factor on the error of a pulse while a neighbor runs any gate.
    """

    gate_error: float = attrs.field(default=0.0, validator=_PROBABILITY)
    gate_ns: float = attrs.field(default=25.0, validator=_DURATION)
    t1_ns: float = attrs.field(default=math.inf, validator=gt(0.0))
    t2_ns: float = attrs.field(default=math.inf, validator=gt(0.0))
    readout_error: tuple[float, float] = attrs.field(
        default=(0.0, 0.0), validator=deep_iterable(_PROBABILITY)
    )
    readout_ns: float = attrs.field(default=1000.0, validator=_DURATION)
    t2_ramsey_ns: float | None = attrs.field(default=None, validator=optional(gt(0.0)))
    crosstalk: float = attrs.field(default=1.0, validator=_FACTOR)

    def get_refocusable_rate(self) -> float:
        """Returns the dephasing rate per nanosecond that an echo removes."""
        if self.t2_ramsey_ns is None:
            return 0.0
        return max(0.0, 1 / self.t2_ramsey_ns - 1 / min(self.t2_ns, 2 * self.t1_ns))

    def get_error_floor(self) -> float:
        """Returns the average infidelity that relaxation alone causes in one pulse."""
        relaxation = channels.build_relaxation(self.gate_ns, self.t1_ns, self.t2_ns)
        return channels.compute_infidelity((relaxation,))


@attrs.frozen(kw_only=True)
class CouplerCalibration:
    """Calibration of the native two-qubit gate on one pair of qubits.

    Attributes:
        gate_error: Average infidelity, including relaxation and the coherent error.
        gate_ns: Duration of the gate.
        coherent_error: Unitary after every gate, in the qubit order of the coupler's key.
        crosstalk: Factor on the error while a neighbor runs another two-qubit gate.
        zz_hz: Static ZZ: the frequency shift of one qubit while the other is in state 1.
    """

    gate_error: float = attrs.field(default=0.0, validator=_PROBABILITY)
    gate_ns: float = attrs.field(default=40.0, validator=_DURATION)
    coherent_error: cirq.Gate | None = None
    crosstalk: float = attrs.field(default=1.0, validator=_FACTOR)
    zz_hz: float = attrs.field(default=0.0, validator=[gt(-math.inf), lt(math.inf)])

    def get_error_floor(self, *qubits: QubitCalibration) -> float:
        """Returns the average infidelity from the coherent error and relaxation of `qubits`."""
        decay = tuple(channels.build_relaxation(self.gate_ns, q.t1_ns, q.t2_ns) for q in qubits)
        return channels.compute_infidelity(decay, self.coherent_error)


@attrs.frozen(kw_only=True, eq=False)
class Calibration:
    """Calibration of a device, by qubit and by coupler.

    Attributes:
        qubits: Entries by qubit.
        couplers: Entries by ordered pair. An entry also serves the reverse pair, if unlisted.
        default_qubit: Entry for unlisted qubits.
        default_coupler: Entry for unlisted pairs.
        is_complete: If true, an unlisted qubit or pair is an error. By default, true if no default
            entry is set and `qubits` and `couplers` cover the same, nonempty set of qubits.
        coupled_pairs: The pairs that are neighbors for crosstalk. By default, the keys of
            `couplers`, or all pairs if that is empty.
        drift: Relative standard deviation of the simulated errors and decay rates around these
            entries. Only `DeviceNoiseModel` applies it.
        drift_seed: Selects the drifted values.
    """

    qubits: Mapping[cirq.Qid, QubitCalibration] = attrs.field(factory=dict)
    couplers: Mapping[tuple[cirq.Qid, cirq.Qid], CouplerCalibration] = attrs.field(factory=dict)
    default_qubit: QubitCalibration = QubitCalibration()
    default_coupler: CouplerCalibration = CouplerCalibration()
    is_complete: bool = attrs.field()
    coupled_pairs: Collection[tuple[cirq.Qid, cirq.Qid]] | None = None
    drift: float = attrs.field(default=0.0, validator=_PROBABILITY)
    drift_seed: int = attrs.field(default=0, validator=ge(0))

    @is_complete.default
    def _infer_completeness(self) -> bool:
        return (
            bool(self.couplers)
            and self.qubits.keys() == {qubit for pair in self.couplers for qubit in pair}
            and self.default_qubit == QubitCalibration()
            and self.default_coupler == CouplerCalibration()
        )

    def qubit(self, qubit: cirq.Qid) -> QubitCalibration:
        """Returns the entry for `qubit`.

        Raises:
            InputError: `qubit` is unlisted, and either the calibration is complete, or it lists
                only other types of qubit and sets no `default_qubit`.
        """
        if entry := self.qubits.get(qubit):
            return entry
        is_foreign = self.qubits and all(type(listed) is not type(qubit) for listed in self.qubits)
        if self.is_complete or (is_foreign and self.default_qubit == QubitCalibration()):
            raise InputError(f"The calibration has no qubit {qubit!r}. {_COMPILE_REMEDY}")
        return self.default_qubit

    def coupler(self, a: cirq.Qid, b: cirq.Qid) -> CouplerCalibration:
        """Returns the entry for the pair of `a` and `b`.

        Raises:
            InputError: The pair is unlisted and the calibration is complete.
        """
        entry = self.couplers.get(self.get_coupler_key(a, b))
        if entry is None and self.is_complete:
            raise InputError(f"The calibration has no coupler {(a, b)!r}. {_COMPILE_REMEDY}")
        return entry or self.default_coupler

    def get_coupler_key(self, a: cirq.Qid, b: cirq.Qid) -> tuple[cirq.Qid, cirq.Qid]:
        """Returns `a` and `b` in the order in which `couplers` lists them."""
        return (b, a) if (a, b) not in self.couplers and (b, a) in self.couplers else (a, b)

    @property
    def is_noiseless(self) -> bool:
        """Whether no entry has gate error, relaxation, readout error or static ZZ."""
        return all(
            q.gate_error == 0
            and not any(q.readout_error)
            and q.t1_ns == q.t2_ns == math.inf
            and not q.get_refocusable_rate()
            for q in (self.default_qubit, *self.qubits.values())
        ) and all(
            c.gate_error == 0 and c.coherent_error is None and not c.zz_hz
            for c in (self.default_coupler, *self.couplers.values())
        )

    @functools.cached_property
    def has_incoherent_gates(self) -> bool:
        """Whether every two-qubit gate has an error beyond its coherent error."""
        couplers = [*self.couplers.values(), *([] if self.is_complete else [self.default_coupler])]
        ideal = QubitCalibration()
        return all(c.gate_error > c.get_error_floor(ideal, ideal) + 1e-12 for c in couplers)

    @functools.cached_property
    def has_crosstalk(self) -> bool:
        """Whether any entry has static ZZ or a `crosstalk` factor above 1."""
        qubits = self.default_qubit, *self.qubits.values()
        couplers = self.default_coupler, *self.couplers.values()
        return any(q.crosstalk > 1 for q in qubits) or any(
            c.crosstalk > 1 or c.zz_hz for c in couplers
        )

    @functools.cached_property
    def neighbors(self) -> Mapping[cirq.Qid, list[cirq.Qid]] | None:
        """The coupled qubits of each qubit; `None` if all pairs are coupled."""
        if self.coupled_pairs is None and not self.couplers:
            return None
        neighbors = collections.defaultdict(list)
        for a, b in sorted({(min(p), max(p)) for p in self.coupled_pairs or self.couplers}):
            neighbors[a].append(b)
            neighbors[b].append(a)
        return dict(neighbors)

    def list_zz_couplings(
        self, qubits: Collection[cirq.Qid]
    ) -> dict[tuple[cirq.Qid, cirq.Qid], float]:
        """Returns the nonzero `zz_hz` of each coupled pair among `qubits`, once per pair."""
        if not (self.default_coupler.zz_hz or any(c.zz_hz for c in self.couplers.values())):
            return {}
        members, neighbors = set(qubits), self.neighbors
        return {
            (a, b): zz_hz
            for a in qubits
            for b in (qubits if neighbors is None else neighbors.get(a, ()))
            if a < b and b in members and (zz_hz := self.coupler(a, b).zz_hz)
        }

    def get_duration_ns(self, op: cirq.Operation) -> float:
        """Returns the duration of `op`; 0 for Z rotations and channels."""
        if isinstance(op.gate, cirq.WaitGate):
            if cirq.is_parameterized(op):
                raise InputError(f"{op} has a symbolic duration. Resolve it first.")
            return float(op.gate.duration.total_nanos())
        if isinstance(op.gate, cirq.MeasurementGate):
            return max(self.qubit(qubit).readout_ns for qubit in op.qubits)
        return self._get_entry(op.qubits).gate_ns if is_pulse(op) else 0.0

    def effective_error(self, op: cirq.Operation, *, simultaneous: bool = False) -> float:
        """Returns the average infidelity of `op` under the noise model; 0 unless it is a pulse.

        This is `gate_error`, clipped to between the error floor and complete depolarization. If
        `simultaneous` is true, it includes the `crosstalk` factor.

        Raises:
            InputError: `op` is a composite gate, or acts on an unknown qubit or coupler.
        """
        if not is_pulse(op):
            return 0.0
        max_error = channels.get_max_infidelity(len(op.qubits))
        entry = self._get_entry(op.qubits)
        error = max(min(entry.gate_error, max_error), self.get_error_floor(op.qubits))
        return max(error, min(error * entry.crosstalk, max_error)) if simultaneous else error

    def get_error_floor(self, qubits: Sequence[cirq.Qid]) -> float:
        """Returns the infidelity of a gate on `qubits` from relaxation and coherent error alone."""
        if len(qubits) == 1:
            return self.qubit(qubits[0]).get_error_floor()
        ends = map(self.qubit, self.get_coupler_key(*qubits))
        return self.coupler(*qubits).get_error_floor(*ends)

    def overridden(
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
    ) -> Calibration:
        """Returns a copy with the provided values set on every qubit and coupler.

        Args:
            error_1q: Average infidelity of a pulse, in [0, 0.5].
            error_2q: Average infidelity of a two-qubit gate, in [0, 0.75]. Drops coherent errors.
            readout_error: P(1 given 0) and P(0 given 1), with a sum below 1; a number sets both.
            t1_ns: Energy relaxation time, above 0. An infinite T2 becomes `2 * t1_ns`.
            t2_ns: Coherence time with and without an echo, above 0 and at most `2 * t1_ns`.
            crosstalk: Error of simultaneous gates over that of isolated ones, in [1, 100]. The
                value 1 disables crosstalk, including static ZZ.
            drift: The attribute of that name, in [0, 1].
            drift_seed: The attribute of that name, an integer >= 0.

        Raises:
            InputError: A value is outside its range.
        """
        if isinstance(readout_error, int | float):
            readout_error = (readout_error, readout_error)
        _validate_range("error_1q", error_1q, 0, 0.5, _INFIDELITY_HINT)
        _validate_range("error_2q", error_2q, 0, 0.75, _INFIDELITY_HINT)
        _validate_range("crosstalk", crosstalk, 1, MAX_CROSSTALK, "Use 1 for no crosstalk.")
        _validate_range("drift", drift, 0, 1, "Use a fraction, such as 0.3 for 30%.")
        _validate_overrides(readout_error, t1_ns, t2_ns, drift_seed)
        fields = {"gate_error": error_1q, "readout_error": readout_error, "crosstalk": crosstalk}
        fields |= {"t1_ns": t1_ns, "t2_ns": t2_ns}
        changes: dict[str, Any] = {name: v for name, v in fields.items() if v is not None}
        coupler_changes: dict[str, Any] = {}
        if t2_ns is not None:
            changes["t2_ramsey_ns"] = None
        if error_2q is not None:
            coupler_changes |= {"gate_error": error_2q, "coherent_error": None}
        if crosstalk is not None:
            coupler_changes |= {"crosstalk": crosstalk} | ({"zz_hz": 0.0} if crosstalk == 1 else {})

        def override_qubit(old: QubitCalibration) -> QubitCalibration:
            new = attrs.evolve(old, **changes)
            return attrs.evolve(new, t2_ns=2 * new.t1_ns) if new.t2_ns == math.inf else new

        return attrs.evolve(
            self._map_entries(override_qubit, lambda old, *_: attrs.evolve(old, **coupler_changes)),
            drift=self.drift if drift is None else drift,
            drift_seed=self.drift_seed if drift_seed is None else int(drift_seed),
        )

    def repaired(self) -> tuple[Calibration, tuple[str, ...]]:
        """Clips T2 to 2*T1 and raises gate errors to their floor, as the noise model does.

        Returns:
            The repaired calibration, and one note for each kind of change.
        """
        clipped_t2_us: list[tuple[float, float]] = []
        raised: dict[str, list[tuple[float, float]]] = {"one": [], "two": []}

        def apply_floor(floor: float, error: float, kind: str) -> float:
            if error and floor > error * (1 + 1e-9):  # An error of 0 means unspecified.
                raised[kind].append((error, floor))
            return max(error, floor)

        def repair_qubit(old: QubitCalibration) -> QubitCalibration:
            if 2 * old.t1_ns < old.t2_ns < math.inf:
                clipped_t2_us.append((old.t2_ns / 1000, 2 * old.t1_ns / 1000))
            error = apply_floor(old.get_error_floor(), old.gate_error, "one")
            return attrs.evolve(old, gate_error=error, t2_ns=min(old.t2_ns, 2 * old.t1_ns))

        def repair_coupler(old: CouplerCalibration, *ends: QubitCalibration) -> CouplerCalibration:
            error = apply_floor(old.get_error_floor(*ends), old.gate_error, "two")
            return attrs.evolve(old, gate_error=error)

        repaired = self._map_entries(repair_qubit, repair_coupler)
        floor = "below what relaxation and any coherent error alone cause"
        notes = [_format_note("T2", "above the physical limit of 2*T1", clipped_t2_us, "{:.4g} us")]
        notes += [_format_note(f"{n}-qubit gate error", floor, raised[n], "{:.1e}") for n in raised]
        return repaired, tuple(filter(None, notes))

    def _get_entry(self, qubits: Sequence[cirq.Qid]) -> QubitCalibration | CouplerCalibration:
        return self.qubit(*qubits) if len(qubits) == 1 else self.coupler(*qubits)

    def _map_entries(self, map_qubit: Callable, map_coupler: Callable) -> Calibration:
        """`map_coupler` also receives the entries of the coupler's two qubits."""
        pairs = self.couplers.items()
        return attrs.evolve(
            self,
            qubits={qubit: map_qubit(old) for qubit, old in self.qubits.items()},
            couplers={pair: map_coupler(old, *map(self.qubit, pair)) for pair, old in pairs},
            default_qubit=map_qubit(self.default_qubit),
            default_coupler=map_coupler(self.default_coupler, *[self.default_qubit] * 2),
        )


def _validate_range(name: str, value: Any, low: float, high: float, hint: str) -> None:
    if value is not None and not (isinstance(value, numbers.Real) and low <= float(value) <= high):
        raise InputError(f"`{name}` must be between {low} and {high}, got {value!r}. {hint}")


def _validate_overrides(readout: Any, t1_ns: Any, t2_ns: Any, seed: Any) -> None:
    if readout is not None and not channels.is_invertible_readout(readout):
        raise InputError(
            "`readout_error` must be P(1 given 0) and P(0 given 1), each >= 0 with a sum less "
            f"than 1, got {readout!r}. Use fractions, such as 0.01 for 1%."
        )
    for name, time_ns in (("t1_ns", t1_ns), ("t2_ns", t2_ns)):
        if time_ns is not None and not (isinstance(time_ns, numbers.Real) and float(time_ns) > 0):
            raise InputError(f"`{name}` must be a number > 0, got {time_ns!r} ns.")
    if t1_ns is not None and t2_ns is not None and t2_ns > 2 * t1_ns:
        raise InputError(
            f"`t2_ns` must be at most 2*T1 ({t1_ns / 500:g} us), got {t2_ns / 1000:g} us. "
            "Reduce or omit it."
        )
    if seed is not None and not (isinstance(seed, numbers.Integral) and int(seed) >= 0):
        raise InputError(f"`drift_seed` must be an integer >= 0, got {seed!r}.")


def _format_note(subject: str, defect: str, changes: Sequence[tuple], value_format: str) -> str:
    if not changes:
        return ""
    largest = max(changes, key=lambda change: abs(math.log(change[1] / change[0])))
    before, after = map(value_format.format, largest)
    if len(set(changes)) == 1:
        return f"A {subject} of {before} is {defect}; it is taken as {after}."
    return (
        f"{len(changes)} {subject}s are {defect}, and are taken as that limit "
        f"(the furthest: {before} as {after})."
    )
