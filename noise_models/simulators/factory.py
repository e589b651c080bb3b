"""Engine selection, by name or by estimated cost."""

import cirq

from noise_models.errors import InputError
from noise_models.parameter_table import Symbols
from noise_models.simulators.base import Engine, RegisterProgram, Seed
from noise_models.simulators.exact.engine import ExactEngine, RegisterWidthError
from noise_models.simulators.exact.plan import Plan
from noise_models.simulators.exact.representations import PAULIS
from noise_models.simulators.partitioning import Register
from noise_models.simulators.trajectory.engine import QsimEngine, TrajectoryProgram

# Cost per two-qubit gate, at error rates similar to Willow's.
_QSIM_SECONDS_PER_RUN = 4e-5
_QSIM_SECONDS_PER_TRAJECTORY = 5e-8
_QSIM_SECONDS_PER_AMPLITUDE = 2.5e-10


class AutoEngine(Engine):
    """Assigns each register to the engine with the lower estimated time, among those it fits.

    The choice depends only on the circuit and `shots`, so a seed gives one result on any machine.

    Args:
        noise: As for `Engine`.
        seed: As for `Engine`.
        shots: Expected shots per run; 0 if only probabilities are required.
    """

    name = "auto"

    def __init__(
        self, noise: cirq.NOISE_MODEL_LIKE = None, seed: Seed = None, shots: int = 1000
    ) -> None:
        super().__init__(noise, seed)
        self.shots = shots

    def compile_register(self, register: Register, symbols: Symbols) -> RegisterProgram:
        try:
            exact = ExactEngine().compile_register(register, symbols)
        except RegisterWidthError:
            return TrajectoryProgram(register, symbols)
        qsim_seconds = self._estimate_qsim_seconds(len(register.qubits), exact.plan)
        use_exact = not self.shots or exact.estimated_seconds <= qsim_seconds
        return exact if use_exact else TrajectoryProgram(register, symbols)

    def _estimate_qsim_seconds(self, qubit_count: int, plan: Plan) -> float:
        trajectory_count = self.shots if plan.representation is PAULIS else 1
        per_trajectory = _QSIM_SECONDS_PER_TRAJECTORY + 2**qubit_count * _QSIM_SECONDS_PER_AMPLITUDE
        return (1 + plan.block_count) * (_QSIM_SECONDS_PER_RUN + trajectory_count * per_trajectory)


def make_engine(
    name: str = "auto", noise: cirq.NOISE_MODEL_LIKE = None, seed: Seed = None, shots: int = 1000
) -> Engine:
    """Builds an engine by name.

    Args:
        name: "auto", "qsim" or "exact"; any other raises `InputError`.
        noise: As for `Engine`.
        seed: As for `Engine`.
        shots: Expected shots per run. Only "auto" uses it.
    """
    match name:
        case AutoEngine.name:
            return AutoEngine(noise, seed, shots)
        case QsimEngine.name:
            return QsimEngine(noise, seed)
        case ExactEngine.name:
            return ExactEngine(noise, seed)
    raise InputError(f"Unknown engine {name!r}; expected auto, qsim or exact.")
