"""The interface between the executor and whatever runs the circuits."""

import abc
import uuid
from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.readouts.decoder import RegisterCounts
from resource_estimator.devices.device import Device


@attrs.frozen(kw_only=True, eq=False)
class CircuitGroup:
    """Circuits that share a template.

    Attributes:
        template: The compiled circuit, with symbols for angles.
        angles: `[circuit, symbol]`, in radians.
        shots: `[circuit]`; 0 requests the infinite-shot distribution.
        is_calibration: Whether the circuits prepare reference vectors instead of data.
    """

    template: CircuitTemplate
    angles: Floats
    shots: NDArray[np.int64]
    is_calibration: bool = False


type CircuitBatch = Sequence[CircuitGroup]
type CountsBatch = Sequence[RegisterCounts]
type JobHandle = str


@runtime_checkable
class Backend(Protocol):
    """Runs batches of circuits. `run` and `train` accept any implementation."""

    @property
    def name(self) -> str:
        """The name that results report as `engine`."""

    def validate_template(self, template: CircuitTemplate, shots: int) -> None:
        """Raises `InputError` if `template` cannot run with `shots`. Called before any job."""

    def submit_batch(self, batch: CircuitBatch) -> JobHandle:
        """Starts `batch`, a sequence of `CircuitGroup`s, and returns a string handle."""

    def fetch_counts(self, handle: JobHandle) -> CountsBatch:
        """Waits for the job `handle`, and returns a `RegisterCounts` for each submitted group."""


@runtime_checkable
class WidthLimited(Protocol):
    """A backend or provider that simulates, and so has a lower qubit limit than its device."""

    def validate_width(self, qubit_count: int, device: Device, shots: int) -> None:
        """Raises `InputError` if a register of `qubit_count` qubits cannot run."""


class InProcessBackend(abc.ABC):
    """A backend whose handles are valid once, in the process that submitted them."""

    def __init__(self) -> None:
        self._pending: dict[JobHandle, Callable[[], CountsBatch]] = {}

    @abc.abstractmethod
    def start_batch(self, batch: CircuitBatch) -> Callable[[], CountsBatch]:
        """Returns a function that waits for the counts."""

    def submit_batch(self, batch: CircuitBatch) -> JobHandle:
        handle = uuid.uuid4().hex
        self._pending[handle] = self.start_batch(batch)
        return handle

    def fetch_counts(self, handle: JobHandle) -> CountsBatch:
        return self._pending.pop(handle)()


def count_register_outcomes(
    bitstrings: NDArray[np.integer],
    occurrences: Floats | None,
    circuit_indices: NDArray[np.intp],
    register_bits: Sequence[Sequence[int]],
) -> RegisterCounts:
    """Marginalizes the outcomes of whole circuits to each register.

    Args:
        bitstrings: `[outcome, classical bit]`.
        occurrences: `[outcome]`, the count of each bitstring; `None` means once each.
        circuit_indices: `[outcome]`, the circuit that produced each bitstring.
        register_bits: For each register, its classical bits, most significant first.
    """
    shots = np.bincount(circuit_indices, occurrences)
    counts = np.empty((len(register_bits), len(shots) << len(register_bits[0])))
    for register_index, bits in enumerate(register_bits):
        cells = circuit_indices.copy()
        for bit in bits:
            cells <<= 1
            cells += bitstrings[:, bit]
        counts[register_index] = np.bincount(cells, occurrences, counts.shape[1])
    return RegisterCounts(counts.reshape(len(counts), len(shots), -1), shots.astype(np.int64))
