"""The executor for training: it plans for changing weights, and makes simulation resumable."""

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.backends.base import Backend, CircuitGroup
from qkan_cirq.backends.simulator import SimulatorBackend
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.executor import Executor
from qkan_cirq.execution.planning import NetworkPlan, plan_network
from qkan_cirq.model.sparsity import Masks
from qkan_cirq.readouts.decoder import RegisterCounts
from qkan_cirq.training.checkpoint import RandomStream
from qkan_cirq.training.job_backend import JobBackend
from qkan_cirq.training.parameters import Weights


class _ResumableSimulator(SimulatorBackend):
    def __init__(self, engine: str, entropy: int) -> None:
        super().__init__(engine)
        self._entropy = entropy

    def select_stream(self, stream: RandomStream, step: int = 0) -> None:
        self.rng = stream.create_rng(self._entropy, step)

    def simulate_group(self, group: CircuitGroup) -> RegisterCounts:
        rng = self.rng
        if group.is_calibration:  # A resumed run calibrates at another step, with the same result.
            self.select_stream(RandomStream.CALIBRATION)
        counts = super().simulate_group(group)
        self.rng = rng
        return counts


@attrs.frozen(kw_only=True, eq=False)
class _StepPlan(NetworkPlan):
    """Calibrates as the run's first plan does, whichever step first uses a template."""

    first_plan: NetworkPlan

    @property
    def calibration_shots(self) -> NDArray[np.int64]:
        if self.first_plan.execution_count:
            return self.first_plan.calibration_shots
        return super().calibration_shots


class TrainingExecutor(Executor):
    """`backend` may name a simulator engine. `row_count` is the total over all steps."""

    def __init__(
        self,
        weights: Weights,
        masks: Masks,
        config: ExecutionConfig,
        row_count: int,
        backend: Backend | str,
        entropy: int,
    ) -> None:
        # A trainable coefficient keeps its amplitude while it is zero, so all steps cost the same.
        self._masks = masks
        self._first_plan = plan_network(weights, config, row_count, self._masks)
        if isinstance(backend, str):
            backend = _ResumableSimulator(backend, entropy)
        super().__init__(self._first_plan, backend)

    def select_stream(self, stream: RandomStream, step: int = 0) -> None:
        if isinstance(self.backend, _ResumableSimulator | JobBackend):
            self.backend.select_stream(stream, step)

    def update_plan(self, weights: Weights) -> None:
        plan = plan_network(weights, self.plan.config, self.plan.row_count, self._masks)
        self.plan = _StepPlan(**attrs.asdict(plan, recurse=False), first_plan=self._first_plan)

    def compute_noise_gradient(self, layer_index: int, *arguments: Floats) -> Floats:
        """`Encoding.compute_noise_gradient` of one layer of the current plan."""
        return self.plan.layers[layer_index].encoding.compute_noise_gradient(*arguments)
