"""The backend for a `cirq.Sampler`."""

from collections.abc import Callable, Sequence

import cirq
import numpy as np

from qkan_cirq.backends.sampler import SamplerBackend, Samples, Sweep
from resource_estimator.interop.flat_circuit import MEASUREMENT_KEY, build_flat_circuit


class CirqBackend(SamplerBackend):
    """Runs on any `cirq.Sampler`, as sweeps of the compiled circuit on the device's qubits.

    Args:
        sampler: The `cirq.Sampler`.
        shots_per_batch: The maximum total shots of one `run_batch` call, which always holds at
            least one execution. `None` means the provider's limit, or else 1,000,000.
    """

    _SAMPLER_TYPE_NAME = "cirq.Sampler"

    def _accepts_sampler(self, sampler: object) -> bool:
        return hasattr(type(sampler), "run_batch")

    def start_job(self, sweeps: Sequence[Sweep]) -> Callable[[], Samples]:
        def run_job() -> Samples:
            circuits, parameters = zip(*map(convert_sweep, sweeps), strict=True)
            results = self._sampler.run_batch(circuits, parameters, [s.shots for s in sweeps])
            return (
                (result.measurements[MEASUREMENT_KEY].astype(np.uint8) for result in sweep_results)
                for sweep_results in results
            )

        return run_job


def convert_sweep(sweep: Sweep) -> tuple[cirq.Circuit, cirq.Sweep]:
    circuit, names, table = build_flat_circuit(sweep.group.template)
    columns = table.evaluate(sweep.angles).T.tolist()
    return circuit.unfreeze(), cirq.Zip(*map(cirq.Points, names, columns, strict=True))
