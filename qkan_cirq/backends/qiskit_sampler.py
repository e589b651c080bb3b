"""The backend for a Qiskit `SamplerV2`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.backends.sampler import Bits, SamplerBackend, Samples, Sweep
from resource_estimator.interop.native_circuit import build_native_circuit


class QiskitBackend(SamplerBackend):
    """Runs on a Qiskit `SamplerV2`. Circuits compiled for an IBM device need no transpilation.

    Args:
        sampler: The `SamplerV2`.
        shots_per_batch: The maximum total shots of one job, which always holds at least one
            execution. `None` means the provider's limit, or else 1,000,000.
    """

    _SAMPLER_TYPE_NAME = "SamplerV2"

    def _accepts_sampler(self, sampler: object) -> bool:
        # Cirq's samplers also have `run`.
        return hasattr(type(sampler), "run") and not hasattr(sampler, "run_sweep")

    def start_job(self, sweeps: Sequence[Sweep]) -> Callable[[], Samples]:
        shots = sweeps[0].shots
        pubs = [convert_to_pub(s) + (() if s.shots == shots else (s.shots,)) for s in sweeps]
        job = self._sampler.run(pubs, shots=shots)
        return lambda: map(unpack_samples, job.result())


def convert_to_pub(sweep: Sweep) -> tuple[Any, Floats]:
    from resource_estimator.interop.qiskit_converter import convert_to_qiskit  # Qiskit is optional.

    native_circuit = build_native_circuit(sweep.group.template)
    return convert_to_qiskit(native_circuit), native_circuit.compute_inputs(sweep.angles)


def unpack_samples(pub_result: Any) -> Iterator[Bits]:
    return (bits.to_bool_array(order="little").view(np.uint8) for bits in pub_result.data.c)
