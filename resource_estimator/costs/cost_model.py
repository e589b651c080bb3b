"""The gate totals, wall-clock time and price of executing compiled circuits."""

import collections
import functools
import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple, final

import attrs
import numpy as np
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from resource_estimator.costs.batching import pack_jobs, split_shots
from resource_estimator.devices.device import Device
from resource_estimator.devices.service import Service
from resource_estimator.resources import Resources

_DEFAULT_LATENCY_NS = 1e6
_DEFAULT_REPETITION_DELAY_NS = 250e3


def _validate_rate(_: object, field: attrs.Attribute[Any], value: object) -> None:
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        raise InputError(f"`{field.name}` must be a finite number >= 0, got {value!r}.")


@attrs.frozen(kw_only=True)
class Timing:
    """Overheads outside the circuit, in nanoseconds. `None` keeps the provider's value.

    Attributes:
        job_overhead_ns: Time per job, without the queue; 0 if the provider has no value.
        latency_ns: Time per circuit sent; 1 ms if the provider has no value.
        repetition_delay_ns: Time after each shot; 250 us if the provider has no value.
    """

    job_overhead_ns: float | None = attrs.field(default=None, validator=_validate_rate)
    latency_ns: float | None = attrs.field(default=None, validator=_validate_rate)
    repetition_delay_ns: float | None = attrs.field(default=None, validator=_validate_rate)


@attrs.frozen(kw_only=True)
class Prices:
    """Rates in US dollars, which add up. `None` keeps the provider's value.

    Attributes:
        usd_per_job: Fee per job, which Braket calls a task.
        usd_per_shot: Price per shot.
        usd_per_second: Price per second, overheads included.
    """

    usd_per_job: float | None = attrs.field(default=None, validator=_validate_rate)
    usd_per_shot: float | None = attrs.field(default=None, validator=_validate_rate)
    usd_per_second: float | None = attrs.field(default=None, validator=_validate_rate)


@final
@attrs.frozen(kw_only=True)
class Cost:
    """Totals over circuit executions. Supports `cost + cost` and `cost * number`.

    Attributes:
        executions: Number of bound circuits.
        submissions: Number of circuits sent, after splitting at the provider's shot limit.
        jobs: Number of jobs that hold the submissions.
        shots: Number of shots, after raising each execution to the provider's minimum.
        cnots: `Resources.cnots`, counted once per execution rather than per shot.
        two_qubit_gates: `Resources.two_qubit_gates`, counted once per execution.
        one_qubit_gates: `Resources.one_qubit_gates`, counted once per execution.
        seconds: Wall-clock time.
        usd: Price in US dollars; None if the provider publishes none.
    """

    executions: float = 0
    submissions: float = 0
    jobs: float = 0
    shots: float = 0
    cnots: float = 0
    two_qubit_gates: float = 0
    one_qubit_gates: float = 0
    seconds: float = 0.0
    usd: float | None = None

    def __add__(self, other: Cost) -> Cost:
        totals = attrs.asdict(self)
        for name, value in attrs.asdict(other).items():
            if value is not None:
                totals[name] = (totals[name] or 0) + value
        return Cost(**totals)

    def __mul__(self, factor: float) -> Cost:
        return Cost(**{name: v * factor for name, v in attrs.asdict(self).items() if v is not None})

    def to_record(self) -> dict[str, float | None]:
        """Returns the fields under their JSON keys. Counts, which can be means, are rounded."""
        return {
            "executions": round(self.executions),
            "submissions": round(self.submissions),
            "jobs": round(self.jobs),
            "shots": round(self.shots),
            "cnots": round(self.cnots),
            "two_qubit_gates": round(self.two_qubit_gates),
            "one_qubit_gates": round(self.one_qubit_gates),
            "seconds": self.seconds,
            "usd": self.usd,
        }


class CircuitLoad(NamedTuple):
    """Executions of one template with `shots[execution]`, each repeated `repeat_count` times."""

    resources: Resources
    shots: ArrayLike
    repeat_count: float = 1


class Rates(NamedTuple):
    """The marginal time and price of a template, in a job of many circuits."""

    per_job: Cost
    per_circuit: Cost
    per_shot: Cost


@attrs.frozen
class CostModel:
    """Prices executions by the rules of `device.service`, overridden by `timing` and `prices`."""

    device: Device
    timing: Timing = Timing()
    prices: Prices = Prices()

    @functools.cached_property
    def service(self) -> Service:
        """The device's rules with the overrides."""
        return self.device.service.override(**attrs.asdict(self.timing) | attrs.asdict(self.prices))

    @property
    def has_price(self) -> bool:
        service = self.service
        # Braket's fee alone would pass for the price, and understate it.
        if service.provider == "braket":
            return service.usd_per_shot is not None
        fees = service.usd_per_job, service.usd_per_execution
        return any(r is not None for r in (*fees, service.usd_per_shot, service.usd_per_second))

    @property
    def latency_ns(self) -> float:
        latency_ns = self.service.latency_ns
        return _DEFAULT_LATENCY_NS if latency_ns is None else latency_ns

    @property
    def repetition_delay_ns(self) -> float | None:
        """`None` where Google's model of the shot rate applies instead."""
        delay_ns = self.service.repetition_delay_ns
        is_assumed = delay_ns is None and self.service.provider != "google"
        return _DEFAULT_REPETITION_DELAY_NS if is_assumed else delay_ns

    def estimate_cost(self, loads: Sequence[CircuitLoad]) -> Cost:
        """Returns the cost of circuits that are sent together, as `split_into_jobs` sends them."""
        counts: dict[tuple[int, int], float] = collections.defaultdict(float)
        total = Cost()
        for index, (resources, shots, repeat_count) in enumerate(loads):
            for value, count in zip(*np.unique_counts(np.ravel(shots)), strict=True):
                for part_shots, part_count in split_shots(self.service, round(value)).items():
                    counts[index, part_shots] += part_count * int(count) * repeat_count
                if value > (self.service.min_shots or 0) and value % 1:  # A mean stays exact.
                    total += Cost(shots=float((value - round(value)) * count * repeat_count))
            total += Cost(
                executions=1,
                cnots=resources.cnots,
                two_qubit_gates=resources.two_qubit_gates,
                one_qubit_gates=resources.one_qubit_gates,
            ) * (np.size(shots) * repeat_count)
        for sizes, job_count in pack_jobs(self.service, counts):
            entries = ((loads[index].resources, count, shots) for index, count, shots in sizes)
            total += self.estimate_job_cost(entries) * job_count
        return total

    def estimate_job_cost(self, entries: Iterable[tuple[Resources, int, int]]) -> Cost:
        """Returns the time and price of one job, without gate totals or `executions`.

        Each entry holds a template's resources, a circuit count, and the shots of each circuit.
        """
        service, submission_count, shot_count = self.service, 0, 0
        seconds = (service.job_overhead_ns or 0) / 1e9
        for resources, circuit_count, shots in entries:
            submission_count += circuit_count
            shot_count += circuit_count * shots
            seconds += self._estimate_sweep_seconds(resources, circuit_count, shots)
        charges = [
            rate * quantity
            for rate, quantity in [
                (service.usd_per_job, 1),
                (service.usd_per_execution, submission_count),
                (service.usd_per_shot, shot_count),
                (service.usd_per_second, seconds),
            ]
            if rate is not None
        ]
        usd = sum(charges) if self.has_price else None
        return Cost(
            submissions=submission_count, jobs=1, shots=shot_count, seconds=seconds, usd=usd
        )

    def estimate_rates(self, resources: Resources) -> Rates:
        empty, longer, sampled = (
            self.estimate_job_cost([(resources, circuit_count, shots)])
            for circuit_count, shots in ((10, 0), (20, 0), (10, 1000))
        )

        def divide_difference(cost: Cost, other: Cost, count: int, weight: int = 1) -> Cost:
            usd = cost.usd and max(0.0, weight * cost.usd - (other.usd or 0.0)) / count
            return Cost(seconds=max(0.0, weight * cost.seconds - other.seconds) / count, usd=usd)

        return Rates(
            per_job=attrs.evolve(divide_difference(empty, longer, 1, weight=2), jobs=1),
            per_circuit=divide_difference(longer, empty, 10),
            per_shot=divide_difference(sampled, empty, 10_000),
        )

    def _estimate_sweep_seconds(
        self, resources: Resources, circuit_count: int, shots: int
    ) -> float:
        seconds = circuit_count * self.latency_ns / 1e9
        # Google's terms are those of `cirq_google.engine.runtime_estimator`, whose public
        # functions need the circuit and take time in proportion to the size of the sweep.
        width, depth = resources.qubits, resources.depth
        if self.service.provider == "google":
            seconds += (width * depth / 1000 + width / 12) * max(1, circuit_count / 5)
        if (delay_ns := self.repetition_delay_ns) is not None:
            return seconds + circuit_count * shots * (resources.duration_ns + delay_ns) / 1e9
        shot_rate = 24_000 / (0.9 + width / 38) / (0.9 + depth / 5000)
        if circuit_count > 1:
            shot_rate *= 0.72 * max(0.25, 1 - (width - 25) / 40)
        return seconds + circuit_count * shots / shot_rate

    def compute_break_even_latency_ns(self, cost: Cost, baseline: Cost) -> float | None:
        """Returns the latency above which `cost` is faster than `baseline`.

        The result is 0 if it is faster at any latency, and None unless it has fewer submissions.
        """
        saved_count = baseline.submissions - cost.submissions
        excess_ns = (cost.seconds - baseline.seconds) * 1e9 + saved_count * self.latency_ns
        return max(0.0, excess_ns / saved_count) if saved_count > 0 else None

    def to_record(self) -> dict[str, object]:
        """Returns the effective limits, prices and overheads under their JSON keys."""
        service = self.service
        return {
            "repetition_delay_ns": self.repetition_delay_ns,
            "min_shots": service.min_shots,
            "max_shots": service.max_shots,
            "usd_per_shot": service.usd_per_shot,
            "usd_per_execution": service.usd_per_execution,
            "latency_ns": self.latency_ns,
            "provider": service.provider,
            "rates_date": service.rates_date,
            "job_overhead_ns": service.job_overhead_ns or 0.0,
            "max_shots_per_job": service.max_shots_per_job,
            "max_circuits_per_job": service.max_circuits_per_job,
            "usd_per_job": service.usd_per_job,
            "usd_per_second": service.usd_per_second,
        }
